#pragma once

#include "tegel/stream/core/monoid.hpp"
#include "tegel/stream/core/sources.hpp"
#include "tegel/stream/scan/cuts.hpp"
#include "tegel/stream/scan/kernels.hpp"
#include "tegel/stream/scan/two_passes.hpp"

namespace TEGEL_NAMESPACE {
namespace detail::streams {

/// A line that is so short is still in the cache for a second pass, and two of those are quicker than a look-back.
inline constexpr Index cached_length = 1 << 21;

/// One line, in a single pass.
template <bool Gpu, bool Packed, class In, class M, class Out>
TEGEL_LAUNCHES void scan_by_chain(Queue& q, const In& in, const M& monoid, const Leaf<Out>& out, Index size,
                                  bool exclusive) {
  using Any = std::conditional_t<Gpu, ScanOnGpu<In, M, Out, Packed>, ScanOnCpu<In, M, Out>>;
  const Index tiles = ceil_div(size, Any::size);
  with_chain(q, std::bool_constant<Gpu>{}, monoid, tiles, [&](const auto& chain) {
    if constexpr (Gpu) {
      launch_blocks(
          q, tiles,
          ScanOnGpu<In, M, Out, Packed, std::remove_cvref_t<decltype(chain)>>{in, chain, out, size, exclusive});
    } else {
      launch_tasks(q, tiles, Any{in, chain, out, size, exclusive});
    }
  });
}

/// Only scans `AlongAxis` have several lines.
template <bool AlongAxis, class In, class M, class Out>
TEGEL_LAUNCHES void scan_on_gpu(Queue& q, const In& in, const M& monoid, const Leaf<Out>& out, const Lines& lines,
                                bool exclusive) {
  if (!in.is_packed() || !out.is_packed()) {
    const ScanPass<In, M, Leaf<Out>> pass{in, monoid, out, lines, exclusive};
    if constexpr (AlongAxis) {
      if (lines.inner > 1) return scan_columns_on_gpu<ColumnAccess::elements>(q, pass);
    }
    return scan_rows_on_gpu(q, pass);
  }
  const ScanPass<decltype(in.packed()), M, PackedLeaf<Out>> pass{in.packed(), monoid, out.packed(), lines, exclusive};
  if constexpr (AlongAxis) {
    if (lines.inner > 1) return scan_across(q, pass);
    if (scan_bundles_on_gpu(q, pass)) return;
  }
  if (lines.outer > 1 || lines.length <= cached_length) return scan_rows_on_gpu(q, pass);
  scan_by_chain<true, true>(q, in, monoid, out, lines.length, exclusive);
}

template <class In, class M, class Out>
TEGEL_LAUNCHES void scan_flat(Queue& q, const In& in, const M& monoid, const Leaf<Out>& out, Index size,
                              bool exclusive) {
  by_device(q, [&](auto gpu) {
    if constexpr (decltype(gpu)::value) {
      scan_on_gpu<false>(q, in, monoid, out, {1, size, 1}, exclusive);
    } else {
      scan_by_chain<false, false>(q, in, monoid, out, size, exclusive);
    }
  });
}

template <class In, class M, class Out>
TEGEL_LAUNCHES void scan_lines(Queue& q, const Operands& inputs, const Operands& written, const In& in, const M& monoid,
                               const Leaf<Out>& out, const Along& axes, bool exclusive) {
  static_assert(sizeof(Segment<typename M::value_type>) <= 32, "a scan along an axis accumulates at most 28 bytes");
  const Dims shape = out.layout.shape();
  const unsigned chosen = axes.bits("scan", shape);
  if (axes.axes.size() != 1) refuse("scan: the axes are ", axes.axes, ", but it runs along exactly one");
  if (out.layout.size() == 0) return;
  by_device(q, [&](auto gpu) {
    Route route(shape);
    const Lines lines = order_for_lines(route, written.memory_order(shape), chosen, decltype(gpu)::value ? 2 : 8);
    inputs.follow(route);
    written.follow(route);
    if constexpr (decltype(gpu)::value) {
      scan_on_gpu<true>(q, in, monoid, out, lines, exclusive);
    } else if (lines.inner == 1) {
      auto indices = counter_along(shape, ctz(chosen));
      indices.follow(route);
      scan_by_chain<false, false>(q, mapped(AsSegment<typename M::value_type>{}, in, indices), Segmented<M>{monoid},
                                  out, route.size(), exclusive);
    } else {
      launch_tasks(q, lines.outer * ceil_div(lines.inner, chunk),
                   ScanColumnsOnCpu<In, M, Out>{in, monoid, out, lines, exclusive});
    }
  });
}

inline void find_option(const Along*& found, const Along& option) { found = &option; }
inline void find_option(const Along*& /*found*/, Deterministic /*option*/) {}

template <class T>
concept ScanOption = std::is_same_v<T, Along> || std::is_same_v<T, Deterministic>;

template <class In, class Out, class Op, class... Options>
TEGEL_LAUNCHES void scan_stream(Queue& q, bool exclusive, In in, Leaf<Out> out, const Op& op,
                                const Options&... options) {
  if constexpr (ScanOption<Op>) {
    scan_stream(q, exclusive, in, out, plus{}, op, options...);
  } else {
    constexpr int axes_given = (0 + ... + std::is_same_v<Options, Along>);
    static_assert((ScanOption<Options> && ...) && axes_given <= 1,
                  "after its operator, scan takes one along(axis), and deterministic");
    const auto monoid = monoid_for<typename In::value_type, Out>(op);
    const Operands inputs(q, "scan", "input", in);
    const Operands written(q, "scan", "output", out);
    if (inputs.shape() != out.layout.shape()) {
      refuse("scan: the output has shape ", out.layout.shape(), ", but needs the input's, ", inputs.shape());
    }
    written.demand_writable(inputs, true);
    if constexpr (axes_given == 1) {
      const Along* axes = nullptr;
      (find_option(axes, options), ...);
      scan_lines(q, inputs, written, in, monoid, out, *axes, exclusive);
    } else if (const Route route(out.layout.shape()); route.size() > 0) {
      inputs.follow(route);
      written.follow(route);
      scan_flat(q, in, monoid, out, route.size(), exclusive);
    }
  }
}

}  // namespace detail::streams

namespace streams {

/// Each element of `out` is the input's elements up to and with it, combined in row-major order. `op` is as for
/// `reduce`. After it come `along(axis)`, for each line on its own, and `deterministic`, which promises the
/// same bits on every run on one device. `out` may be the input.
template <class In, class Out, class Op = plus, class... Options>
TEGEL_LAUNCHES void scan(Queue& q, const In& in, const Out& out, const Op& op = {}, const Options&... options) {
  detail::streams::scan_stream(q, false, detail::streams::node_of(in), detail::streams::output_leaf(out), op,
                               options...);
}

/// The same without each element itself, so the first is the identity.
template <class In, class Out, class Op = plus, class... Options>
TEGEL_LAUNCHES void exclusive_scan(Queue& q, const In& in, const Out& out, const Op& op = {},
                                   const Options&... options) {
  detail::streams::scan_stream(q, true, detail::streams::node_of(in), detail::streams::output_leaf(out), op,
                               options...);
}

}  // namespace streams
}  // namespace TEGEL_NAMESPACE
