#pragma once

#include "tegel/kernel/tiled/tiled.hpp"
#include "tegel/runtime/grid.hpp"
#include "tegel/runtime/launch/tensor_map.hpp"

// How `launch` turns a tensor into a `Tiled`, and shares a block's memory out among the stages.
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
    static constexpr Index stage_bytes = Param::stage_bytes;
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

template <class T, Index Rows, Index Cols, int Rank, int Most>
struct Binder<Tiled<T, Rows, Cols, Rank, Most>> {
  using Param = Tiled<T, Rows, Cols, Rank, Most>;

  template <class Argument>
  static auto from(const hooks::Backend& backend, const Argument& argument) {
    typename Carried<Param>::type bound{};
    bound.source = convert_tensor<typename Param::Source>(backend, argument);
    if constexpr (Param::suits_tma) {
      const Device& device = backend.device;
      const bool has_tma = device.sm >= 90 && (device.kind == DeviceKind::cuda ||
                                               (device.kind == DeviceKind::cpu && arch::cpu_runs_real_threads));
      bound.has_runs = tma_objection(bound.source.data(), bound.source.layout(), sizeof(T), false).empty();
      bound.by_tma = has_tma && bound.has_runs;
      if (bound.by_tma)
        bound.descriptor = Binder<TmaSource<typename Param::Stage, Rank>>::from(backend, bound.source).descriptor;
    }
    return bound;
  }
};

/// Gives each `Tiled` of a call as many stages as fit into `room` bytes, up to `most`, and one where none does.
template <class Call>
void arrange_rings(Call& call, const Grid& grid, const Device& device, int most, Index room) {
  // The blocks that run together then cover about a square of the result, and so share most of their operands.
  constexpr Index band_elements = 2048;
  const bool has_order = grid.blocks.tile_rows > 0 && !grid.cluster.given && grid.blocks.x * grid.blocks.y <= INT32_MAX;
  const int band = has_order ? static_cast<int>(tegel::clamp(band_elements / grid.blocks.tile_rows, 1, 16)) : 0;
  const bool loads_ahead =
      device.kind == DeviceKind::cuda ? device.sm >= 80 : device.kind == DeviceKind::cpu && arch::cpu_runs_real_threads;
  for (int stages = loads_ahead ? most : 1;; --stages) {
    unroll<Call::Indices::size()>([&]<Index I>(Const<I>) {
      if constexpr (is_tiled<typename Call::template ParamAt<I>>) {
        auto& bound = slot<I>(call.params);
        const int own = tegel::min(stages, Call::template ParamAt<I>::most_stages);
        static_cast<Ring&>(bound) = {
            static_cast<int>(own * bound.stage_bytes + round_up(Index{sizeof(RingControl)}, shared_alignment)), own,
            band};
      }
    });
    if (stages == 1 || call.shared_bytes() <= room) return;
  }
}

}  // namespace TEGEL_NAMESPACE::detail
