#include "corpus.hpp"

// A thread's own arrays and numbers, and collectives on which threads disagree.
namespace tegel::corpus {
namespace {

TEGEL_FN void past_array(Thread t, Span<float> out, int last) {
  float taps[3] = {};
  //! index 3 is outside the extent 3 of taps [out-of-bounds]
  for (int k = 0; k <= last; ++k) taps[k] = static_cast<float>(k);
  out(t.global.x) = taps[1];
}
BUG(past_array) {
  auto out = q.allocate<float>(5);
  q.launch<past_array>(Grid::over(5), out, fixed ? 2 : 3);
}

TEGEL_FN void past_lanes(Thread t, Span<float> out) {
  const Vec<float, 3> v(1, 2, 3);
  //! lane 3 is outside a vector of 3 [out-of-bounds]
  out(t.global.x) = v[t.global.x];
}
BUG(past_lanes) {
  auto out = q.allocate<float>(4);
  q.launch<past_lanes>(Grid::over(fixed ? 3 : 4), out);
}

TEGEL_FN void wrapped_sum(Thread t, Span<int> out, int start) {
  //! 2147483647 + 1 does not fit in a signed integer of 32 bits [overflow]
  out(t.global.x) = start + t.local.x;
}
BUG(wrapped_sum) {
  auto out = q.allocate<int>(2);
  q.launch<wrapped_sum>(Grid::over(2), out, INT32_MAX - (fixed ? 1 : 0));
}

TEGEL_FN void shared_out_by_some(Thread t, Span<int> out, int callers) {
  //! only 40 of 64 threads call this for_each; threads 40 to 63 are missing [barrier-divergence]
  if (t.local.x < callers) for_each(t, out.size(), [&](Index i) { out(i) = 1; });
}
BUG(shared_out_by_some) {
  auto out = q.allocate<int>(101);
  q.launch<shared_out_by_some>(grid(1, 64), out, fixed ? 64 : 40);
}

TEGEL_FN void own_row(Thread t, Matrix<const float> in, Span<float> out, int rows) {
  //! threads 0 and 1 give this copy different arguments [barrier-divergence]
  copy(t, slice(in, t.local.x % rows), out);
}
BUG(own_row) {
  auto in = ramp(q, 2, 44);
  auto out = q.allocate<float>(44);
  q.launch<own_row>(grid(1, 32), in, out, fixed ? 1 : 2);
}

// Its twin has the branches around a barrier for which a compiler may copy the call.
TEGEL_FN void barriers_on_one_line(Thread t, Span<int> out, Shared<int, 1> cell, int split) {
  const int i = t.local.x;
  if (i == 0) cell(0) = 5;
  t.barrier();
  if (i == 0) out(0) = cell(0);
  //! only 7 of 32 threads reach this barrier
  i < split ? t.barrier() : (out(i) = 1, t.barrier());
}
BUG(barriers_on_one_line) {
  auto out = q.allocate<int>(32);
  q.launch<barriers_on_one_line>(grid(1, 32), out, fixed ? 32 : 7);
}

}  // namespace
}  // namespace tegel::corpus
