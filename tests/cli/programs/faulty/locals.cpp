#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void unset_scalar(Thread t, Span<float> out) {
  float sum;
  for (int i = 0; i < 3; ++i) sum += out(i);  // expect: uninitialized: a value of sum
  out(t.global.x + 4) = sum;
}

TEGEL_FN void unset_on_one_path(Thread t, Span<float> out) {
  Index at;
  if (t.global.x > 0) at = t.global.x;
  out(4) = static_cast<float>(at);  // expect: uninitialized: a value of at
}

TEGEL_FN void unset_lane(Thread /*t*/, Span<float> out) {
  Vec<f16, 4> v;
  v.x = v.y = v.z = f16(1);
  out(0) = v.w;  // expect: uninitialized: a value of v
}

TEGEL_FN void stored_lane(Thread /*t*/, Span<Vec<float, 4>> out) {
  Vec<float, 4> v;
  v.xyz() = Vec<float, 3>(1);
  out(0) = v;  // expect: uninitialized: of which byte 12
}

TEGEL_FN void unset_registers(Thread /*t*/, Span<float> out) {
  Registers<float, 2, 2> sums;
  sums(0, 0) = 1;
  out(0) = sums(0, 0) + sums(1, 1);  // expect: uninitialized: a value of sums
}

TEGEL_FN void unset_fragment(Block<32> blk, Matrix<const float> a) {
  Fragment<float, 8, 8, 32> sums;
  mma(blk, tile<8, 8>(a, 0, 0), tile<8, 8>(a, 0, 0), sums);  // expect: uninitialized: a value of sums
}

TEGEL_FN void beside_a_shuffle(Thread t, Span<float> shuffled) {
  float x, y;
  if (t.lane() == 0) shuffled(0) = x;  // expect: uninitialized: a value of x
  if (t.lane() == 1) y = 1;
  shuffled(t.lane() + 1) = warp_shuffle(t, 1.0F, 0) + y;  // expect: uninitialized: a value of y
}

TEGEL_FN void from_unset_lane(Thread t, Span<float> out) {
  float x;
  if (t.lane() == 1) x = 1;
  out(t.lane()) = warp_shuffle(t, x, 0);  // expect: uninitialized: stores a local value in out(0)
}

TEGEL_FN void unset_counter(Thread /*t*/, Span<float> out) {
  for (int i, end = 3; i < end; ++i) out(i) = 0;  // expect: uninitialized: a value of i
}

TEGEL_FN void unset_member(Thread /*t*/, Span<int> out) {
  struct Pair {
    int first, second;
  };
  Pair pair;
  pair.first = 1;
  const Pair copied = pair;
  out(0) = copied.second;  // expect: uninitialized
}

TEGEL_FN void fill_first(float* values, int count) {
  for (int i = 0; i <= count; ++i) values[i] = 1;  // expect: out-of-bounds: at byte 16 of four, which has 16
}

TEGEL_FN void past_array(Thread t, Span<float> out) {
  float four[4];
  const int steps[] = {1, 2, 3};
  const int* const last = &steps[2];
  fill_first(four, 4);
  out(0) = static_cast<float>(last[-3]);  // expect: out-of-bounds: at byte -4 of steps
  out(1) = four[t.local.x + 100];         // expect: out-of-bounds: index 100 is outside the extent 4 of four
}

TEGEL_FN void wait_in(const Thread& t) {
  t.barrier();  // expect: barrier-divergence: came here in another round of a loop
}

TEGEL_FN void other_round(Thread t) {
  int round = 0;
  do {
    if (round == t.local.x % 2) wait_in(t);
  } while (++round < 2);
}

int main() {
  Queue q;
  auto values = q.upload(std::vector<float>(64), 8, 8);
  auto vectors = q.allocate<Vec<float, 4>>(1);
  q.launch<unset_fragment>(Grid{}, values);
  q.launch<unset_scalar>(Grid::over(2), slice(values, 0));
  q.launch<unset_on_one_path>(Grid::over(1), slice(values, 1));
  q.launch<unset_lane>(Grid::over(1), slice(values, 2));
  q.launch<unset_registers>(Grid::over(1), slice(values, 3));
  q.launch<beside_a_shuffle>(Grid{.blocks = 1, .threads = 3}, slice(values, 4));
  q.launch<from_unset_lane>(Grid{.blocks = 1, .threads = 2}, slice(values, 6));
  q.launch<unset_counter>(Grid::over(1), slice(values, 7));
  q.launch<unset_member>(Grid::over(1), q.allocate<int>(1));
  q.launch<past_array>(Grid::over(1), slice(values, 5));
  q.launch<stored_lane>(Grid::over(1), vectors);
  q.launch<other_round>(Grid{.blocks = 1, .threads = 4});
}
