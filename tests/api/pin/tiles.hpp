#pragma once

#include "pin.hpp"

namespace pin {

using Stream = Tiled<const bf16, 64, 64>;
using Square = Fragment<float, 64, 64, 128>;
static_assert(same<Stream::value_type, bf16> && Tiled<const float, 8, 8, 3>::rank == 3);
static_assert(same<Stream, Tiled<const bf16, 64, 64, 2, 8>> && Philox{}.seed == 0 && Philox{}.stream == 0);
static_assert(LaunchOptions{}.stages == 4 && !MmaOptions{}.left_is_new);

inline void tile_loops(Block<128> blk, Stream a, Stream b, PitchedMatrix<float> c) {
  is<Index>(a.extent(0), a.tile_count(1), a.view().size());
  is<Coord<2>>(a.shape());
  Square sums{};
  for (const auto [x, y] : pipelined(blk, a.row(0), b.col(0))) mma(blk, x, y, sums);
  for (const auto x : pipelined(blk, a.at(0, 0))) {
    for (const auto [k, y] : pipelined(blk, Range(0, 2), b.sequence(2, [](Index i) { return Coord{i, 0}; })))
      sums += mma(blk, x, y) * k;
  }
  copy(blk, sums, tile<64, 64>(c, 0, 0));
}

inline void fragments_as_values(Block<128> blk, Matrix<float> m, Span<const int> indices) {
  const Square f = load(blk, tile<64, 64>(m, 0, 0), fill(0));
  is<Square>(-f, exp(f), max(f, f), max(f, 0.0F), select(f > 0.0F, f, f), scan_rows(blk, f), transposed(transposed(f)));
  is<Fragment<bf16, 64, 64, 128>>(convert<bf16>(f), load<bf16>(blk, tile<64, 64>(m, 0, 0), fill(0)));
  is<PerRow<Index, Square>>(row_index(blk, f), argmax_rows(blk, f), argmin_rows(blk, f));
  is<PerCol<Index, Square>>(col_index(blk, f));
  is<Square>(gather_rows<64>(blk, m, tile<64>(indices, 0)), mma(blk, f, f));
  atomic_add(blk, f, tile<64, 64>(m, 0, 0));
  atomic_add_rows(blk, f, m, tile<64>(indices, 0));
  atomic_add_rows(blk, f, m, argmax_rows(blk, f));
  is<float>(block_reduce(blk, m, 0.0F, plus{}, [](float x) { return x * x; }));

  const Philox random{.seed = 1, .stream = 2};
  is<Vec<std::uint32_t, 4>>(random.words(0));
  is<float>(random.uniform(0), random.normal(0));
  is<Square>(random.uniform(row_index(blk, f) * 64 + col_index(blk, f)));
}

inline void among_lanes(Thread t, Span<float> global, Shared<float, 32> cells) {
  const LaneMask set = warp_match(t, 3);
  is<std::uint32_t>(set.bits);
  is<float>(warp_reduce(t, set, 1.0F), warp_scan(t, set, 1.0F, plus{}), warp_exclusive_scan(t, set, 1.0F, 0));
  hinted_store<CacheHint::streaming>(global(0), hinted_load<CacheHint::l2_only>(global(1)));
  copy_async(global(0), cells(0));
  prefetch(t, global);
}

inline void pinned(Queue& q, Span<float> values) {
  const PinnedBuffer<float> host = q.allocate_pinned<float>(8);
  q.upload(host, values);
  q.download(values, host);
  host[0] = static_cast<float>(host.size());
  is<float*>(host.data(), host.begin(), host.end());
}

}  // namespace pin
