#pragma once

#include "tegel/runtime/grid.hpp"
#include "tegel/runtime/launch/carried_tiles.hpp"
#include "tegel/runtime/launch/tensor_map.hpp"

// How `launch` turns a tensor into a `Tiled`, and shares a block's memory out among the stages.
namespace TEGEL_NAMESPACE::detail {

inline bool loads_ahead(const Device& device) {
  return device.kind == DeviceKind::cuda ? device.sm >= 80
                                         : device.kind == DeviceKind::cpu && arch::cpu_runs_real_threads;
}

inline bool has_tma(const Device& device) { return loads_ahead(device) && device.sm >= 90; }

inline Ring ring_of(const Grid& grid, int stages, Index stage_bytes) {
  // The blocks that run together then cover about a square of the result, and so share most of their operands.
  constexpr Index band_elements = 2048;
  const bool has_order = grid.blocks.tile_rows > 0 && !grid.cluster.given && grid.blocks.x * grid.blocks.y <= INT32_MAX;
  return {static_cast<int>(stages * stage_bytes + round_up(Index{sizeof(RingControl)}, shared_alignment)), stages,
          has_order ? static_cast<int>(tegel::clamp(band_elements / grid.blocks.tile_rows, 1, 16)) : 0};
}

template <class T, Index Rows, Index Cols, int Rank, int Most>
struct Binder<Tiled<T, Rows, Cols, Rank, Most>> {
  using Param = Tiled<T, Rows, Cols, Rank, Most>;

  template <class Argument>
  static auto from(const hooks::Backend& backend, const Argument& argument) {
    typename Carried<Param>::type bound{};
    bound.source = convert_tensor<typename Param::Source>(backend, argument);
    if constexpr (Param::suits_tma) {
      bound.has_runs = tma_objection(bound.source.data(), bound.source.layout(), sizeof(T), false).empty();
      bound.by_tma = has_tma(backend.device) && bound.has_runs;
      if (bound.by_tma)
        bound.descriptor = Binder<TmaSource<typename Param::Stage, Rank>>::from(backend, bound.source).descriptor;
    }
    return bound;
  }
};

/// Gives each `Tiled` of a call as many stages as fit into `room` bytes, up to `most`, and one where none does.
template <class Call>
void arrange_rings(Call& call, const Grid& grid, const Device& device, int most, Index room) {
  for (int stages = loads_ahead(device) ? most : 1;; --stages) {
    unroll<Call::Indices::size()>([&]<Index I>(Const<I>) {
      using Param = typename Call::template ParamAt<I>;
      if constexpr (is_tiled<Param>)
        static_cast<Ring&>(slot<I>(call.params)) =
            ring_of(grid, tegel::min(stages, Param::most_stages), Param::stage_bytes);
    });
    if (stages == 1 || call.shared_bytes() <= room) return;
  }
}

}  // namespace TEGEL_NAMESPACE::detail
