// An entry point for a caller that owns the memory, as an online judge does: it passes device pointers and sizes.
#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void leaky_relu(Thread t, Span<const float> in, float alpha, Span<float> out) {
  const float x = in(t.global.x);
  out(t.global.x) = x > 0 ? x : alpha * x;
}

// A judge times the whole call, so the queue is opened once. Its work is ordered with CUDA's default stream.
Queue& queue() {
  static Queue q;
  return q;
}

extern "C" void solution(const float* in, float alpha, float* out, std::size_t rows, std::size_t cols) {
  queue().launch<leaky_relu>(Grid::over(rows * cols), view(in, rows * cols), alpha, view(out, rows * cols));
}

// This stands in for the judge.
int main() {
  Queue& q = queue();
  auto in = q.upload(std::vector<float>{-4, -2, 0, 2, 4, -8}, 2, 3);
  auto out = q.allocate<float>(2, 3);
  solution(in.data(), 0.25F, out.data(), 2, 3);
  const bool right = q.download(out) == std::vector<float>{-1, -0.5F, 0, 2, 4, -2};
  std::printf("%s on %s\n", right ? "right" : "WRONG", q.device().name.c_str());
  return right ? 0 : 1;
}
