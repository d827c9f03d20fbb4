#pragma once

#include "tegel/kernel/block_collectives.hpp"
#include "tegel/ops/axes.hpp"
#include "tegel/ops/line_direct.hpp"
#include "tegel/ops/line_staged.hpp"
#include "tegel/tensor/slice.hpp"

// How softmax and the norms cut their lines up for a device.
namespace TEGEL_NAMESPACE::detail {

/// Refuses an input and an output that differ in shape, or that overlap without being the same.
template <class T, class Out>
void demand_alike(const char* op, const AnyTensor<T>& in, const AnyTensor<Out>& out) {
  if (in.shape() != out.shape())
    refuse(op, ": the output has shape ", out.shape(), ", but needs the input's, ", in.shape());
  if (!is_in_place(in, out)) demand_apart(op, out, "the input", in);
}

template <class Rule>
struct MergePieces {
  using Piece = Summary<typename Rule::Number>;
  Rule rule;

  TEGEL_FN void operator()(Block<64> blk, Matrix<Piece> summaries) const {
    const auto row = slice(summaries, blk.index.x);
    const Index pieces = row.size() - 1;
    const Piece first = row(0);
    const Piece total = block_reduce(blk, slice(row, Range(Index{1}, pieces)), first, rule);
    once(blk, [&] { row(pieces) = total; });
  }
};

/// Calls run() for each pass: one if the lines stay `whole`, and otherwise two, with the pieces merged between them.
template <class Rule, class T, class Out, class Run>
TEGEL_LAUNCHES void in_passes(Queue& q, Lines<Rule, T, Out>& work, Index pieces, bool whole, Run run) {
  if (whole) return run();
  const auto summaries = q.allocate<Summary<typename Rule::Number>>(work.starts.count(), pieces + 1);
  work.summaries = summaries;
  work.pass = LinePass::summarize;
  run();
  launch(q, Grid{.blocks = work.starts.count()}, MergePieces<Rule>{work.rule}, summaries);
  work.pass = LinePass::apply;
  run();
}

template <class Rule, class T, class Out>
TEGEL_LAUNCHES void run_direct_lines(Queue& q, Lines<Rule, T, Out> work) {
  Batches<2> outer = work.starts;
  const std::pair<Index, Coord<2>> inner = outer.take_innermost();
  const bool across = work.strides != Coord{1, 1} || work.length <= 15;
  const Index wanted = 4 * Index{q.device().compute_units};
  Index group = across ? DirectLines::widest : tegel::clamp(16384 / work.length, 1, DirectLines::widest);
  while (group > 64 && outer.count() * ceil_div(inner.first, group) < wanted) group /= 2;
  const Index groups = outer.count() * ceil_div(inner.first, group);
  // The longest piece bounds the rounding in a chain of sums; the shortest is still worth waking a worker for.
  const Index longest = across ? 4096 : 1 << 18;
  const Index shortest = across ? 1024 : 1 << 14;
  work.piece_length =
      static_cast<int>(tegel::clamp(ceil_div(work.length, ceil_div(wanted, groups)), shortest, longest));
  const Index pieces = ceil_div(work.length, work.piece_length);
  const DirectLines kernel{inner.first, inner.second, static_cast<int>(group), across};
  using W = typename Rule::Number;
  const bool keeps_terms = Rule::scales_terms && !std::is_same_v<Out, W> && !across &&
                           work.length * Index{sizeof(W)} <= q.device().limits.shared_bytes;
  in_passes(q, work, pieces, pieces == 1, [&] {
    launch<LaunchOptions{.target = Target::cpu}>(q, Grid{.blocks = {groups, pieces}}, kernel, work,
                                                 Shared<W, dyn>(keeps_terms ? work.length : 0));
  });
}

/// Chooses how threads take lines, and returns the places that a line may span once it is cut at boundaries.
template <class Rule, class T, class Out>
Index choose_teams(const Lines<Rule, T, Out>& work, Teams& teams) {
  constexpr int run = TeamMember<Rule, T, Out>::run;
  Batches<2> outer = work.starts;
  const std::pair<Index, Coord<2>> inner = outer.take_innermost();
  teams.across = inner.first > 1 && stride_length(inner.second[0]) < stride_length(work.strides[0]);
  const auto in = static_cast<Index>(reinterpret_cast<std::uintptr_t>(work.in) / sizeof(T));
  const auto out = static_cast<Index>(reinterpret_cast<std::uintptr_t>(work.out) / sizeof(Out));
  Index differences = in - out;
  Index offsets = out;
  for (outer = work.starts; outer.count() > 1;) {
    const Coord<2> steps = outer.take_innermost().second;
    differences |= steps[0] - steps[1];
    offsets |= steps[1];
  }
  teams.has_runs = !teams.across && work.strides == Coord{1, 1} && differences % run == 0 && work.length >= run;
  // A warp's stores to a long line then fill whole cache lines.
  if (teams.has_runs) teams.boundary = work.length >= 2048 ? 128 / sizeof(Out) : run;
  return work.length + (offsets % teams.boundary == 0 ? 0 : teams.boundary - 1);
}

template <class Rule, class T, class Out>
TEGEL_LAUNCHES void run_staged_lines(Queue& q, Lines<Rule, T, Out> work) {
  using W = typename Rule::Number;
  constexpr int run = TeamMember<Rule, T, Out>::run;
  constexpr int most_threads = 512;
  const Device& device = q.device();
  const Index count = work.starts.count();
  Teams teams;
  const Index places = choose_teams(work, teams);
  int lines = teams.across ? power_of_two_for(count, 1, warp_size) : 1;

  // Several blocks share a multiprocessor, so that some load while others compute. With few lines, pieces shrink until
  // every multiprocessor has some.
  const Index bytes = places * lines * Index{sizeof(T)};
  const Index usual = device.limits.shared_bytes / 4 - 1024;
  const Index most = device.limits.shared_bytes - 16384;
  const Index groups = ceil_div(count, lines);
  const int cluster = q.max_cluster_blocks();
  Index pieces = ceil_div(bytes, tegel::clamp(bytes * groups / (2 * Index{device.compute_units}), Index{8192}, usual));
  const bool whole = bytes / cluster <= (groups * cluster >= device.compute_units ? most : usual);
  if (whole) pieces = tegel::min(pieces, cluster);
  work.piece_length = static_cast<int>(round_up(ceil_div(places, pieces), teams.boundary));
  pieces = ceil_div(places, work.piece_length);

  // A thread's fixed costs want about a dozen runs to spread over, and twice that in a large block.
  const Index runs = ceil_div(work.piece_length, run);
  int lanes = power_of_two_for(runs / 12, 1, 128);
  lanes = tegel::min(power_of_two_for(runs / 24, lanes, most_threads), most_threads / lines);
  if (teams.across) {
    lanes = tegel::max(lanes, warp_size / lines);
  } else {
    lanes = tegel::max(lanes, power_of_two_for(runs / 2, 1, runs < 128 ? 8 : warp_size));
    if (lanes <= warp_size) lines = power_of_two_for(count, warp_size / lanes, 128 / lanes);
  }
  const int blocks = whole ? static_cast<int>(pieces) : 1;
  const Grid grid{.blocks = {ceil_div(count, lines), pieces},
                  .threads = teams.across ? Counts(lines, lanes) : Counts(lanes, lines),
                  .cluster = {1, blocks}};
  constexpr LaunchOptions options{.max_threads = most_threads, .min_blocks = 2, .target = gpu_target};
  in_passes(q, work, pieces, whole, [&] {
    launch<options>(q, grid, StagedLines{}, work, teams, Shared<T, dyn>(lines * work.piece_length),
                    Shared<W, dyn, dyn>(2, ceil_div(lines * lanes, warp_size) * (teams.across ? lines : 1)),
                    Shared<Summary<W>, dyn, dyn>(blocks, blocks > 1 ? lines : 0));
  });
}

/// The axes from `first` to `last` of two layouts as one: its extent and strides. The extent is 0 if they form none.
inline std::pair<Index, Coord<2>> as_one_axis(const AnyLayout& in, const AnyLayout& out, int first, int last) {
  Batches<2> axes;
  for (int axis = first; axis <= last; ++axis) axes.add(in.extent(axis), {in.stride(axis), out.stride(axis)});
  const std::pair<Index, Coord<2>> inner = axes.take_innermost();
  return {axes.count() == 1 ? inner.first : 0, inner.first == 1 ? Coord{1, 1} : inner.second};
}

/// Applies `rule` to each line of a tensor with elements. The axes from `first` to `last` must form one.
template <class Rule, class T, class Out>
TEGEL_LAUNCHES void run_lines(Queue& q, const Rule& rule, const AnyTensor<const T>& in, const AnyTensor<Out>& out,
                              int first, int last) {
  static_assert(Floating<T> && Floating<Out>, "softmax and the norms need floating-point elements");
  const std::pair<Index, Coord<2>> axis = as_one_axis(in.layout(), out.layout(), first, last);
  const Lines<Rule, T, Out> work{rule,        in.data(),
                                 out.data(),  axes_in_memory_order(in.layout(), out.layout(), 0, first, last),
                                 axis.second, axis.first};
  if constexpr (!arch::cpu_runs_real_threads) {
    if (q.device().kind == DeviceKind::cpu) return run_direct_lines(q, work);
  }
  run_staged_lines(q, work);
}

}  // namespace TEGEL_NAMESPACE::detail
