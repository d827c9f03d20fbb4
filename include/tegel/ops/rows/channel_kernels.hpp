#pragma once

#include "tegel/kernel/block_collectives.hpp"
#include "tegel/ops/rows/rules.hpp"

// Batch norm. The kernels of layer norm summarise each channel's lines; these two do the rest.
namespace TEGEL_NAMESPACE::ops::detail {

/// y = (x * factor - centre) * scale + shift.
template <class W>
struct alignas(4 * sizeof(W)) ChannelMap {
  W factor, centre, scale, shift;
};

/// Each has a number for each channel, or is null.
struct ChannelValues {
  Untyped<1> weight, bias, mean, variance;
};

inline constexpr KernelTemplate map_channels{"MapChannels", 1, 0, "tegel/ops/rows/channel_kernels.hpp"};

/// A block has a channel, and joins the totals of its lines, which follow each other. With none, the mean and the
/// variance are given.
template <class W>
struct MapChannels {
  static constexpr KernelId id = map_channels(dtype_of<W>);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Block<64> blk, const Lines& work, Index lines, const ChannelValues& given,
                           void* maps) const {
    const NormRule<W, W> rule(work);
    const auto at = [&](const Untyped<1>& all) -> W& { return all.as<Tensor<W, Strided<dyn>>>()(blk.index.x); };
    const Untyped<1> totals{work.summaries.data, {lines}, {work.summaries.strides[0]}};
    const auto mine = totals.as<Tensor<const Summary<W>, Strided<dyn>>>(
        lines > 0 ? (blk.index.x * lines + 1) * totals.strides[0] - 1 : 0);
    const Summary<W> found = block_reduce(blk, mine, Summary<W>{0, 0, 0, 1}, rule);
    once(blk, [&] {
      const Summary<W> total = lines > 0 ? found : Summary<W>{at(given.mean), at(given.variance), 1, 1};
      if (lines > 0 && given.mean.data != nullptr) at(given.mean) = total.centre / total.factor;
      if (lines > 0 && given.variance.data != nullptr)
        at(given.variance) = total.spread / total.count / total.factor / total.factor;
      const W weight = given.weight.data != nullptr ? at(given.weight) : 1;
      static_cast<ChannelMap<W>*>(maps)[blk.index.x] = {total.factor, total.centre, rule.scale(total) * weight,
                                                        given.bias.data != nullptr ? at(given.bias) : 0};
    });
  }
};

inline constexpr KernelTemplate apply_channel_maps{"ApplyChannelMaps", 1, 1, "tegel/ops/rows/channel_kernels.hpp"};

/// For row-major tensors of (outer, channel, inner). x counts the runs of one outer index, which y is.
template <class T, int Run>
struct ApplyChannelMaps {
  static constexpr KernelId id = apply_channel_maps(dtype_of<T>, Run);
  static constexpr LaunchOptions options{};
  using W = Computed<T>;

  TEGEL_FN void operator()(Thread t, const void* in, void* out, Index pitch, const Divisor& runs,
                           const void* maps) const {
    const ChannelMap<W> map = static_cast<const ChannelMap<W>*>(maps)[runs.quotient(t.global.x)];
    const Index first = t.global.y * pitch + t.global.x * Run;
    Array<T, Run> values = load_run<T, Run>(static_cast<const T*>(in) + first);
    unroll<Run>([&](auto e) {
      values[e] = static_cast<T>((static_cast<W>(values[e]) * map.factor - map.centre) * map.scale + map.shift);
    });
    store_run(static_cast<T*>(out) + first, values);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
