#pragma once

#include "tegel/arch/cluster.hpp"
#include "tegel/kernel/for_each.hpp"
#include "tegel/tensor/tensor.hpp"

namespace TEGEL_NAMESPACE {

/// The blocks that `Grid::cluster` groups with the calling one. They run at the same time, and can reach each other's
/// shared memory. Without `Grid::cluster`, each block is a cluster of its own.
class Cluster {
 public:
  /// The calling block's number in the cluster, with x fastest.
  int rank;
  /// The cluster's blocks along each axis.
  Xyz<int> shape;

  template <Scope S>
  TEGEL_FN explicit Cluster(const S& /*scope*/)
      : rank(detail::arch::cluster_rank()), shape(detail::arch::cluster_shape()) {}

  TEGEL_FN constexpr int size() const { return shape.x * shape.y * shape.z; }

  /// The calling block's place in the cluster, and the rank of the block at any place.
  TEGEL_FN constexpr Xyz<int> local() const {
    return {rank % shape.x, rank / shape.x % shape.y, rank / shape.x / shape.y};
  }
  TEGEL_FN constexpr int rank_of(int x, int y = 0, int z = 0) const { return x + shape.x * (y + shape.y * z); }

  /// Waits for all threads of the cluster. What they wrote before it, they can all read after it.
  TEGEL_FN void barrier() const {
    arrive();
    wait();
  }

  /// A barrier in two halves, with room for other work between them. Every thread calls them in turn.
  TEGEL_FN void arrive() const { detail::arch::cluster_arrive(true); }
  TEGEL_FN void wait() const { detail::arch::cluster_wait(); }

  /// A cheaper `arrive` that orders no memory. It shows that the block has started.
  TEGEL_FN void arrive_relaxed() const { detail::arch::cluster_arrive(false); }

  /// A `Shared` parameter or a view of one, as it lies in the block of rank `owner`. That block must have started and
  /// not ended: a cluster barrier comes before the first access, and another after the last.
  template <Viewable V>
  TEGEL_FN auto shared_of(int owner, const V& mine) const {
    detail::arch::demand(0 <= owner && owner < size(), "there is no block of rank ", owner, " in a cluster of ",
                         size());
    const auto t = mine.view();
    return detail::ViewOf<const V>(detail::Trusted{}, detail::arch::in_block(t.data(), owner), t.layout());
  }
};

}  // namespace TEGEL_NAMESPACE
