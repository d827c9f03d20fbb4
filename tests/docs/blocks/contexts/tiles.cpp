#include "verify.hpp"

// The library comes first.
#include "tile_kernels.inc"

inline void loop(Block<128> blk, Tiled<const f16, 64, 32> a, Tiled<const f16, 32, 64> b, Index first, Index last,
                 Index i, Index j, Fragment<float, 64, 64, 128>& sums){
#include "the_loop.inc"
}

TEGEL_FN void causal_softmax(Block<128> blk, Matrix<const float> in, Matrix<float> out) {
#include "fragments_are_values.inc"
}

inline auto drop(Block<128> blk, const Fragment<float, 4, 64, 128>& x, Index width, Index offset, std::uint64_t seed,
                 float rate) {
#include "random_numbers.inc"
  return kept;
}

int main() {
  Queue q;
  const auto a = q.upload(std::vector<bf16>{1, 2, 3, 4}, 2, 2);
  const auto b = q.upload(std::vector<bf16>{0, 1, 1, 1}, 2, 2);
  const auto c = q.allocate<bf16>(2, 2);
#include "tile_kernels_statements.inc"
  expect(q, c, {2, 3, 4, 7});
  const auto scores = q.upload({1.0F, 1.0F, 1.0F, 1.0F}, 2, 2);
  q.launch<causal_softmax>(Grid{}, scores, scores);
  expect(q, scores, {1, 0, 0.5, 0.5});
}
