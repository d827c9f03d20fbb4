#include <tegel/export.hpp>

using namespace tegel;

TEGEL_FN void add(Thread t, Span<const float> x, Span<float> total, float factor) {
  total(t.global.x) += factor * x(t.global.x);
}
TEGEL_EXPORT_KERNEL(add, x, total, factor = 1);

TEGEL_FN void turn(Thread t, Matrix<const float> x, Matrix<float> out, Shared<float, dyn> unused,
                   Shared<float, 32, 32> cells) {
  require(t, unused.size() == 5);
  cells(t.local.y, t.local.x) = x(t.local.y, t.local.x);
  t.barrier();
  out(t.local.y, t.local.x) = cells(t.local.x, t.local.y);
}
TEGEL_EXPORT_KERNEL(turn, x, out, room);

template <class T, Index Rows>
TEGEL_FN void accumulate(Block<128> blk, Tiled<const T, Rows, 32> a, Tiled<const T, 32, 64> b, Matrix<float> c) {
  static_assert(Rows <= 128, "too many rows");
  auto sums = load(blk, tile<Rows, 64>(c, blk.index), fill(0));
  for (const auto [x, y] : pipelined(blk, a.row(blk.index.y), b.col(blk.index.x))) mma(blk, x, y, sums);
  copy(blk, sums, tile<Rows, 64>(c, blk.index));
}
TEGEL_EXPORT_KERNEL(accumulate, a, b, mutable c, typename a, constexpr rows = 64);

template <int Value>
TEGEL_FN void unmarked(Thread t, Span<int> out) {
  out(t.global.x) = Value;
}
TEGEL_EXPORT_KERNEL(unmarked, out, constexpr value = 1);

template <Index Repeats>
void count_up(Queue& q, Span<const float> x, Span<float> total, Const<Repeats> /*repeats*/) {
  for (Index i = 0; i < Repeats; ++i) q.launch<add>(Grid::over(x.size()), x, total, 1.0F / Repeats);
}
TEGEL_EXPORT(count_up, x, mutable total, constexpr repeats);
