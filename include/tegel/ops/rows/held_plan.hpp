#pragma once

#include "tegel/ops/rows/lines.hpp"

// Which lines stay in registers, and how many threads share each.
namespace TEGEL_NAMESPACE::ops::detail {

/// Whether a kernel is compiled to fit the lines. For a small tensor that would never repay its compile.
inline bool fits_lines(const Plan& plan, const Lines& work) {
  return plan.machine.compiles_on_demand &&
         work.starts.count() * work.length >= Index{plan.machine.compute_units} * 1024;
}

/// A block has so many `lines`, each with a team of `lanes` that takes it by runs of `run`.
inline void launch_held(Plan& plan, const LineTypes& types, const Lines& work, Holding how, int run, int lanes,
                        int lines) {
  const Index each = ceil_div(work.length / run, lanes);
  const int form = NormForm::known + NormForm::centred * int{work.centred} +
                   NormForm::weight * int{work.weight != nullptr} + NormForm::bias * int{work.bias != nullptr};
  const auto kernel = [&](auto... more) {
    return held_lines(types.in, types.out, types.weight, types.kind, how, run, more...);
  };
  const bool across = how == Holding::across, staged = how == Holding::staged;
  // Long lines, and the few bytes that a thread has of a short one, leave the memory idle.
  const int bytes = bytes_of(types.in);
  const Index line_bytes = work.length * bytes, units = plan.machine.compute_units;
  const double own_bytes = static_cast<double>(line_bytes) / lanes;
  const Index fewest_lines = units * (own_bytes < 16 ? 10 : 28) * lines;
  int turns = 1;
  while (staged && lanes <= warp_size && turns < 4 && turns * own_bytes <= 64 &&
         work.starts.count() >= turns * fewest_lines)
    turns *= 2;
  const bool looks_ahead = staged ? turns == 1 && own_bytes <= 48 : lanes > 128;
  const Index ahead = looks_ahead ? units * 65536 / line_bytes : 0;
  plan.launch(fits_lines(plan, work)
                  ? kernel(round_up(each, held_step(each)), lanes, types.kind == LineKind::norm ? form : 0)
                  : kernel(general_runs(how, run, bytes), 0, 0),
              Grid{ceil_div(work.starts.count(), lines * turns), {across ? lines : lanes, across ? lanes : lines}},
              Batches<2>(work.starts).take_innermost().second, static_cast<int>(ahead), turns, work,
              Coord<1>(staged ? turns * lines * work.length + 16 : 0));
}

/// For lines that follow one another. Returns false where they are so few that loads of single elements start sooner,
/// so long that those of their weights would take longer, or a short run each.
inline bool add_staged_held_lines(Plan& plan, const LineTypes& types, const Lines& work, int run) {
  const Index count = work.starts.count(), size = count * work.length;
  const Index device_threads = Index{plan.machine.compute_units} * 1024;
  constexpr int widest = held_threads(Holding::staged);
  int lanes = power_of_two_for(ceil_div(work.length, held_elements(bytes_of(types.in))), 1, 2 * widest);
  if (work.length <= 2 || work.length == 4 || lanes > widest || size <= 2 * device_threads ||
      (work.weight != nullptr && lanes > warp_size && size > 64 * device_threads))
    return false;
  while (4 * count * lanes <= device_threads && 16 * Index{lanes} <= work.length && lanes < widest) lanes *= 2;
  // Registers then hold the weights and biases for all of a team's turns.
  if (work.bias != nullptr && bytes_of(types.weight) >= 4 && lanes < warp_size && work.length > 16 * Index{lanes})
    lanes *= 2;
  launch_held(plan, types, work, Holding::staged, run, lanes,
              lanes > warp_size ? 1 : (work.length < 8 ? 256 : 128) / lanes);
  return true;
}

/// Returns false unless the lines have no gaps, one pitch, and are short or few.
inline bool add_held_lines(Plan& plan, const LineTypes& types, const Lines& work) {
  Batches<2> outer = work.starts;
  const auto [count, pitches] = outer.take_innermost();
  if (outer.count() > 1 || work.strides != Coord{1, 1}) return false;
  const bool fits = fits_lines(plan, work);
  const int bytes = bytes_of(types.in);
  int run = run_length(bytes, bytes_of(types.out));
  const Index in = place_of(work.in, types.in), out = place_of(work.out, types.out);
  const Index places = in | out | place_of(work.weight, types.weight) | place_of(work.bias, types.weight) | pitches[0] |
                       pitches[1] | work.length;
  const bool has_halves = fits && run > 2 && places % (run / 2) == 0;
  // Straight from registers, a warp would write these in parts of sectors, or leave many of its threads idle.
  const bool is_awkward = places % run == 0
                              ? bytes < 4 && (work.length == 3 * Index{run} || work.length == 5 * Index{run})
                              : !has_halves || work.length < 9 * Index{run};
  if (is_awkward && fits && types.in == types.out && (in - out) % run == 0 &&
      pitches == Coord{work.length, work.length} && add_staged_held_lines(plan, types, work, has_halves ? run / 2 : 1))
    return true;
  if (places % run != 0 && work.length <= short_elements) return false;
  if (places % run != 0) run = has_halves ? run / 2 : 1;
  constexpr int widest = held_threads(Holding::along);
  const Index runs = work.length / run;
  const Index device_threads = Index{plan.machine.compute_units} * 1024;
  const int most = fits ? held_elements(bytes) / run : general_runs(Holding::along, run, bytes);
  if (runs > Index{most} * (fits || count * runs <= 8 * device_threads ? widest : 128)) return false;
  if (run == 1 && count * runs > 6 * device_threads) return false;
  // A warp's loads cover whole sectors, and cache lines where that leaves no thread idle. Few lines get more threads.
  const int line = 128 / (run * bytes);
  const int least = max(power_of_two_for(runs / 2, 1, runs % line == 0 ? line : line / 4),
                        run > 1 ? power_of_two_for(runs, 1, 64 / (run * bytes)) : 1);
  int lanes = power_of_two_for(ceil_div(runs, run > 1 ? min(most, 64 / (run * bytes)) : most), least, widest);
  while (2 * count * lanes <= device_threads && lanes < min(runs, widest) && (lanes != warp_size || runs > 256))
    lanes *= 2;
  launch_held(plan, types, work, Holding::along, run, lanes,
              lanes > warp_size ? 1 : (runs <= lanes ? 256 : 128) / lanes);
  return true;
}

/// Returns false unless the lines lie side by side, and a block holds enough of them to fill a sector.
inline bool add_lines_across(Plan& plan, const LineTypes& types, const Lines& work) {
  const auto [width, pitches] = Batches<2>(work.starts).take_innermost();
  if (width == 1 || abs(pitches[0]) >= abs(work.strides[0])) return false;
  if (types.kind == LineKind::norm && !fits_lines(plan, work)) return false;
  // Only CUDA, where kernels are compiled on demand, is sure to have the largest blocks.
  const int threads = held_threads(fits_lines(plan, work) ? Holding::across : Holding::along);
  const Index count = work.starts.count(), units = plan.machine.compute_units;
  const int bytes = bytes_of(types.in), least = power_of_two_for(width, 1, 32 / bytes);
  int lanes = power_of_two_for(ceil_div(work.length, held_elements(bytes)), 1, 2 * threads);
  if (lanes * least > threads) return false;
  while (count * lanes < units * 512 && lanes * least < threads && 8 * Index{lanes} <= work.length) lanes *= 2;
  // A warp has a thread of every team that spans several. Two blocks on a multiprocessor load and store in turns.
  int lines =
      lanes == 1 ? 128 : min(power_of_two_for(width, max(128 / lanes, 1), warp_size), min(threads / lanes, warp_size));
  if (lines * lanes == threads && lines * bytes >= 128) lines /= 2;
  while (lines > least && lines * lanes > 128 && count < lines * units) lines /= 2;
  launch_held(plan, types, work, Holding::across, 1, lanes, lines);
  return true;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
