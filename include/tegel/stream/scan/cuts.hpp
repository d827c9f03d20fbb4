#pragma once

#include "tegel/stream/scan/line_kernels.hpp"

// Which of a GPU's kernels takes the lines of a scan, and in what parts.
namespace TEGEL_NAMESPACE::detail::streams {

template <class Kernel>
TEGEL_LAUNCHES void launch_passes(Queue& q, const Grid& grid, Kernel kernel) {
  Buffer<typename Kernel::A> totals;
  if (grid.blocks.y > 1) {
    totals =
        q.scratch<typename Kernel::A>(Trusted{}, kernel.pass.lines.outer * grid.blocks.y * kernel.pass.lines.inner);
    kernel.pass.totals = totals.data();
    kernel.pass.only_sums = true;
    launch_on(q, grid, kernel);
    kernel.pass.only_sums = false;
  }
  launch_on(q, grid, kernel);
}

template <class In, class M, class Out>
TEGEL_LAUNCHES void scan_rows_on_gpu(Queue& q, ScanPass<In, M, Out> pass) {
  using Kernel = ScanRowsOnGpu<In, M, Out>;
  using ThreadShare = typename Kernel::ThreadShare;
  const Index count = pass.lines.outer;
  const Index units = q.device().compute_units;
  // Lines start on the boundary of a run.
  const Index length =
      pass.lines.length + (count > 1 && pass.lines.length % ThreadShare::width != 0 ? ThreadShare::width - 1 : 0);
  const Index shares = ceil_div(length, ThreadShare::count);
  int team = 1;
  // Where lines are many, a second step costs less than idle threads.
  while (team < warp_size && (count * team < units * 2048 ? team < shares : 3 * team < 2 * shares)) team *= 2;
  if (shares > (count >= units * 32 ? 4096 : 96)) team = Kernel::threads;
  const Index steps = ceil_div(shares, team);
  const Index wanted = max(steps > 3 && count < 2 * units ? units * 6 / count : 1, steps / longest_chain);
  const Index each = ceil_div(steps, team == Kernel::threads ? min(wanted, team) : 1);
  pass.part = each * team * ThreadShare::count;
  launch_passes(q,
                Grid{{ceil_div(count, Kernel::threads / team), ceil_div(steps, each)}, {team, Kernel::threads / team}},
                Kernel{pass});
}

/// Returns false unless lines are so short that bundles of them keep the device busy.
template <class In, class M, class Out>
TEGEL_LAUNCHES bool scan_bundles_on_gpu(Queue& q, ScanPass<In, M, Out> pass) {
  using Kernel = ScanBundlesOnGpu<In, M, Out>;
  const Index length = pass.lines.length, size = pass.lines.outer * length;
  Index fewest = length;
  while (fewest % Kernel::width != 0) fewest *= 2;
  // What each warp would have if all ran at once.
  const Index share = size / (Index{q.device().compute_units} * 64);
  if (fewest > clamp(6 * share, 768, 8192) || (fewest == length && length > 768)) return false;
  pass.part = max(clamp(5 * share / 2, 256, 2048) / fewest, 1) * fewest;
  unsigned heads = 0;
  for (Index k = 0; k < Kernel::width; k += length) heads |= 1U << k;
  launch_blocks(q, ceil_div(size, pass.part * (Kernel::threads / warp_size)), Kernel{pass, Divisor(length), heads});
  return true;
}

template <ColumnAccess How, class In, class M, class Out>
TEGEL_LAUNCHES void scan_columns_on_gpu(Queue& q, ScanPass<In, M, Out> pass) {
  using Kernel = ScanColumnsOnGpu<In, M, Out, How>;
  const ColumnCut cut = cut_columns(pass.lines, q.device().compute_units, Kernel::width, Kernel::ThreadShare::runs, 8);
  pass.part = cut.part;
  launch_passes(q, cut.grid, Kernel{pass});
}

/// Lines of packed operands that lie side by side, on a GPU.
template <class In, class M, class Out>
TEGEL_LAUNCHES void scan_across(Queue& q, const ScanPass<In, M, Out>& pass) {
  const Lines& lines = pass.lines;
  const Index units = q.device().compute_units, row_bytes = lines.inner * Index{sizeof(typename Out::value_type)};
  if (const typename ScanSlabsOnGpu<In, M, Out>::Cut slabs(lines, units); slabs.suit(256, units))
    return launch_blocks(q, slabs.blocks(), ScanSlabsOnGpu<In, M, Out>{pass, slabs});
  constexpr int run = ScanColumnsOnGpu<In, M, Out, ColumnAccess::runs>::width;
  const bool has_runs = lines.inner % run == 0;
  if (launch_on_own_lines<ScanShortOnGpu, run>(q, pass, has_runs ? 8 : 128, 64)) return;
  if (has_runs && row_bytes >= 32) return scan_columns_on_gpu<ColumnAccess::runs>(q, pass);
  if (row_bytes < 32) return scan_columns_on_gpu<ColumnAccess::narrow>(q, pass);
  scan_columns_on_gpu<ColumnAccess::elements>(q, pass);
}

}  // namespace TEGEL_NAMESPACE::detail::streams
