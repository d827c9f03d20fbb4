#pragma once

#include "tegel/stream/scan/chain.hpp"

namespace TEGEL_NAMESPACE::detail::streams {

/// A chain for devices on which no block may wait for another. A first launch leaves each tile's total, `Between` turns
/// those into the totals before each tile, and a second launch reads them. It gives the same bits as a single pass.
template <class M>
struct TwoPassChain : Chain<M> {
  using A = typename M::value_type;
  A* totals;
  bool is_first;

  TEGEL_FN bool only_sums() const { return is_first; }

  template <class Cells>
  TEGEL_FN A before_warp(const Thread& t, Index tile, const A& total, const Cells& cells) const {
    return this->across_warps(t, total, cells, [&](const A& of_tile) {
      if (is_first && t.lane() == 0) totals[tile] = of_tile;
      return is_first ? this->monoid.identity : totals[tile];
    });
  }

  struct Between {
    static constexpr int threads = 1;

    TEGEL_FN void operator()(Thread /*t*/, const TwoPassChain& chain, Index tiles) const {
      chain.words[0] = 0;  // tickets start anew
      A sum = chain.monoid.identity;
      for (Index tile = 0; tile < tiles; ++tile) {
        const A own = chain.totals[tile];
        chain.totals[tile] = sum;
        sum = chain.monoid(sum, own);
      }
    }
  };
};

/// Calls launch_tiles(chain) once for each pass that the queue's device needs. `gpu` is as from `by_device`.
template <bool Gpu, class M, class LaunchTiles>
TEGEL_LAUNCHES void with_chain(Queue& q, std::bool_constant<Gpu> /*gpu*/, const M& monoid, Index tiles,
                               LaunchTiles launch_tiles) {
  if constexpr (Gpu && may_lack_progress) {
    if (!q.device().blocks_make_progress) {
      const auto tickets = zeros<std::uint64_t>(q, 1);
      const auto totals = q.scratch<typename M::value_type>(Trusted{}, tiles);
      TwoPassChain<M> chain{{monoid, tickets.data()}, totals.data(), true};
      launch_tiles(chain);
      launch_blocks(q, 1, typename TwoPassChain<M>::Between{}, chain, tiles);
      chain.is_first = false;
      return launch_tiles(chain);
    }
  }
  const auto words = zeros<std::uint64_t>(q, Chain<M>::words_for(tiles));
  launch_tiles(Chain<M>{monoid, words.data()});
}

}  // namespace TEGEL_NAMESPACE::detail::streams
