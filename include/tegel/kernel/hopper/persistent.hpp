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

/// The tiles that fall to a block of a persistent kernel: `for (TilePlace at : PersistentTiles(blk, rows, cols))`. The
/// grid and its clusters lie along x. The blocks of a cluster take neighbouring rows of one column at each step, and so
/// some may get a row past the last. Blocks that run together stay within a band of rows, which suits the L2 cache.
/// There are fewer than 2^31 tiles.
class PersistentTiles {
 public:
  template <Scope S>
  TEGEL_FN PersistentTiles(const S& scope, Index rows, Index cols) : PersistentTiles(scope, 1, rows, cols) {}

  template <Scope S>
  TEGEL_FN PersistentTiles(const S& scope, Index batches, Index rows, Index cols) {
    const Thread t = detail::thread_of(scope);
    const Cluster cluster(scope);
    detail::arch::demand(t.grid_size.y * t.grid_size.z == 1, "PersistentTiles needs a grid along x alone");
    detail::arch::demand(rows >= 0 && cols >= 0 && batches >= 0 &&
                             detail::capped_product(detail::capped_product(rows, cols), batches) <= INT32_MAX,
                         "PersistentTiles takes 0 to 2^31 - 1 tiles, not ", Coord{batches, rows, cols});
    size_ = cluster.size();
    rank_ = cluster.rank;
    down_ = (static_cast<unsigned>(rows) + size_ - 1) / size_;
    across_ = static_cast<unsigned>(cols);
    next_ = static_cast<unsigned>(t.block.x) / size_;
    step_ = static_cast<unsigned>(t.grid_size.x) / size_;
    end_ = down_ * across_ * static_cast<unsigned>(batches);
  }

  // It is its own iterator.
  struct End {};
  TEGEL_FN PersistentTiles begin() const { return *this; }
  TEGEL_FN static End end() { return {}; }
  TEGEL_FN bool operator!=(End /*end*/) const { return next_ < end_; }
  TEGEL_FN void operator++() { next_ += step_; }

  TEGEL_FN TilePlace operator*() const {
    const auto at = detail::banded_tile(next_ % (down_ * across_), down_, across_, band_rows / size_);
    return TilePlace{static_cast<int>(next_ / (down_ * across_)), static_cast<int>(at[0] * size_ + rank_),
                     static_cast<int>(at[1])};
  }

 private:
  static constexpr unsigned band_rows = 16;

  // All but the first two count clusters' worth of tiles.
  unsigned size_;
  unsigned rank_;
  unsigned down_;
  unsigned across_;
  unsigned next_;
  unsigned step_;
  unsigned end_;
};

}  // namespace TEGEL_NAMESPACE
