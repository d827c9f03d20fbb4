#include "corpus/corpus.hpp"
#include "tegel/testing.hpp"

namespace tegel::corpus {
namespace {

TEST(Ops, SortAndTopK) {
  Queue q;
  EXPECT_TRUE(runs_clean([&] {
    for (const int length : {37, 2051, 6151})
      ops::sort(q, ramp(q, 2, length), q.allocate<float>(2, length), q.allocate<int>(2, length), {.descending = true});
    ops::top_k(q, ramp(q, 9001), q.allocate<float>(50), q.allocate<int>(50));
  }));
}

}  // namespace
}  // namespace tegel::corpus
