#pragma once

#include "tegel/kernel/tiled/tiled.hpp"
#include "tegel/runtime/launch/call.hpp"

// What a launch carries for a `Tiled`.
namespace TEGEL_NAMESPACE::detail {

template <class T, Index Rows, Index Cols, int Rank, int Most>
inline constexpr bool is_tiled<Tiled<T, Rows, Cols, Rank, Most>> = true;
template <class T, Index Rows, Index Cols, int Rank, int Most>
inline constexpr int start_alignment<Tiled<T, Rows, Cols, Rank, Most>> =
    start_alignment<typename Tiled<T, Rows, Cols, Rank, Most>::Stage>;

template <class T, Index Rows, Index Cols, int Rank, int Most>
struct Carried<Tiled<T, Rows, Cols, Rank, Most>> {
  using Param = Tiled<T, Rows, Cols, Rank, Most>;
  struct Bound : Ring {
    typename Param::Source source;
    bool has_runs;
    bool by_tma;
    arch::TensorDescriptor descriptor;

    TEGEL_FN Param handle(unsigned char* ring) const {
      if constexpr (arch::is_like_cuda) {
        if (by_tma) arch::prefetch_descriptor(&descriptor);
      }
      return Param(Trusted{}, source, &descriptor, has_runs, by_tma, ring, stages);
    }
  };
  using type = Bound;
  static constexpr int cluster_blocks = 1;
};

}  // namespace TEGEL_NAMESPACE::detail
