#include "corpus.hpp"

namespace tegel::corpus {
namespace {

TEGEL_FN void sum_into_shared(Thread t, bool fixed, Span<float> data, Shared<float, 4> sums) {
  const int i = t.local.x;
  if (fixed) sums(i) = 0;
  //! error: thread 0 reads sums(0), which was never written [uninitialized]
  //! shared memory starts out undefined
  sums(i) += data(i);
  t.barrier();
  data(i) = sums(3 - i);
}
BUG(sum_into_shared) { q.launch<sum_into_shared>(grid(1, 4), fixed, ramp(q, 4)); }

TEGEL_FN void sum_into_buffer(Thread t, Span<float> sums) {
  //! error: thread 0 reads sums(0), which was never written [uninitialized]
  //! allocate leaves a buffer undefined
  sums(t.local.x) += 1;
}
BUG(sum_into_buffer) { q.launch<sum_into_buffer>(grid(1, 4), fixed ? ramp(q, 4) : q.allocate<float>(4)); }

TEGEL_FN void unpadded_tile(Thread t, bool fixed, Span<float> data, Shared<float, 8> staged) {
  const Index i = t.global.x;
  if (fixed || i < data.size()) staged(t.local.x) = data.load(i, fill(0));
  t.barrier();
  float sum = 0;
  //! error: thread 0 reads staged(5), which was never written [uninitialized]
  //! of block (1,0,0)
  for (int j = 0; j < 8; ++j) sum += staged(j);
  data.store(i, sum);
}
BUG(unpadded_tile) { q.launch<unpadded_tile>(grid(2, 8), fixed, ramp(q, 13)); }

TEGEL_FN void unwritten_lane(Thread /*t*/, bool fixed, Span<Vec<float, 4>> v) {
  v(0).xyz() = Vec<float, 3>(1);
  if (fixed) v(0).w = 1;
  //! error: thread 0 reads v(0), of which byte 12 was never written [uninitialized]
  v(1) = v(0);
}
BUG(unwritten_lane) { q.launch<unwritten_lane>(grid(1, 1), fixed, q.allocate<Vec<float, 4>>(2)); }

TEGEL_FN void unwritten_byte(Thread t, bool fixed, Span<int> words) {
  if (fixed || t.local.x != 2) reinterpret_cast<unsigned char*>(words.data())[t.local.x] = 1;
  t.barrier();
  //! error: thread 0 reads words(0), of which byte 2 was never written [uninitialized]
  if (t.local.x == 0) words(1) = words(0);
}
BUG(unwritten_byte) { q.launch<unwritten_byte>(grid(1, 4), fixed, q.allocate<int>(2)); }

TEGEL_FN void unwritten_counter(Thread /*t*/, Span<int> count) {
  //! error: thread 0 updates count(0), which was never written [uninitialized]
  atomic_add(count(0), 1);
}
BUG(unwritten_counter) { q.launch<unwritten_counter>(grid(1, 8), fixed ? zeros(q, 1) : q.allocate<int>(1)); }

TEGEL_FN void short_upload(Thread t, Span<const float> in, Span<float> out) {
  //! error: thread 5 reads in(5), which was never written [uninitialized]
  //! threads 5 to 7
  out(t.local.x) = in(t.local.x);
}
BUG(short_upload) {
  const auto in = q.allocate<float>(8);
  q.upload(std::vector<float>(fixed ? 8 : 5), view(in.data(), fixed ? 8 : 5));
  q.launch<short_upload>(grid(1, 8), in, ramp(q, 8));
}

TEGEL_FN void cast_to_vector(Thread /*t*/, Span<const float> in, Span<Vec<float, 4>> out, int first) {
  //! error: an access at in(2) needs alignment to 16 bytes, but has only 8 [misaligned]
  out(0) = *reinterpret_cast<const Vec<float, 4>*>(&in(first));
}
BUG(cast_to_vector) { q.launch<cast_to_vector>(grid(1, 1), ramp(q, 8), q.allocate<Vec<float, 4>>(1), fixed ? 4 : 2); }

TEGEL_FN void aligned_load(Thread /*t*/, bool fixed, Span<float> data) {
  //! error: element (1) is aligned to 4 bytes, but a vector of 4 needs 16
  //! [misaligned]
  data(0) = reduce_add(fixed ? load_vector<4>(data, 1) : load_aligned<4>(data, 1));
}
BUG(aligned_load) { q.launch<aligned_load>(grid(1, 1), fixed, ramp(q, 8)); }

TEGEL_FN void odd_pitch(Thread t, Span<float> out, Shared<float, dyn, dyn> rows) {
  //! error: an access at rows(1, 0) needs alignment to 8 bytes, but has only 4 [misaligned]
  *reinterpret_cast<Vec<float, 2>*>(&rows(t.local.x, 0)) = Vec<float, 2>(out(t.local.x));
  out(t.local.x) = rows(t.local.x, t.local.x);
}
BUG(odd_pitch) { q.launch<odd_pitch>(grid(1, 2), ramp(q, 2), Coord{2, fixed ? 4 : 3}); }

TEGEL_FN void dangling_view(Thread t, Span<float> data) {
  //! error: thread 0 writes data(0), but its buffer was freed at
  //! [use-after-free]
  data(t.local.x) = 1;
}
BUG(dangling_view) {
  auto buffer = ramp(q, 4);
  const Span<float> kept = buffer;
  if (!fixed) buffer = ramp(q, 4);
  q.launch<dangling_view>(grid(1, 4), kept);
}

TEGEL_FN void dangling_pointer(Thread t, const float* in, Span<float> out) {
  //! error: thread 0 reads byte 0 of the buffer allocated at
  //! [use-after-free]
  out(t.local.x) = in[t.local.x];
}
BUG(dangling_pointer) {
  const auto out = ramp(q, 4);
  const float* const gone = ramp(q, 4).data();
  q.launch<dangling_pointer>(grid(1, 4), fixed ? out.data() : gone, out);
}

TEGEL_FN void failed_requirement(Thread t, Span<const int> values, int limit) {
  //! error: a requirement failed in thread (3,0,0) of block (0,0,0): too large: 3 [requirement]
  require(t, values(t.local.x) < limit, "too large:", values(t.local.x));
}
BUG(failed_requirement) { q.launch<failed_requirement>(grid(1, 4), ramp<int>(q, 4), fixed ? 4 : 3); }

}  // namespace
}  // namespace tegel::corpus
