// Dropout with no mask in memory: an element's fate depends on the seed and its place alone, so the same kernel is also
// the backward pass. `tegel run dropout.cpp -- 8192` also times a square of that size.
#include <cmath>
#include <tegel/check.hpp>

using namespace tegel;

TEGEL_FN void dropout(Block<256> blk, Matrix<const float> in, Matrix<float> out, float rate, Philox random) {
  const auto x = load(blk, tile<1, 1024>(in, blk.index), fill(0));
  const auto place = col_index(blk, x) + blk.index.y * in.extent(1) + blk.index.x * 1024;
  copy(blk, select(random.uniform(place) >= rate, x * (1 / (1 - rate)), 0), tile<1, 1024>(out, blk.index));
}

bool is_right(Queue& q, Index rows, Index cols) {
  const Philox random{.seed = 2024};
  std::vector<float> x(rows * cols), expected(x.size());
  Index kept = 0;
  for (Index i = 0; i < rows * cols; ++i) {
    x[i] = static_cast<float>(i + 1);
    if (random.uniform(i) >= 0.75F) expected[i] = 4 * x[i], ++kept;
  }
  auto out = q.allocate<float>(rows, cols);
  q.launch<dropout>(Grid::tiles<1, 1024>(out.shape()), q.upload(x, rows, cols), out, 0.75F, random);
  const Comparison result = compare(q, out, expected);
  print(result);
  print("kept", kept, "of", out.size());
  return result && std::abs(4 * kept - out.size()) < out.size() / 8;
}

void show_speed(Queue& q, Index n) {
  const auto in = q.upload(std::vector<float>(n * n, 1), n, n);
  auto out = q.allocate<float>(n, n);
  const auto work = [&] { q.launch<dropout>(Grid::tiles<1, 1024>(out.shape()), in, out, 0.1F, Philox{}); };
  work();
  print(8e-6 * static_cast<double>(in.size()) / q.time(work), "GB/s");
}

int main(int count, char** arguments) {
  Queue q;
  if (count > 1) show_speed(q, std::stol(arguments[1]));
  return is_right(q, 3, 1031) && is_right(q, 2, 2052) ? 0 : 1;
}
