#include "corpus.hpp"

namespace tegel::corpus {
namespace {

TEGEL_FN void no_guard(Thread t, bool fixed, Span<float> out) {
  if (fixed && t.global.x >= out.size()) return;
  //! error: out(4) is outside its extent (4) [out-of-bounds]
  //! note: thread (4,0,0) of block (0,0,0), and 3 more threads: threads 4 to 7
  //! if (i < out.extent(0))
  out(t.global.x) = 1;
}
BUG(no_guard) { q.launch<no_guard>(grid(1, 8), fixed, ramp(q, 4)); }

TEGEL_FN void wrong_axis(Thread /*t*/, bool fixed, Matrix<float> m) {
  //! error: m(0, 2) is outside its extents (2, 2) on axis 1 [out-of-bounds]
  m(0, fixed ? 1 : 2) = 1;
}
BUG(wrong_axis) { q.launch<wrong_axis>(grid(1, 1), fixed, ramp(q, 2, 2)); }

TEGEL_FN void unsigned_index(Thread t, bool fixed, Span<const float> in, Span<float> out) {
  const unsigned i = t.local.x;
  //! error: in(4294967294) is outside its extent (8) [out-of-bounds]
  //! looks like an unsigned -2
  out(i) = fixed && i < 2 ? 0 : in(i - 2);
}
BUG(unsigned_index) { q.launch<unsigned_index>(grid(1, 8), fixed, ramp(q, 8), ramp(q, 8)); }

TEGEL_FN void left_halo(Thread t, bool fixed, Span<float> out, Shared<float, 8> first, Shared<float, 8> window) {
  const int i = t.local.x;
  first(i) = window(i) = out(i);
  t.barrier();
  //! error: window(-1) is outside its extent (8) [out-of-bounds]
  out(i) = first(i) + window(fixed ? max(i - 1, 0) : i - 1);
}
BUG(left_halo) { q.launch<left_halo>(grid(1, 8), fixed, ramp(q, 8)); }

TEGEL_FN void past_tile(Thread t, bool fixed, Matrix<float> a) {
  const auto part = tile<4, 4>(a, 0, 0);
  //! error: index (1, 4) is outside the extents (4, 4) of a view of a, on axis 1 [out-of-bounds]
  part(1, t.local.x + (fixed ? 0 : 1)) = 0;
}
BUG(past_tile) { q.launch<past_tile>(grid(1, 4), fixed, ramp(q, 8, 8)); }

TEGEL_FN void ragged_tile(Thread t, bool fixed, Matrix<float> a) {
  const auto part = tile<16, 4>(a, t.block.x, 0);
  //! error: index (10, 0) is outside the extents (10, 4) of a view of a, on axis 0 [out-of-bounds]
  //! thread (10,0,0) of block (1,0,0), and 5 more threads
  if (!fixed || t.local.x < part.extent(0)) part(t.local.x, 0) = 0;
}
BUG(ragged_tile) { q.launch<ragged_tile>(grid(2, 16), fixed, ramp(q, 26, 4)); }

TEGEL_FN void past_row(Thread t, bool fixed, Matrix<const float> a, Span<float> sums) {
  const auto row = slice(a, t.local.x);
  //! error: index (5) is outside the extent (5) of a view of a [out-of-bounds]
  for (int j = 0; j < (fixed ? 5 : 6); ++j) sums(t.local.x) += row(j);
}
BUG(past_row) { q.launch<past_row>(grid(1, 2), fixed, ramp(q, 3, 5), ramp(q, 2)); }

TEGEL_FN void no_such_row(Thread t, bool fixed, Matrix<float> a) {
  //! error: slice: index 3 is outside axis 0 of extent 3 [out-of-bounds]
  slice(a, t.local.x + (fixed ? 0 : 1))(0) = 1;
}
BUG(no_such_row) { q.launch<no_such_row>(grid(1, 3), fixed, ramp(q, 3, 5)); }

TEGEL_FN void swapped_axes(Thread t, bool fixed, Matrix<float> m) {
  //! error: m(2, 0) is outside its extents (2, 4) on axis 0 [out-of-bounds]
  (fixed ? m(t.local.y, t.local.x) : m(t.local.x, t.local.y)) = 1;
}
BUG(swapped_axes) { q.launch<swapped_axes>(Grid{.blocks = 1, .threads = {4, 2}}, fixed, ramp(q, 2, 4)); }

TEGEL_FN void pointer_past_buffer(Thread t, bool fixed, Span<float> out) {
  float* const p = out.data();
  //! error: thread 4 writes 4 bytes at byte 20 of the buffer of out, which has 20 [out-of-bounds]
  //! that is element 5
  p[t.local.x + (fixed ? 0 : 1)] = 1;
}
BUG(pointer_past_buffer) { q.launch<pointer_past_buffer>(grid(1, 5), fixed, ramp(q, 5)); }

TEGEL_FN void pointer_before_buffer(Thread t, bool fixed, const float* in, Span<float> out) {
  //! error: thread 0 reads 4 bytes at byte -4 of the buffer allocated at
  out(t.local.x) = in[t.local.x - (fixed ? 0 : 1)];
}
BUG(pointer_before_buffer) { q.launch<pointer_before_buffer>(grid(1, 4), fixed, ramp(q, 4).data(), ramp(q, 4)); }

TEGEL_FN void into_next_shared(Thread t, bool fixed, Span<float> out, Shared<float, 32> a, Shared<float, 32> b) {
  b(t.local.x) = 0;
  t.barrier();
  //! error: thread 31 writes 4 bytes at byte 128 of a, which has 128 [out-of-bounds]
  a.data()[t.local.x + (fixed ? 0 : 1)] = 1;
  t.barrier();
  out(t.local.x) = b(t.local.x) + a(5);
}
BUG(into_next_shared) { q.launch<into_next_shared>(grid(1, 32), fixed, ramp(q, 32)); }

TEGEL_FN void view_too_large(Thread t, bool fixed, Span<float> out) {
  const auto square = view(out.data(), 4, fixed ? 3 : 4);
  //! error: thread 3 writes 4 bytes at byte 48 of the buffer of out, which has 48 [out-of-bounds]
  square(t.local.x, 0) = 1;
}
BUG(view_too_large) { q.launch<view_too_large>(grid(1, 4), fixed, ramp(q, 12)); }

TEGEL_FN void null_pointer(Thread t, float* out) {
  //! error: thread 0 writes 4 bytes through a null pointer [out-of-bounds]
  //! the thread was stopped here
  out[t.local.x] = 1;
}
BUG(null_pointer) { q.launch<null_pointer>(grid(1, 4), fixed ? ramp(q, 4).data() : nullptr); }

TEGEL_FN void vector_past_end(Thread t, bool fixed, Span<const float> in, Span<float> out) {
  const int i = 4 * t.local.x;
  //! error: in(6) is outside its extent (6) [out-of-bounds]
  out(t.local.x) = reduce_add(fixed ? load_vector<4>(in, i, fill(0)) : load_vector<4>(in, i));
}
BUG(vector_past_end) { q.launch<vector_past_end>(grid(1, 2), fixed, ramp(q, 6), ramp(q, 2)); }

TEGEL_FN void past_registers(Thread t, Span<float> out, int count) {
  Registers<float, 4> sums{};
  //! error: index (4) is outside the extent (4) of a local tensor [out-of-bounds]
  for (int i = 0; i < count; ++i) sums(i) += out(0);
  out(1) = sums(t.local.x);
}
BUG(past_registers) { q.launch<past_registers>(grid(1, 1), ramp(q, 2), fixed ? 4 : 5); }

TEGEL_FN void short_shared(Thread t, Span<float> out, Shared<float, dyn> staged) {
  //! error: staged(16) is outside its extent (16) [out-of-bounds]
  out(t.local.x) = staged(t.local.x) = 1;
}
BUG(short_shared) { q.launch<short_shared>(grid(1, 32), ramp(q, 32), fixed ? 32 : 16); }

TEGEL_FN void bin_past_end(Thread t, bool fixed, Span<const int> values, Span<int> bins) {
  const int bin = values(t.local.x) / 2;
  //! error: bins(4) is outside its extent (4) [out-of-bounds]
  atomic_add(bins(fixed ? min(bin, 3) : bin), 1);
}
BUG(bin_past_end) { q.launch<bin_past_end>(grid(1, 9), fixed, ramp<int>(q, 9), zeros(q, 4)); }

}  // namespace
}  // namespace tegel::corpus
