#pragma once

#include "tegel/stream/reduce/cpu_kernel.hpp"
#include "tegel/stream/reduce/gpu_kernels.hpp"

// Which kernel takes a pass of a reduction, and in what parts.
namespace TEGEL_NAMESPACE::detail::streams {

/// The longest lines that are quicker with `OwnLines`.
template <class In, class M, class Out>
Index longest_own(const Lines& lines) {
  if (lines.inner == 1 || lines.inner % ReduceColumnsOnGpu<In, M, Out, ColumnAccess::runs>::width == 0) return 0;
  // A narrow slab would be a whole block's work, and too little.
  return longest_own_line<In> * (lines.inner <= 1024 ? 2 : 1);
}

/// Runs one pass. Returns the parts' totals and sets `lines.length` to their number, unless it wrote the output.
template <class In, class M, class Out>
TEGEL_LAUNCHES Buffer<typename M::value_type> reduce_once(Queue& q, const In& in, const M& monoid, const Leaf<Out>& out,
                                                          Lines& lines) {
  ReducePass<In, M, Out> pass{in, monoid, out, lines};
  Buffer<typename M::value_type> partials;
  const Index units = q.device().compute_units;
  const Index count = lines.outer * lines.inner;
  // A part is never so long that a running total of floats would lose much.
  constexpr Index longest_chain = 2048;
  const auto allocate = [&] {
    lines.length = pass.is_clustered ? 1 : pass.parts;
    if (lines.length > 1) partials = q.scratch<typename M::value_type>(Trusted{}, count * lines.length);
    pass.partials = partials.data();
  };
  // A cluster spares a small tensor the second launch.
  const Index cluster = min(q.max_cluster_blocks(), most_joined);
  [[maybe_unused]] const bool is_packed = in.is_packed() && out.is_packed();
  by_device(q, [&](auto gpu) {
    if constexpr (!decltype(gpu)::value) {
      const Index width = min(lines.inner, chunk);
      const Index wanted = ceil_div(lines.length, width == 1 ? 4 * task : min(4 * task / width, longest_chain));
      pass.cut(lines.length, wanted, width == 1 && wanted > 1 ? chunk : 1);
      allocate();
      const ReduceOnCpu<In, M, Out> kernel{pass, ceil_div(task, pass.part * width)};
      launch_tasks(q, ceil_div(kernel.pieces(), kernel.group), kernel);
    } else if (const ReduceBundlesOnGpu<In, M, Out> bundles(pass, units); is_packed && bundles.each > 0) {
      allocate();
      launch_blocks(q, ceil_div(count, bundles.each), bundles);
    } else if (const typename ReduceSlabsOnGpu<In, M, Out>::Cut slabs(lines, units);
               is_packed && lines.inner > 1 && slabs.suit(256, units)) {
      allocate();
      launch_blocks(q, slabs.blocks(), ReduceSlabsOnGpu<In, M, Out>{pass, slabs});
    } else if (is_packed && suits_own_lines(lines, longest_own<In, M, Out>(lines), units)) {
      using Own = OwnLines<typename M::value_type>;
      allocate();
      launch_blocks(q, ceil_div(count, Own::threads * Own::count),
                    ReduceShortOnGpu<In, M, Out>{pass, Divisor(lines.inner)});
    } else if (lines.inner > 1) {
      const auto in_columns = [&]<ColumnAccess How>() {
        using Kernel = ReduceColumnsOnGpu<In, M, Out, How>;
        const ColumnCut cut =
            cut_columns(lines, units, Kernel::width, Kernel::ThreadShare::runs, max_elements / column_threads, cluster);
        pass.part = cut.part;
        pass.parts = cut.grid.blocks.y;
        pass.is_clustered = cut.grid.cluster.y > 1;
        allocate();
        launch_on<(How == ColumnAccess::pairs ? 4 : 0)>(q, cut.grid, Kernel{pass});
      };
      if (in.is_packed() && lines.inner % ReduceColumnsOnGpu<In, M, Out, ColumnAccess::runs>::width == 0)
        return in_columns.template operator()<ColumnAccess::runs>();
      if constexpr (sizeof(typename In::value_type) <= 2 && sizeof(typename M::value_type) <= 4 && In::width > 2) {
        if (in.is_packed()) return in_columns.template operator()<ColumnAccess::pairs>();
      }
      in_columns.template operator()<ColumnAccess::elements>();
    } else {
      by_packing(in.is_packed(), [&](auto packed) {
        using Kernel = ReduceRowsOnGpu<In, M, Out, decltype(packed)::value>;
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
        const bool joins =
            cluster > 1 && team_bits == ctz(Kernel::threads) && steps <= 4 * cluster && 2 * count <= units;
        // Parts even out the last wave, which gains less than a second launch costs where lines are many and short.
        const Index evening = count >= 3 * units && steps <= 16 ? 1 : min(units * 120 / count, length / (2 * step));
        pass.cut(length, joins ? cluster : max(evening, length / step / longest_chain), step);
        pass.is_clustered = joins && pass.parts > 1;
        allocate();
        const Grid grid{.blocks = ceil_div(count * pass.parts << team_bits, Kernel::threads),
                        .threads = Kernel::threads,
                        .cluster = pass.is_clustered ? static_cast<int>(pass.parts) : 1};
        launch_on(q, grid, Kernel{pass, team_bits});
      });
    }
  });
  return partials;
}

}  // namespace TEGEL_NAMESPACE::detail::streams
