// Vectors: lanes are not elements, and a vector's address must suit it.
#include <cstdio>
#include <tegel/tegel.hpp>

using namespace tegel;

// A scalar fills every lane of element i.
TEGEL_FN void number(Thread t, Span<Vec<int, 4>> v) { v(t.global.x) = t.global.x; }

// Each thread owns one pair, and swaps it.
TEGEL_FN void swap_pairs(Thread t, Span<Vec<int, 2>> pairs) { pairs(t.global.x) = lanes<"yx">(pairs(t.global.x)); }

// load_vector counts in scalars, and takes any address.
TEGEL_FN void sum_four(Thread t, Span<const int> in, Span<int> sums) {
  sums(t.global.x) = reduce_add(load_vector<4>(in, t.global.x));
}

static bool show(const char* title, const std::vector<int>& values, const std::vector<int>& expected) {
  std::printf("%-10s", title);
  for (const int value : values) std::printf(" %d", value);
  std::printf("\n");
  return values == expected;
}

int main() {
  Queue q;

  auto vectors = q.allocate<Vec<int, 4>>(3);
  q.launch<number>(Grid::over(3), vectors);
  bool right = show("filled", q.download(scalarize(vectors)), {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2});

  // Four ints are two 2-vectors, and thread 0 gets the first pair.
  auto four = q.upload(std::vector<int>{1, 2, 3, 4});
  q.launch<swap_pairs>(Grid::over(1), vectorize<2>(four));
  right &= show("swapped", q.download(four), {2, 1, 3, 4});

  auto five = q.upload(std::vector<int>{1, 2, 3, 4, 5});
  auto sums = q.allocate<int>(2);
  q.launch<sum_four>(Grid::over(2), five, sums);
  right &= show("sums", q.download(sums), {10, 14});

  // A view promises alignment, so one that starts at element 1 is refused.
  try {
    vectorize<4>(view(five.data() + 1, 4));
    right = false;
  } catch (const Error& error) {
    std::printf("%-10s %s\n", "refused", error.what());
  }
  return right ? 0 : 1;
}
