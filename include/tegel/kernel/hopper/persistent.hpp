#pragma once

#include "tegel/kernel/cluster.hpp"
#include "tegel/kernel/tile_order.hpp"

namespace TEGEL_NAMESPACE {

/// One tile of a block's work.
struct TilePlace {
  int batch;
  int row;
  int col;
};

namespace detail {

/// The tiles of a persistent kernel whose clusters have `cluster` blocks, and one block's way through them.
template <class Divisor>
class TileWalk {
 public:
  TEGEL_FN TileWalk(Index batches, Index rows, Index cols, int cluster)
      : TileWalk(static_cast<unsigned>(batches), (static_cast<unsigned>(rows) + cluster - 1) / cluster,
                 static_cast<unsigned>(cols), Divisor(cluster)) {}

  /// Those that fall to the scope's block.
  template <Scope S>
  TEGEL_FN TileWalk of(const S& scope) const {
    TileWalk mine = *this;
    mine.next_ = static_cast<unsigned>(thread_of(scope).block.x);
    mine.step_ = static_cast<unsigned>(thread_of(scope).grid_size.x);
    mine.rank_ = cluster_.take(mine.next_);
    cluster_.take(mine.step_);
    return mine;
  }

  // It is its own iterator.
  struct End {};
  TEGEL_FN TileWalk begin() const { return *this; }
  TEGEL_FN static End end() { return {}; }
  TEGEL_FN bool operator!=(End /*end*/) const { return next_ < end_; }
  TEGEL_FN void operator++() { next_ += step_; }

  TEGEL_FN TilePlace operator*() const {
    unsigned batch = next_;
    const auto at = bands_(in_batch_.take(batch));
    return TilePlace{static_cast<int>(batch), static_cast<int>(at[0] * cluster_.value + rank_),
                     static_cast<int>(at[1])};
  }

 private:
  static constexpr unsigned band_rows = 16;

  TEGEL_FN TileWalk(unsigned batches, unsigned down, unsigned across, Divisor cluster)
      : cluster_(cluster),
        in_batch_(Index{down} * across),
        bands_(down, across, band_rows / cluster.value),
        end_(down * across * batches) {}

  Divisor cluster_;
  unsigned rank_ = 0;
  // These count clusters' worth of tiles.
  Divisor in_batch_;
  Bands<Divisor> bands_;
  unsigned end_;
  unsigned next_ = 0;
  unsigned step_ = 0;
};

}  // namespace detail

/// The tiles that fall to a block of a persistent kernel: `for (TilePlace at : PersistentTiles(blk, rows, cols))`. The
/// grid and its clusters lie along x. The blocks of a cluster take neighbouring rows of one column at each step, and so
/// some may get a row past the last. Blocks that run together stay within a band of rows, which suits the L2 cache.
/// There are fewer than 2^31 tiles.
class PersistentTiles : public detail::TileWalk<detail::PlainDivisor> {
 public:
  template <Scope S>
  TEGEL_FN PersistentTiles(const S& scope, Index rows, Index cols) : PersistentTiles(scope, 1, rows, cols) {}

  template <Scope S>
  TEGEL_FN PersistentTiles(const S& scope, Index batches, Index rows, Index cols)
      : TileWalk(TileWalk(batches, rows, cols, Cluster(scope).size()).of(scope)) {
    const Thread t = detail::thread_of(scope);
    detail::arch::demand(t.grid_size.y * t.grid_size.z == 1, "PersistentTiles needs a grid along x alone");
    detail::arch::demand(rows >= 0 && cols >= 0 && batches >= 0 &&
                             detail::capped_product(detail::capped_product(rows, cols), batches) <= INT32_MAX,
                         "PersistentTiles takes 0 to 2^31 - 1 tiles, not ", Coord{batches, rows, cols});
  }
};

}  // namespace TEGEL_NAMESPACE
