// Rotary position embedding, in place: feature f and feature f + half of a row turn by an angle that grows with the
// row's position. The tensor is (head, position, feature). `tegel run rotary.cpp -- 4096` also times that length.
#include <cmath>
#include <tegel/check.hpp>

using namespace tegel;

using Heads = Tensor<bf16, RowMajor<dyn, dyn, dyn>>;

TEGEL_FN void rotary(Block<128> blk, Heads data, float base) {
  const Index half = data.extent(2) / 2;
  const auto low = tile<8, 64>(slice(data, blk.index.z, whole, Range(0, half)), blk.index.y, blk.index.x);
  const auto high = tile<8, 64>(slice(data, blk.index.z, whole, Range(half, 2 * half)), blk.index.y, blk.index.x);
  const auto x = load<float>(blk, low, fill(0));
  const auto y = load<float>(blk, high, fill(0));
  const auto position = convert<float>(row_index(blk, x) + 8 * blk.index.y);
  const auto feature = convert<float>(col_index(blk, x) + 64 * blk.index.x);
  const auto angle = position * pow(base, -feature / half);
  copy(blk, x * cos(angle) - y * sin(angle), low);
  copy(blk, x * sin(angle) + y * cos(angle), high);
}

void turn(Queue& q, Heads data) {
  q.launch<rotary>(Grid::tiles<1, 8, 64>({data.extent(0), data.extent(1), data.extent(2) / 2}), data, 10000.0F);
}

std::vector<bf16> sample(Index count) {
  std::vector<bf16> values(count);
  for (Index i = 0; i < count; ++i) values[i] = Philox{}.normal(i);
  return values;
}

bool is_right(Queue& q, Index heads, Index length, Index half) {
  const std::vector<bf16> x = sample(heads * length * 2 * half);
  std::vector<double> expected(x.size());
  for (Index row = 0; row < heads * length; ++row) {
    for (Index f = 0, i = row * 2 * half; f < half; ++f, ++i) {
      const double angle =
          static_cast<double>(row % length) * std::pow(1e4, -static_cast<double>(f) / static_cast<double>(half));
      expected[i] = double{x[i]} * std::cos(angle) - double{x[i + half]} * std::sin(angle);
      expected[i + half] = double{x[i]} * std::sin(angle) + double{x[i + half]} * std::cos(angle);
    }
  }
  auto data = q.upload(x, heads, length, 2 * half);
  turn(q, data);
  const Comparison result = compare(q, data, expected, {.relative = 0x1p-8, .absolute = 1e-4});
  print(result);
  return static_cast<bool>(result);
}

void show_speed(Queue& q, Index length) {
  auto data = q.upload(sample(64 * length * 128), 64, length, 128);
  turn(q, data);
  print(4e-6 * static_cast<double>(data.size()) / q.time([&] { turn(q, data); }), "GB/s");
}

int main(int count, char** arguments) {
  Queue q;
  if (count > 1) show_speed(q, std::stol(arguments[1]));
  return is_right(q, 2, 19, 64) && is_right(q, 3, 7, 67) ? 0 : 1;
}
