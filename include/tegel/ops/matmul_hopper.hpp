#pragma once

#include "tegel/ops/matmul_hopper_kernel.hpp"
#include "tegel/runtime/hopper.hpp"

namespace TEGEL_NAMESPACE::detail {

/// The ops use Hopper's kernels on the CPU only where it stands in for a GPU.
constexpr bool builds_warpgroup_ops = arch::builds_for_hopper || arch::cpu_runs_real_threads;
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

/// Whether Hopper's kernel should take a product with elements. One launch walks the batch axes that merge with the
/// innermost, and counts its tiles in an int. The portable kernel walks any batch axes at once, and so is the quicker
/// one for halves that would need many small launches.
inline bool suits_warpgroups(Index compute_units, const AnyLayout& a, const AnyLayout& b, const AnyLayout& c,
                             bool are_halves) {
  if (!within_tma_range(a) || !within_tma_range(b)) return false;
  Batches<3> launches = matmul_batches(a, b, c);
  const Index count = launches.take_innermost().first;
  const auto tiles = [&](Index side) { return count * ceil_div(c.extent(-2), side) * ceil_div(c.extent(-1), side); };
  return tiles(16) <= 1 << 30 && (!are_halves || launches.count() == 1 || tiles(128) >= compute_units);
}

/// A tensor with its last two axes swapped.
template <class T>
AnyTensor<T> mirror_of(const AnyTensor<T>& t) {
  Dims shape = t.shape();
  Dims strides = t.strides();
  std::swap(shape[t.rank() - 2], shape[t.rank() - 1]);
  std::swap(strides[t.rank() - 2], strides[t.rank() - 1]);
  return view(t.data(), shape, strides);
}

/// An aligned operand, and the distance to its two further planes if it is a float's first.
template <class T>
struct OperandPlanes {
  AnyTensor<const T> first;
  Index stride = 0;

  bool starts_on_cache_lines() const { return max(first.stride(-2), first.stride(-1)) * sizeof(T) % 128 == 0; }
  OperandPlanes mirrored() const { return {mirror_of(first), stride}; }

  /// (plane, batch, line, along the line), for `count` batches from `offset` on.
  AnyTensor<const T> for_tma(bool by_rows, Index offset, Index count, Index batch_stride) const {
    const int line = by_rows ? -2 : -1;
    return view(first.data() + offset,
                Dims(stride > 0 ? 3 : 1, batch_stride > 0 ? count : 1, first.extent(line), first.extent(-3 - line)),
                Dims(stride, batch_stride, first.stride(line), 1));
  }
};

/// `parts` cuts k, into no more than it has steps. Blocks that share b take it whole.
template <class Tiles, bool ARows, bool BRows, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void launch_warpgroup_matmul(Queue& q, const OperandPlanes<T>& a, const OperandPlanes<T>& b,
                                            const AnyTensor<Out>& c, const Epilogue& epilogue, Index parts = 1,
                                            bool mirrored = false) {
  using Kernel = WarpgroupMatmul<T, Tiles, ARows, BRows, Out, Epilogue>;
  Batches<3> outer = matmul_batches(a.first.layout(), b.first.layout(), c.layout());
  const auto [count, strides] = outer.take_innermost();
  const Index m = c.extent(-2);
  const Index n = c.extent(-1);
  const Index tiles = count * round_up(ceil_div(m, Tiles::rows), Tiles::shares) * ceil_div(n, Tiles::cols);
  const Index pitch = round_up(n, SumParts::width);
  const Buffer<float> scratch = q.scratch<float>(Trusted{}, parts > 1 ? parts * count * m * pitch : 0);

  for (Index number = 0; number < outer.count(); ++number) {
    const Coord<3> at = outer.offsets(number);
    const auto target = view(c.data() + at[2], Dims(count, m, n), Dims(strides[2], c.stride(-2), c.stride(-1)));
    const Results<Out, Epilogue> outcome{static_cast<Tensor<Out, Strided<dyn, dyn, dyn>>>(target),
                                         view(scratch.data(), parts > 1 ? parts * count : 0, m, pitch),
                                         static_cast<int>(parts),
                                         mirrored,
                                         number * count,
                                         epilogue};
    const bool is_staged = parts == 1 && tma_objection(target.data(), target.layout(), sizeof(Out), true).empty();
    launch<warpgroup_launch>(q, persistent_grid(q, tiles * parts, Tiles::shares), Kernel{},
                             a.for_tma(ARows, at[0], count, strides[0]), b.for_tma(BRows, at[1], count, strides[1]),
                             is_staged ? target : view(c.data(), Dims(0, 0, 0)), outcome);
    if (parts > 1)
      launch<LaunchOptions{.target = warpgroup_launch.target}>(q, Grid::over(count, m, ceil_div(n, SumParts::width)),
                                                               SumParts{}, outcome);
  }
}

using WideTiles = WarpgroupTiling<128, 256, 4, 2, 640>;
using MediumTiles = WarpgroupTiling<128, 192, 5, 2, 490>;
using NarrowTiles = WarpgroupTiling<128, 128, 6, 1, 360>;
using ShortTiles = WarpgroupTiling<64, 128, 8, 1, 220>;
using PairedFoldingTiles = WarpgroupTiling<128, 128, 6, 2, 370, true>;
using FoldingTiles = WarpgroupTiling<128, 128, 6, 1, 400, true>;
template <bool Folds>
using ThinTiles = WarpgroupTiling<64, 16, 16, 1, 175, Folds>;

struct MatmulPlan {
  Index parts;
  double nanoseconds;
};

/// Whether to cut k so that more blocks work, and roughly how long a launch then takes. The constants are an H200's:
/// memory gives 4000 bytes a nanosecond, and a tile's start and end cost two steps.
template <class Tiles, class T>
MatmulPlan plan_matmul(const Queue& q, const OperandPlanes<T>& a, const OperandPlanes<T>& b, const AnyLayout& c) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  const Index rows = round_up(ceil_div(c.extent(-2), Tiles::rows), Tiles::shares);
  Batches<3> launches = matmul_batches(a.first.layout(), b.first.layout(), c);
  const Index tiles = launches.take_innermost().first * rows * ceil_div(c.extent(-1), Tiles::cols);
  const Index steps = ceil_div(a.first.extent(-1) * Index{sizeof(T)}, 128);
  const Index terms = a.stride > 0 ? split_terms : 1;
  const Index units = q.device().compute_units;
  const double reading = real((a.first.size() + b.first.size()) * Index{sizeof(T)} / launches.count()) / 4000;
  // Rows of a tile that straddle cache lines make L2 the limit.
  const bool straddles = !a.starts_on_cache_lines() || !b.starts_on_cache_lines();
  const Index step = max(Tiles::nanoseconds, straddles ? (Tiles::rows + Tiles::cols / Tiles::shares) * 19 / 8 : 0);
  const auto with = [&](Index parts) {
    const double busy = real(ceil_div(tiles * parts, units) * (ceil_div(steps, parts) * terms + 2) * step);
    const double summing = parts > 1 ? 2500 + real(parts * c.size() / launches.count()) / 320 : 0;
    return MatmulPlan{parts, max(busy, reading) + summing + busy / 100};  // the last breaks ties
  };
  const MatmulPlan whole = with(1);
  const MatmulPlan cut = with(Tiles::shares > 1 ? 1 : clamp(units / tiles, 1, steps));
  return cut.nanoseconds < whole.nanoseconds ? cut : whole;
}

/// Runs the tiling with the quickest plan.
template <bool ARows, bool BRows, class... Tilings, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void launch_quickest(Queue& q, const OperandPlanes<T>& a, const OperandPlanes<T>& b,
                                    const AnyTensor<Out>& c, const Epilogue& epilogue, bool mirrored = false) {
  const MatmulPlan plans[] = {plan_matmul<Tilings>(q, a, b, c.layout())...};
  const MatmulPlan* best = plans;
  for (const MatmulPlan& plan : plans) best = plan.nanoseconds < best->nanoseconds ? &plan : best;
  const MatmulPlan* next = plans;
  ((next++ == best ? launch_warpgroup_matmul<Tilings, ARows, BRows>(q, a, b, c, epilogue, best->parts, mirrored)
                   : void()),
   ...);
}

template <bool Folds, bool ARows, bool BRows, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void matmul_planes(Queue& q, const OperandPlanes<T>& a, const OperandPlanes<T>& b,
                                  const AnyTensor<Out>& c, const Epilogue& epilogue) {
  // Tensor cores take 64 rows at once, and TMA is slow to make up rows of zeros. So a few rows become columns.
  if constexpr (sizeof(Out) > 1) {
    if (c.extent(-2) <= ThinTiles<Folds>::cols) {
      return launch_quickest<!BRows, !ARows, ThinTiles<Folds>>(q, b.mirrored(), a.mirrored(), mirror_of(c), epilogue,
                                                               true);
    }
  }
  if constexpr (Folds) {
    launch_quickest<ARows, BRows, PairedFoldingTiles, FoldingTiles>(q, a, b, c, epilogue);
  } else {
    launch_quickest<ARows, BRows, WideTiles, MediumTiles, NarrowTiles, ShortTiles>(q, a, b, c, epilogue);
  }
}

/// A float's three planes. An infinity or a NaN lies in the last, which meets only the other operand's first: there it
/// finds the right sign, and no zero that the other operand is not.
struct SplitInThree {
  TEGEL_FN Array<bf16, 3> operator()(float x) const {
    if (!isfinite(x)) return {{bf16(x < 0 ? -1 : 1), bf16(0), bf16(x)}};
    const bf16 high = abs(x) < 0x1.fep127F ? bf16(x) : bf16::from_bits(bit_cast<std::uint32_t>(x) >> 16);
    const float rest = (x - high) / plane_weight(1);
    const bf16 middle = rest;
    return {{high, middle, bf16((rest - middle) * (plane_weight(1) / plane_weight(2)))}};
  }
};

/// For operands with elements, where `has_mma_async`. Floats are split.
template <bool ARows, bool BRows, class T, class Out, class Epilogue>
TEGEL_LAUNCHES void matmul_by_warpgroups(Queue& q, const AnyTensor<const T>& a, const AnyTensor<const T>& b,
                                         const AnyTensor<Out>& c, const Epilogue& epilogue) {
  if constexpr (std::is_same_v<T, float>) {
    const auto split = [&](const AnyTensor<const T>& given, bool by_rows) {
      return repack<bf16>(q, given, by_rows, SplitInThree{});
    };
    const Repacked<bf16> left = split(a, ARows);
    const Repacked<bf16> right = split(b, BRows);
    matmul_planes<true, ARows, BRows>(q, OperandPlanes<bf16>{left.first, left.plane_size},
                                      OperandPlanes<bf16>{right.first, right.plane_size}, c, epilogue);
  } else {
    const AlignedOperand<T> left(q, a, ARows, true);
    const AlignedOperand<T> right(q, b, BRows, true);
    matmul_planes<Fp8<T>, ARows, BRows>(q, OperandPlanes<T>{left.tensor}, OperandPlanes<T>{right.tensor}, c, epilogue);
  }
}

}  // namespace TEGEL_NAMESPACE::detail
