#pragma once

#include "tegel/ops/matmul_hopper_kernel.hpp"
#include "tegel/runtime/hopper.hpp"

namespace TEGEL_NAMESPACE::detail {

/// The ops use Hopper's kernels on the CPU only where it stands in for a GPU.
constexpr bool builds_warpgroup_ops = compiled_by_nvcc || arch::cpu_runs_real_threads;
inline constexpr LaunchOptions warpgroup_launch{.min_blocks = 1, .target = gpu_target};

template <class Probe = WgmmaProbe>
TEGEL_LAUNCHES bool ops_use_warpgroups(const Queue& q) {
  return (q.device().kind != DeviceKind::cpu || arch::cpu_runs_real_threads) && has_mma_async<Probe>(q);
}

/// Whether an operand has elements, and extents that TMA's coordinates reach, even a few tiles past the edge.
inline bool within_tma_range(const AnyLayout& layout) {
  bool within = layout.size() > 0;
  for (int axis = 0; axis < layout.rank(); ++axis) within &= layout.extent(axis) <= 1 << 30;
  return within;
}

/// An aligned operand, and the distance to its two further planes if it is a float's first.
template <class T>
struct OperandPlanes {
  AnyTensor<const T> first;
  Index stride = 0;

  /// (plane, batch, line, along the line), for `count` batches from `offset` on.
  AnyTensor<const T> for_tma(bool by_rows, Index offset, Index count, Index batch_stride) const {
    const int line = by_rows ? -2 : -1;
    return view(first.data() + offset,
                Dims(stride > 0 ? 3 : 1, batch_stride > 0 ? count : 1, first.extent(line), first.extent(-3 - line)),
                Dims(stride, batch_stride, first.stride(line), 1));
  }
};

/// `parts` cuts k; 0 chooses as many as fill the device.
template <class Tiles, bool ARows, bool BRows, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void launch_warpgroup_matmul(Queue& q, const OperandPlanes<T>& a, const OperandPlanes<T>& b,
                                            const AnyTensor<Out>& c, const Epilogue& epilogue, Index parts = 0) {
  using Kernel = WarpgroupMatmul<T, Tiles, ARows, BRows, Out, Epilogue>;
  Batches<3> outer = matmul_batches(a.first.layout(), b.first.layout(), c.layout());
  const auto [count, strides] = outer.take_innermost();
  const Index m = c.extent(-2);
  const Index n = c.extent(-1);
  const Index tiles = count * ceil_div(m, Tiles::rows) * ceil_div(n, Tiles::cols);
  const Index steps = ceil_div(a.first.extent(-1), Kernel::depth);
  if (parts == 0) parts = min(q.device().compute_units / tiles, steps / 4);
  parts = Tiles::shares > 1 ? 1 : clamp(parts, 1, steps);
  const Buffer<float> scratch = q.scratch<float>(Trusted{}, parts > 1 ? parts * count * m * n : 0);

  for (Index number = 0; number < outer.count(); ++number) {
    const Coord<3> at = outer.offsets(number);
    const auto target = view(c.data() + at[2], Dims(count, m, n), Dims(strides[2], c.stride(-2), c.stride(-1)));
    const Results<Out, Epilogue> outcome{static_cast<Tensor<Out, Strided<dyn, dyn, dyn>>>(target),
                                         view(scratch.data(), parts > 1 ? parts * count : 0, m, n),
                                         static_cast<int>(parts), number * count, epilogue};
    const bool is_staged = parts == 1 && tma_objection(target.data(), target.layout(), sizeof(Out), true).empty();
    launch<warpgroup_launch>(q, persistent_grid(q, tiles * parts, Tiles::shares), Kernel{},
                             a.for_tma(ARows, at[0], count, strides[0]), b.for_tma(BRows, at[1], count, strides[1]),
                             is_staged ? target : view(c.data(), Dims(0, 0, 0)), outcome);
    if (parts > 1)
      launch<LaunchOptions{.target = warpgroup_launch.target}>(q, Grid::over(count, m, n), SumParts{}, outcome);
  }
}

using WideTiles = WarpgroupTiling<256, 4, 2, false>;
using NarrowTiles = WarpgroupTiling<128, 6, 1, false>;
using PairedFoldingTiles = WarpgroupTiling<128, 6, 2, true>;
using FoldingTiles = WarpgroupTiling<128, 6, 1, true>;

/// Takes the first tiling, with its pairs of blocks, where that fills the device; and otherwise the second.
template <class Paired, class Single, bool ARows, bool BRows, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void matmul_planes(Queue& q, const OperandPlanes<T>& a, const OperandPlanes<T>& b,
                                  const AnyTensor<Out>& c, const Epilogue& epilogue) {
  if (c.extent(-2) > Paired::rows && fills_device(q, c.layout(), Paired::rows, Paired::cols)) {
    return launch_warpgroup_matmul<Paired, ARows, BRows>(q, a, b, c, epilogue);
  }
  launch_warpgroup_matmul<Single, ARows, BRows>(q, a, b, c, epilogue);
}

/// A float's three planes. An infinity or a NaN lies in the last, which meets only the other operand's first: there it
/// finds the right sign, and no zero that the other operand is not.
struct SplitInThree {
  TEGEL_FN auto operator()(float x) const {
    if (!isfinite(x)) return results(bf16(x < 0 ? -1 : 1), bf16(0), bf16(x));
    const bf16 high = abs(x) < 0x1.fep127F ? bf16(x) : bf16::from_bits(bit_cast<std::uint32_t>(x) >> 16);
    const float rest = (x - high) / plane_weight(1);
    const bf16 middle = rest;
    return results(high, middle, bf16((rest - middle) * (plane_weight(1) / plane_weight(2))));
  }
};

/// For operands with elements, where `has_mma_async`. Floats are split.
template <bool ARows, bool BRows, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void matmul_by_warpgroups(Queue& q, const AnyTensor<const T>& a, const AnyTensor<const T>& b,
                                         const AnyTensor<Out>& c, const Epilogue& epilogue) {
  if constexpr (std::is_same_v<T, float>) {
    const auto split = [&](const AnyTensor<const T>& given, bool by_rows) {
      Repacked<bf16> room(q, given.layout(), given.rank() - (by_rows ? 1 : 2), 3);
      map(q, outputs(room.plane(0), room.plane(1), room.plane(2)), SplitInThree{}, room.source(given));
      return room;
    };
    const Repacked<bf16> left = split(a, ARows);
    const Repacked<bf16> right = split(b, BRows);
    matmul_planes<PairedFoldingTiles, FoldingTiles, ARows, BRows>(q, OperandPlanes<bf16>{left.plane(), left.plane_size},
                                                                  OperandPlanes<bf16>{right.plane(), right.plane_size},
                                                                  c, epilogue);
  } else {
    const AlignedOperand<T> left(q, a, ARows, true);
    const AlignedOperand<T> right(q, b, BRows, true);
    matmul_planes<std::conditional_t<Fp8<T>, PairedFoldingTiles, WideTiles>,
                  std::conditional_t<Fp8<T>, FoldingTiles, NarrowTiles>, ARows, BRows>(
        q, OperandPlanes<T>{left.tensor}, OperandPlanes<T>{right.tensor}, c, epilogue);
  }
}

}  // namespace TEGEL_NAMESPACE::detail
