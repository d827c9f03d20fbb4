#pragma once

#include "tegel/stream/reduce/cpu_kernel.hpp"
#include "tegel/stream/reduce/gpu_kernels.hpp"

// Which kernel takes a pass of a reduction, and in what parts.
namespace TEGEL_NAMESPACE::detail::streams {

/// The totals that a pass leaves for the next, so many for each line. There are none if it wrote the output.
template <class A>
struct Partials {
  Buffer<A> totals;
  Index each = 1;
};

template <class Pass>
TEGEL_LAUNCHES Partials<typename Pass::A> partials_for(Queue& q, Pass& pass) {
  if (pass.is_clustered || pass.parts == 1) return {};
  auto totals = q.scratch<typename Pass::A>(Trusted{}, pass.lines.outer * pass.lines.inner * pass.parts);
  pass.partials = totals.data();
  return {std::move(totals), pass.parts};
}

template <class In, class M, class Out>
TEGEL_LAUNCHES Partials<typename M::value_type> reduce_on_cpu(Queue& q, ReducePass<In, M, Out> pass) {
  const Index length = pass.lines.length, width = min(pass.lines.inner, chunk);
  const Index wanted = ceil_div(length, width == 1 ? 4 * task : min(4 * task / width, longest_chain));
  pass.cut(length, wanted, width == 1 && wanted > 1 ? chunk : 1);
  auto partials = partials_for(q, pass);
  const ReduceOnCpu<In, M, Out> kernel{pass, ceil_div(task, pass.part * width)};
  launch_tasks(q, ceil_div(kernel.pieces(), kernel.group), kernel);
  return partials;
}

/// For packed operands. Returns false unless lines are so short and so many that a thread ends each.
template <class In, class M, class Out>
TEGEL_LAUNCHES bool reduce_short_on_gpu(Queue& q, const ReducePass<In, M, Out>& pass) {
  const Lines& lines = pass.lines;
  const Index units = q.device().compute_units;
  const ReduceBundlesOnGpu<In, M, Out> bundles(pass, units);
  const typename ReduceSlabsOnGpu<In, M, Out>::Cut slabs(lines, units);
  const bool has_slabs = slabs.suit(256, units);
  // A warp's own lines must share their sectors, and small elements take long to stage.
  constexpr bool is_small = sizeof(typename In::value_type) < 4;
  const Index longest = lines.inner == 1 ? (lines.length % 2 == 0 ? 0 : 7)
                                         : (has_slabs && !(is_small && lines.inner >= 8) ? (is_small ? 19 : 8) : 128);
  constexpr int run = ReduceColumnsOnGpu<In, M, Out, true>::width;
  if (launch_on_own_lines<ReduceShortOnGpu, run>(q, pass, longest, min(longest, 64))) return true;
  if (bundles.each > 0) launch_blocks(q, ceil_div(lines.outer, bundles.each), bundles);
  if (has_slabs) launch_blocks(q, slabs.blocks(), ReduceSlabsOnGpu<In, M, Out>{pass, slabs});
  return bundles.each > 0 || has_slabs;
}

/// Up to a `cluster` of blocks spare a small tensor the second launch.
template <bool HasRuns, class In, class M, class Out>
TEGEL_LAUNCHES Partials<typename M::value_type> reduce_columns_on_gpu(Queue& q, ReducePass<In, M, Out> pass,
                                                                      Index cluster) {
  using Kernel = ReduceColumnsOnGpu<In, M, Out, HasRuns>;
  const ColumnCut cut = cut_columns(pass.lines, q.device().compute_units, Kernel::width, Kernel::ThreadShare::runs,
                                    max_elements / column_threads, cluster);
  pass.part = cut.part;
  pass.parts = cut.grid.blocks.y;
  pass.is_clustered = cut.grid.cluster.y > 1;
  auto partials = partials_for(q, pass);
  launch_on(q, cut.grid, Kernel{pass});
  return partials;
}

template <class In, class M, class Out>
TEGEL_LAUNCHES Partials<typename M::value_type> reduce_on_gpu(Queue& q, ReducePass<In, M, Out> pass) {
  const Lines& lines = pass.lines;
  const Index units = q.device().compute_units, count = lines.outer;
  const Index cluster = min(q.max_cluster_blocks(), most_joined);
  if constexpr (Out::is_always_packed) {
    if (lines.inner > 1 && lines.inner % ReduceColumnsOnGpu<In, M, Out, true>::width == 0)
      return reduce_columns_on_gpu<true>(q, pass, cluster);
  }
  if (lines.inner > 1) return reduce_columns_on_gpu<false>(q, pass, cluster);
  using Kernel = ReduceRowsOnGpu<In, M, Out>;
  using ThreadShare = typename Kernel::ThreadShare;
  // Lines start on the boundary of a run.
  const Index length =
      lines.length + (count > 1 && lines.length % ThreadShare::width != 0 ? ThreadShare::width - 1 : 0);
  // Where lines are many, a thread takes several shares, over which its fixed costs spread. One wave is enough.
  int team_bits = 0;
  while ((1 << team_bits) < Kernel::threads && (ThreadShare::count << team_bits) < length &&
         (team_bits < 3 || (count << team_bits) <= units * 512))
    ++team_bits;
  const Index step = ThreadShare::count << team_bits;
  const Index steps = ceil_div(length, step);
  const bool joins = cluster > 1 && team_bits == ctz(Kernel::threads) && steps <= 4 * cluster && 2 * count <= units;
  // Parts even out the last wave, which gains less than a second launch costs where lines are many and short.
  const Index evening = count >= 3 * units && steps <= 16 ? 1 : min(units * 120 / count, length / (2 * step));
  pass.cut(length, joins ? cluster : max(evening, length / step / longest_chain), step);
  pass.is_clustered = joins && pass.parts > 1;
  auto partials = partials_for(q, pass);
  const Grid grid{.blocks = ceil_div(count * pass.parts << team_bits, Kernel::threads),
                  .threads = Kernel::threads,
                  .cluster = pass.is_clustered ? static_cast<int>(pass.parts) : 1};
  launch_on(q, grid, Kernel{pass, team_bits});
  return partials;
}

/// Runs one pass. Only the `First` may have many short lines.
template <bool First, class In, class M, class Out>
TEGEL_LAUNCHES Partials<typename M::value_type> reduce_once(Queue& q, const In& in, const M& monoid,
                                                            const Leaf<Out>& out, const Lines& lines) {
  Partials<typename M::value_type> partials;
  const auto on_gpu = [&]<class From, class To>(auto packed, const From& from, const To& to) {
    const ReducePass<From, M, To> pass{from, monoid, to, lines};
    if constexpr (First && decltype(packed)::value) {
      if (reduce_short_on_gpu(q, pass)) return;
    }
    partials = reduce_on_gpu(q, pass);
  };
  by_device(q, [&](auto gpu) {
    if constexpr (decltype(gpu)::value) {
      by_packing(on_gpu, in, out);
    } else {
      partials = reduce_on_cpu(q, ReducePass<In, M, Leaf<Out>>{in, monoid, out, lines});
    }
  });
  return partials;
}

}  // namespace TEGEL_NAMESPACE::detail::streams
