// A thread-level kernel: each output is the sum of an input and its two left neighbours.
#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void pool(Thread t, Span<const float> in, Span<float> out, Shared<float, 8> window) {
  const int i = t.local.x;
  window(i) = in(i);
  t.barrier();
  float sum = 0;
  for (int j = max(i - 2, 0); j <= i; ++j) sum += window(j);
  out(i) = sum;
}

int main() {
  Queue q;
  auto in = q.upload(std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7});
  auto out = q.allocate<float>(8);
  q.launch<pool>(Grid{.blocks = 1, .threads = 8}, in, out);
  const std::vector<float> result = q.download(out);
  for (const float value : result) std::printf("%g ", value);
  std::printf("on %s\n", q.device().name.c_str());
  return result == std::vector<float>{0, 1, 3, 6, 9, 12, 15, 18} ? 0 : 1;
}
