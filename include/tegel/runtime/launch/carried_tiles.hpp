#pragma once

#include "tegel/kernel/tiled/tiled.hpp"
#include "tegel/runtime/launch/call.hpp"

// What a launch carries for a `Tiled`.
namespace TEGEL_NAMESPACE::detail {

/// Its bytes depend only on the rank of the tensor.
template <class Source>
struct TileSource : Ring {
  Source source;
  bool has_runs;
  bool by_tma;
  arch::TensorDescriptor descriptor;
};

template <class T, Index Rows, Index Cols, int Rank, int Most>
inline constexpr bool is_tiled<Tiled<T, Rows, Cols, Rank, Most>> = true;
template <class T, Index Rows, Index Cols, int Rank, int Most>
inline constexpr int start_alignment<Tiled<T, Rows, Cols, Rank, Most>> =
    start_alignment<typename Tiled<T, Rows, Cols, Rank, Most>::Stage>;

template <class T, Index Rows, Index Cols, int Rank, int Most>
struct Carried<Tiled<T, Rows, Cols, Rank, Most>> {
  using Param = Tiled<T, Rows, Cols, Rank, Most>;
  struct Bound : TileSource<typename Param::Source> {
    TEGEL_FN Param handle(unsigned char* ring) const {
      if constexpr (arch::is_like_cuda) {
        if (this->by_tma) arch::prefetch_descriptor(&this->descriptor);
      }
      return Param(Trusted{}, this->source, &this->descriptor, this->has_runs, this->by_tma, ring, this->stages);
    }
  };
  using type = Bound;
  static constexpr int cluster_blocks = 1;
};

}  // namespace TEGEL_NAMESPACE::detail
