// The first half of a gated MLP, silu(x gate^T) * (x up^T), with both products fed by one loop. The weights are (out,
// in), as models store them. `tegel run gated_mlp.cpp -- 4096` also times that size.
#include <cmath>
#include <tegel/check.hpp>

using namespace tegel;

using Input = Tiled<const bf16, 128, 64>;

TEGEL_FN void gated_mlp(Block<256> blk, Input x, Input gate, Input up, Matrix<bf16> out) {
  Fragment<float, 128, 128, 256> gates{}, ups{};
  for (const auto [a, g, u] : pipelined(blk, x.row(blk.index.y), gate.row(blk.index.x), up.row(blk.index.x))) {
    mma(blk, a, transposed(g), gates);
    mma(blk, a, transposed(u), ups);
  }
  copy(blk, ups * gates * fast_recip(1 + fast_exp(-gates)), tile<128, 128>(out, blk.index));
}

std::vector<bf16> sample(Index count, std::uint64_t seed) {
  std::vector<bf16> values(count);
  for (Index i = 0; i < count; ++i) values[i] = Philox{seed}.uniform(i) - 0.5F;
  return values;
}

bool is_right(Queue& q, Index m, Index n, Index k) {
  const std::vector<bf16> x = sample(m * k, 1), gate = sample(n * k, 2), up = sample(n * k, 3);
  std::vector<double> expected(m * n);
  for (Index i = 0; i < m * n; ++i) {
    double g = 0, u = 0;
    for (Index p = 0; p < k; ++p) {
      g += double{x[i / n * k + p]} * double{gate[i % n * k + p]};
      u += double{x[i / n * k + p]} * double{up[i % n * k + p]};
    }
    expected[i] = u * g / (1 + std::exp(-g));
  }
  auto out = q.allocate<bf16>(m, n);
  q.launch<gated_mlp>(Grid::tiles<128, 128>(out.shape()), q.upload(x, m, k), q.upload(gate, n, k), q.upload(up, n, k),
                      out);
  const Comparison result = compare(q, out, expected, {.relative = 0x1p-8, .absolute = 1e-5});
  print(result);
  return static_cast<bool>(result);
}

void show_speed(Queue& q, Index n) {
  const auto x = q.upload(sample(n * n, 1), n, n);
  auto out = q.allocate<bf16>(n, n);
  const auto work = [&] { q.launch<gated_mlp>(Grid::tiles<128, 128>(out.shape()), x, x, x, out); };
  work();
  print(4e-9 * std::pow(n, 3) / q.time(work), "TFLOP/s");
}

int main(int count, char** arguments) {
  Queue q;
  if (count > 1) show_speed(q, std::stol(arguments[1]));
  return is_right(q, 33, 131, 136) && is_right(q, 17, 9, 75) ? 0 : 1;
}
