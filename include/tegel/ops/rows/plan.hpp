#pragma once

#include "tegel/ops/rows/held_plan.hpp"

// How softmax and the norms cut their lines up for a device.
namespace TEGEL_NAMESPACE::ops::detail {

/// Calls add() for each pass: one if the lines stay `whole`, and otherwise two, with the pieces merged between them.
/// Work whose pass is `summarize` from the start ends after the merge.
template <class Add>
void add_passes(Plan& plan, const LineTypes& types, Lines& work, Index pieces, bool whole, Add add) {
  const bool writes = work.pass != LinePass::summarize;
  const Index count = work.starts.count();
  const Index each = whole && writes ? 1 : pieces + 1;
  const Index bytes = Index{sizeof(Summary<float>) / sizeof(float)} * types.number_bytes();
  if (each > 1 || types.kind == LineKind::loss)
    work.summaries = {plan.scratch(count * each, bytes), {count, each}, {each, 1}};
  if (each == 1) return add();
  work.pass = LinePass::summarize;
  add();
  plan.launch(merge_pieces(computed_dtype(types.in), types.kind), Grid{.blocks = count}, work);
  work.pass = LinePass::apply;
  if (writes) add();
}

#ifndef TEGEL_CUDA_ONLY
inline void add_direct_lines(Plan& plan, const LineTypes& types, Lines& work) {
  Batches<2> outer = work.starts;
  const std::pair<Index, Coord<2>> inner = outer.take_innermost();
  const bool across = work.strides != Coord{1, 1} || work.length < batched_shortest;
  const Index wanted = 4 * Index{plan.machine.compute_units};
  // The steps of a block's first and last lines overlap with no others.
  Index group = across ? LineGroup::widest : tegel::clamp((1 << 20) / work.length, 1, LineGroup::widest);
  while (group > (across ? 64 : max(16384 / work.length, 1)) &&
         outer.count() * ceil_div(inner.first, group) < (across ? 1 : 4) * wanted)
    group /= 2;
  const Index groups = outer.count() * ceil_div(inner.first, group);
  if (!across && work.length <= batched_longest && work.pass == LinePass::whole) {
    return add_passes(plan, types, work, 1, true, [&] {
      plan.launch(batched_lines(types.in, types.out, types.weight, types.kind), Grid{.blocks = groups}, work,
                  LineGroup{inner.first, inner.second, static_cast<int>(group), false});
    });
  }
  // The longest piece bounds the rounding in a chain of sums; the shortest is still worth waking a worker for.
  const Index longest = across ? 4096 : 1 << 18;
  const Index shortest = across ? 1024 : 1 << 14;
  work.piece_length =
      static_cast<int>(tegel::clamp(ceil_div(work.length, ceil_div(wanted, groups)), shortest, longest));
  const Index pieces = ceil_div(work.length, work.piece_length);
  const bool streams = work.in != work.out && work.length > batched_longest &&
                       work.starts.count() * work.length * bytes_of(types.out) >= StreamingStores::least_bytes;
  const bool keeps_terms = (types.kind == LineKind::softmax || types.kind == LineKind::loss) &&
                           (streams || types.out != computed_dtype(types.in)) && !across &&
                           work.length * types.number_bytes() <= plan.machine.shared_bytes;
  add_passes(plan, types, work, pieces, pieces == 1, [&] {
    plan.launch(direct_lines(types.in, types.out, types.weight, types.kind, across), Grid{.blocks = {groups, pieces}},
                work, LineGroup{inner.first, inner.second, static_cast<int>(group), streams},
                Coord<1>(keeps_terms ? work.length : 0));
  });
}
#endif

/// Chooses how threads take lines, and returns the places that a line may span once it is cut at boundaries.
inline Index choose_teams(const LineTypes& types, const Lines& work, int run, Teams& teams) {
  Batches<2> outer = work.starts;
  const std::pair<Index, Coord<2>> inner = outer.take_innermost();
  teams.across = inner.first > 1 && abs(inner.second[0]) < abs(work.strides[0]);
  const Index in = place_of(work.in, types.in), out = place_of(work.out, types.out);
  Index differences = in - out;
  Index offsets = out;
  for (outer = work.starts; outer.count() > 1;) {
    const Coord<2> steps = outer.take_innermost().second;
    differences |= steps[0] - steps[1];
    offsets |= steps[1];
  }
  teams.has_runs = !teams.across && work.strides == Coord{1, 1} && differences % run == 0 && work.length >= run;
  // A warp's stores to a long line then fill whole cache lines.
  if (teams.has_runs) teams.boundary = work.length >= 2048 ? 128 / bytes_of(types.out) : run;
  return work.length + (offsets % teams.boundary == 0 ? 0 : teams.boundary - 1);
}

inline void add_staged_lines(Plan& plan, const LineTypes& types, Lines& work) {
  const Machine& machine = plan.machine;
  const int run = run_length(bytes_of(types.in), bytes_of(types.out));
  const Index count = work.starts.count();
  Teams teams;
  const Index places = choose_teams(types, work, run, teams);
  // A block takes only lines that lie side by side, where those are few: a warp would touch many parts of sectors.
  const Index width = Batches<2>(work.starts).take_innermost().first;
  const Index together = width <= 16 ? width : count;
  int lines = teams.across ? power_of_two_for(together, 1, warp_size) : 1;
  if (teams.across) teams.lines = static_cast<int>(min(together, lines));

  // Several blocks share a multiprocessor, so that some load while others compute. With few lines, pieces shrink until
  // every multiprocessor has some.
  const Index bytes = places * lines * bytes_of(types.in);
  const Index usual = machine.shared_bytes / 4 - 1024;
  const Index most = machine.shared_bytes - 16384;
  const Index groups = ceil_div(count, teams.lines);
  const int cluster = machine.cluster_blocks;
  Index pieces = ceil_div(bytes, tegel::clamp(bytes * groups / (2 * Index{machine.compute_units}), Index{8192}, usual));
  // A cluster spares two launches, but with few lines leaves multiprocessors idle; the more so where elements go
  // singly.
  const Index share = groups * cluster >= machine.compute_units ? most : (teams.has_runs ? 2 * usual : usual);
  const bool whole = work.pass == LinePass::whole && bytes / cluster <= share;
  if (whole) pieces = tegel::min(pieces, cluster);
  work.piece_length = static_cast<int>(round_up(ceil_div(places, pieces), teams.boundary));
  pieces = ceil_div(places, work.piece_length);

  // A thread's fixed costs want about a dozen runs to spread over, and twice that in a large block.
  const Index runs = ceil_div(work.piece_length, run);
  int lanes = power_of_two_for(runs / 12, 1, 128);
  lanes = tegel::min(power_of_two_for(runs / 24, lanes, Teams::most_threads), Teams::most_threads / lines);
  // A small tensor gets more threads, as long as each has a few loads.
  const Index loads = teams.has_runs ? runs : work.piece_length;
  while (count * pieces * lanes < 512 * Index{machine.compute_units} && 4 * lanes <= loads &&
         2 * lanes * lines <= Teams::most_threads)
    lanes *= 2;
  if (teams.across) {
    lanes = tegel::max(lanes, warp_size / lines);
  } else {
    lanes = tegel::max(lanes, power_of_two_for(runs / 2, 1, runs < 128 ? 8 : warp_size));
    if (lanes <= warp_size) lines = power_of_two_for(count, warp_size / lanes, 128 / lanes);
    teams.lines = lines;
  }
  const int blocks = whole ? static_cast<int>(pieces) : 1;
  const Grid grid{.blocks = {ceil_div(count, teams.lines), pieces},
                  .threads = {teams.across ? lines : lanes, teams.across ? lanes : lines},
                  .cluster = {1, blocks}};
  add_passes(plan, types, work, pieces, whole, [&] {
    plan.launch(staged_lines(types.in, types.out, types.weight, types.kind), grid, work, teams,
                Coord<1>(lines * work.piece_length),
                Coord<2>(2, ceil_div(lines * lanes, warp_size) * (teams.across ? lines : 1)),
                Coord<2>(blocks, blocks > 1 ? lines : 0));
  });
}

/// Returns false unless the lines have a few elements, and a block finds enough of them along one axis, or two.
inline bool add_short_lines(Plan& plan, const LineTypes& types, Lines work) {
  const auto [count, pitches] = work.starts.take_innermost();
  if (work.length > short_elements) return false;
  ShortWalk walk{count, pitches, {}, {}};
  const bool folds = plan.machine.compiles_on_demand && work.starts.count() > 1 && count < 4 * short_threads &&
                     (work.length <= 3 || count >= short_threads) && count * work.starts.count() < 1 << 30;
  if (folds) {
    const auto [outer, steps] = work.starts.take_innermost();
    walk = {count * outer, pitches, Divisor(count), steps};
  }
  if (walk.count < short_threads && work.starts.count() > 1) return false;
  const int longest =
      plan.machine.compiles_on_demand ? power_of_two_for(work.length, 2, short_elements) : short_elements;
  const Index places = place_of(work.in, types.in) | place_of(work.out, types.out) | pitches[0] | pitches[1];
  const bool are_runs = plan.machine.compiles_on_demand && work.length == longest && work.strides == Coord{1, 1} &&
                        work.starts.count() == 1 && !folds && places % longest == 0 &&
                        longest <= run_length(bytes_of(types.in), bytes_of(types.out));
  const int lines = short_threads * short_lines_a_thread(longest, are_runs, bytes_of(types.in));
  const ShortForm form = folds ? ShortForm::folded : (are_runs ? ShortForm::runs : ShortForm::elements);
  const Grid grid{{ceil_div(walk.count, lines), work.starts.count()}, short_threads};
  plan.launch(short_lines(types.in, types.out, types.weight, types.kind, longest, form), grid, walk, work);
  return true;
}

/// Leaves in `work` where its summaries are.
inline void add_passes_over(Plan& plan, const LineTypes& types, Lines& work) {
#ifndef TEGEL_CUDA_ONLY
  if (plan.machine.is_cpu) return add_direct_lines(plan, types, work);
#endif
  add_staged_lines(plan, types, work);
}

inline void add_lines(Plan& plan, const LineTypes& types, Lines work) {
  if (plan.machine.is_cpu ||
      !(add_held_lines(plan, types, work) || add_short_lines(plan, types, work) || add_lines_across(plan, types, work)))
    add_passes_over(plan, types, work);
}

/// The axes from `first` to `last` of two layouts as one: its extent and strides. The extent is 0 if they form none.
inline std::pair<Index, Coord<2>> as_one_axis(const AnyLayout& in, const AnyLayout& out, int first, int last) {
  Batches<2> axes;
  for (int axis = first; axis <= last; ++axis) axes.add(in.extent(axis), {in.stride(axis), out.stride(axis)});
  const std::pair<Index, Coord<2>> inner = axes.take_innermost();
  return {axes.count() == 1 ? inner.first : 0, inner.first == 1 ? Coord{1, 1} : inner.second};
}

/// The lines of tensors with elements. The axes from `first` to `last` must form one.
inline Lines lines_along(const AnyOperand& in, const AnyOperand& out, int first, int last) {
  const std::pair<Index, Coord<2>> axis = as_one_axis(in, out, first, last);
  return {in.data, out.data, axes_in_memory_order(in, out, 0, first, last), axis.second, axis.first};
}

inline void check_lines(const Plan& plan, const char* op, const AnyOperand& in, const AnyOperand& out) {
  demand_floating(op, "the input", in);
  demand_floating(op, "the output", out);
  check_alike(plan, op, in, out);
}

TEGEL_PLAN void plan_softmax(Plan& plan, const char* op, LineKind kind, const AnyOperand& in, const AnyOperand& out,
                             Index axis) {
  const int position = axis_position(op, axis, in.rank());
  check_lines(plan, op, in, out);
  if (out.size() == 0) return;
  add_lines(plan, {in.dtype, out.dtype, in.dtype, kind}, lines_along(realigned(plan, in), out, position, position));
}

/// A row-major tensor with the elements of `given`: itself if it is one, and otherwise a copy.
inline AnyOperand row_major(Plan& plan, const AnyOperand& given) {
  const AnyOperand aligned = realigned(plan, given);
  if (aligned.is_row_major()) return aligned;
  const AnyOperand packed = scratch_like(plan, aligned);
  add_copy(plan, aligned, packed);
  return packed;
}

/// A weight or a bias needs `axes` axes that are the last of `out`.
inline void check_weight(const Plan& plan, const char* op, const char* name, const AnyOperand& given,
                         const AnyOperand& out, int axes) {
  demand_floating(op, name, given);
  plan.check_input(op, name, given);
  Dims shape;
  for (int axis = tegel::max(out.rank() - axes, 0); axis < out.rank(); ++axis) shape.push_back(out.extent(axis));
  if (given.shape() != shape) {
    refuse(op, ": ", name, " has shape ", given.shape(), ", but needs ", shape, ", the last axes of ", out.shape());
  }
}

/// How many of the input's last axes are normalised together.
inline int checked_norm_axes(const Plan& plan, const char* op, const MaybeOperand& weight, const MaybeOperand& bias,
                             const AnyOperand& in, std::initializer_list<const AnyOperand*> outputs, const Norm& norm) {
  const Index axes = norm.axes.value_or(weight ? weight->rank() : 1);
  if (weight && axes != weight->rank()) {
    refuse(op, ": there are ", axes, " axes to normalise, but the weight has shape ", weight->shape(),
           "; leave .axes out");
  }
  if (weight) check_weight(plan, op, "the weight", *weight, in, weight->rank());
  if (bias) check_weight(plan, op, "the bias", *bias, in, weight->rank());
  if (bias && bias->dtype != weight->dtype) {
    refuse(op, ": the weight holds ", weight->dtype, " and the bias ", bias->dtype, ", but they need one element type");
  }
  if (axes < 1 || axes > in.rank()) {
    refuse(op, ": there are ", axes, " axes to normalise, but the shape ", in.shape(), " allows 1 to ", in.rank());
  }
  if (!(norm.epsilon >= 0)) refuse(op, ": epsilon is negative or NaN, but must be 0 or more");
  for (const AnyOperand* out : outputs) {
    if (weight) demand_apart(op, *out, "the weight", *weight);
    if (bias) demand_apart(op, *out, "the bias", *bias);
  }
  return static_cast<int>(axes);
}

TEGEL_PLAN void plan_norm(Plan& plan, const char* op, bool centred, const AnyOperand& in, const MaybeOperand& weight,
                          const MaybeOperand& bias, const AnyOperand& out, const Norm& norm) {
  check_lines(plan, op, in, out);
  const int axes = checked_norm_axes(plan, op, weight, bias, in, {&out}, norm);
  if (out.size() == 0) return;

  const int first = in.rank() - axes;
  const int last = in.rank() - 1;
  const auto is_line = [&](const AnyLayout& layout) { return as_one_axis(layout, layout, first, last).first > 0; };
  const AnyOperand source = is_line(in) ? realigned(plan, in) : row_major(plan, in);
  const AnyOperand target = is_line(out) ? out : scratch_like(plan, out);
  Lines work = lines_along(source, target, first, last);
  work.centred = centred;
  work.epsilon = norm.epsilon;
  if (weight) work.weight = row_major(plan, *weight).data;
  if (bias) work.bias = row_major(plan, *bias).data;
  add_lines(plan, {in.dtype, out.dtype, weight ? weight->dtype : in.dtype, LineKind::norm}, work);
  if (target.data != out.data) add_copy(plan, target, out);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
