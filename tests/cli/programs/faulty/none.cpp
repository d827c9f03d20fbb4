// Right code in many shapes, which the checks that are written into a source must leave as it is.
#include <array>
#include <tegel/tegel.hpp>

using namespace tegel;

struct Tagged {
  char tag;
  float value;
};

struct Holder {
  int unset_member;
  int twice(int x) const {
    int result;
    result = 2 * x;
    return result;
  }
};

TEGEL_FN constexpr int triangle(int n) {
  int sum;
  sum = 0;
  for (int i = 1; i <= n; ++i) sum += i;
  return sum;
}
static_assert(triangle(4) == 10);

TEGEL_FN constexpr int last_of_three(int first) {
  const int all[] = {first, first + 1, first + 2};
  const auto by_copy = [=] { return *(all + sizeof all / sizeof all[0] - 1); };
  return by_copy();
}
static_assert(last_of_three(1) == 3);

inline int through_pointer(int count) {
  int sized_at_run_time[count];
  *sized_at_run_time = 0;
  return sized_at_run_time[0];
}

TEGEL_FN float split(float x, int* whole) { return x - static_cast<float>(*whole = static_cast<int>(x)); }

TEGEL_FN int first_above(int limit) {
  while (true) {
    if (++limit % 4 == 0) return limit;
  }
}

TEGEL_FN void right(Thread t, Span<float> out, Span<Tagged> padded, Span<Vec<float, 3>> points) {
  const int i = t.local.x;
  int whole, unused, rest = static_cast<int>(4 * split(2.75F, &whole));
  float late, *pointer, table[2][2];
  if (i > 1) late = 5;
  pointer = table[1];
  *pointer = 3;
  float lanes_own;
  if (t.lane() == 0) lanes_own = 7;
  lanes_own = warp_shuffle(t, lanes_own, 0);

  Vec<float, 4> partly;
  partly.xy() = Vec<float, 2>(1, 2);
  const Vec<float, 4> copied = partly;
  Tagged one;
  one.tag = 'a', one.value = 1;
  padded(i) = one;
  Vec<float, 3> point;
  point.x = point.y = point.z = 0;
  points(i) = point;
  std::array<unsigned char, 3> bytes;
  for (unsigned char& byte : bytes) byte = 0xb9;

  int count = last_of_three(-2);
  for (int k = 0, step; k < i; k += step) count += step = 1;
  if (i > 100)
    for (;;) t.barrier();
  else
    count += 1;
  for (int round = 0; round <= i; ++round) {
    if (round == 0) t.barrier();
  }
  switch (i) {
    case 0:
      float in_case;
      in_case = 1;
      count += static_cast<int>(in_case);
      break;
    default:
      count += first_above(i);
  }
  out(i) = static_cast<float>(whole + rest + count + Holder{}.twice(bytes[0]) + triangle(i)) + (i > 1 ? late : 0) +
           table[1][0] + lanes_own + copied.y;
}

int main(int count, char** /*words*/) {
  Queue q;
  auto out = q.allocate<float>(4);
  auto padded = q.allocate<Tagged>(4);
  auto points = q.allocate<Vec<float, 3>>(4);
  q.launch<right>(Grid{.blocks = 1, .threads = 4}, out, padded, points);
  return q.download(out) == std::vector<float>{389, 394, 402, 406} ? through_pointer(count) : 1;
}
