#pragma once

#include "tegel/kernel/hopper/persistent.hpp"
#include "tegel/kernel/hopper/store_fragment_async.hpp"
#include "tegel/plan/kit.hpp"
#include "tegel/tensor/tile.hpp"

// The part of the kit that only kernels for Hopper parse.
namespace TEGEL_NAMESPACE::ops::kit {

using tegel::detail::stage_columns;

/// `PersistentTiles` that a plan has prepared, which spares the kernel all divisions. There is at least one.
using PlannedTiles = tegel::detail::TileWalk<tegel::detail::Divisor>;

/// `start_pipelines` for a kernel in which each cycle counts. The block's last thread sets the barriers up, and so the
/// first can work out its loads meanwhile. Other blocks see those barriers by a fence of their own, which spares one
/// for all memory; only the checker does not know of it.
template <int Threads, class Pipeline>
TEGEL_FN void start_pipeline(const Block<Threads>& blk, int consumers, const Pipeline& pipeline, int cluster_blocks) {
  const int arrivals = consumers * cluster_blocks;
  if (const Thread t = thread_of(blk); t.number() == Threads - 1)
    tegel::detail::init_barriers(t, arrivals, [&] { pipeline.prepare(tegel::detail::Trusted{}, arrivals); });
  if (cluster_blocks == 1) return blk.barrier();
  const Cluster cluster(blk);
  is_checked ? cluster.arrive() : cluster.arrive_relaxed();
  cluster.wait();
}

/// Loads a tile of which only the first `length` rows, or else columns, matter. TMA takes several times as long to make
/// up a row of zeros as to load one, so the rest of such a tile stays undefined.
template <class Tile, bool ByRows, int Rank>
class EdgeLoad {
  static constexpr int rows = Tile::capacity(0);
  static constexpr int whole = Tile::capacity(ByRows ? 0 : 1);
  static constexpr int side = ByRows ? 1 : tegel::detail::TileLines<typename Tile::Base>::line;

 public:
  /// A second parameter for the same tensor, for which the plan gives `edge_of` it.
  using Edge = TmaSource<SharedTile<typename Tile::value_type, rows, ByRows ? Tile::capacity(1) : side>, Rank>;

  /// The checker would report a product of what is undefined.
  TEGEL_FN explicit EdgeLoad(int length)
      : count_((tegel::clamp(length, is_checked ? whole : 0, whole) + side - 1) / side) {}

  TEGEL_FN int bytes() const { return count_ * (Edge::tile_bytes / (ByRows ? rows : 1)); }

  template <class Map, class To>
  TEGEL_FN void start(const Solo& me, const Map& map, const Edge& edge, Coord<Rank> origin, const To& to,
                      Mbarrier& full) const {
    const bool is_whole = count_ * side == whole;
    if constexpr (std::is_same_v<Map, Edge>) {
      if (count_ > 0) load_async(me, Edge(is_whole ? map : edge).window(origin), to, full);
    } else if (is_whole) {
      load_async(me, map.window(origin), to, full);
    } else if constexpr (ByRows) {
      if (count_ > 0) load_async(me, edge.window(origin), to, full);
    } else {
      TEGEL_NO_UNROLL
      for (int i = 0; i < count_; ++i, origin[Rank - 1] += side)
        load_async(me, edge.window(origin), tile<rows, side>(to, 0, i), full);
    }
  }

 private:
  int count_;
};

}  // namespace TEGEL_NAMESPACE::ops::kit
