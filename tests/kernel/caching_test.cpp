#include "support/data.hpp"

namespace tegel::test {
namespace {

template <class T>
TEGEL_FN void reverse_twice(Thread t, Span<const T> in, Span<T> out, Shared<T, 2, 32> cells) {
  const int i = t.local.x;
  prefetch(t, in);
  copy_async(in(i), cells(0, i));
  commit_copies(t);
  hinted_store<CacheHint::streaming>(cells(1, i), hinted_load<CacheHint::l2_only>(in(i)));
  wait_copies(t);
  t.barrier();
  hinted_store<CacheHint::l2_only>(out(i), hinted_load<CacheHint::streaming>(cells(0, 31 - i)));
  hinted_store<CacheHint::streaming>(out(32 + i), cells(1, 31 - i));
  // A load sees the store before it, though nothing else differs from the first.
  const T first = hinted_load<CacheHint::streaming>(out(i));
  out(i) = in(i);
  out(64 + i) = hinted_load<CacheHint::streaming>(out(i));
  out(i) = first;
}

template <class T>
void expect_reversed() {
  Queue q;
  const auto in = q.upload(counting<unsigned char>(32 * sizeof(T)));
  const auto out = q.allocate<unsigned char>(96 * sizeof(T));
  launch<reverse_twice<T>>(q, Grid{.threads = 32}, view(reinterpret_cast<const T*>(in.data()), 32),
                           view(reinterpret_cast<T*>(out.data()), 96));
  std::vector<unsigned char> expected;
  for (std::size_t i = 0; i < 96 * sizeof(T); ++i) {
    const std::size_t element = i / sizeof(T);
    expected.push_back(
        static_cast<unsigned char>((element < 64 ? 31 - element % 32 : element - 64) * sizeof(T) + i % sizeof(T)));
  }
  EXPECT_EQ(q.download(out), expected) << sizeof(T);
}

struct Three {
  int a, b, c;
};

TEST(Caching, HintsAndAThreadsOwnCopiesChangeNoValue) {
  expect_reversed<char>();
  expect_reversed<int>();
  expect_reversed<Vec<int, 4>>();
  expect_reversed<Three>();
}

}  // namespace
}  // namespace tegel::test
