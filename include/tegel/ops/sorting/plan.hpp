#pragma once

#include <bit>

#include "tegel/ops/sorting/sort.hpp"
#include "tegel/ops/transpose/plan.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline KeyOrder order_of_keys(const char* op, Dtype dtype, bool descending) {
  if (dtype == Dtype::other) refuse(op, ": the keys must be numbers");
  const auto is = [&](auto... these) { return ((dtype == these) || ...); };
  const std::uint64_t sign = is(Dtype::boolean, Dtype::u8, Dtype::u16, Dtype::u32, Dtype::u64)
                                 ? 0
                                 : std::uint64_t{1} << (8 * bytes_of(dtype) - 1);
  const int fraction =
      is(Dtype::f64)
          ? 52
          : (is(Dtype::f32) ? 23 : (is(Dtype::f16) ? 10 : (is(Dtype::bf16) ? 7 : (is(Dtype::e5m2) ? 2 : 1))));
  const std::uint64_t flip = descending ? UINT64_MAX : 0;
  if (!is_floating(dtype)) return {sign, 0, UINT64_MAX, flip};
  return {sign, sign, sign - (std::uint64_t{1} << fraction), flip};
}

/// A call's tensors as rows without gaps. Those that are none pass through copies.
class SortRows {
 public:
  /// The outputs have this `shape`. With no axis, a row has all elements.
  SortRows(Plan& plan, const char* op, const SortOperands& given, const Dims& shape, std::optional<int> axis)
      : plan_(plan), axis_(axis) {
    const auto demand = [&](const char* name, const AnyOperand& t, bool has_type, const Dims& needed) {
      if (!has_type || t.shape() != needed)
        refuse(op, ": ", name, " holds ", t.dtype, " in shape ", t.shape(), ", but needs shape ", needed,
               has_type ? "" : " and another type");
      plan.check_input(op, name, t);
    };
    plan.check_input(op, "the input", given.keys);
    demand("the output", given.sorted, given.sorted.dtype == given.keys.dtype, shape);
    plan.check_output(op, "the output", given.sorted);
    demand_apart_or_in_place(op, given.sorted, given.keys);
    if (given.moved) {
      const Dtype dtype = given.moved->dtype;
      demand("the second output", *given.moved,
             given.values ? dtype == given.values->dtype : dtype == Dtype::i32 || dtype == Dtype::i64, shape);
      plan.check_output(op, "the second output", *given.moved);
      demand_apart(op, *given.moved, "the keys", given.keys);
      demand_apart(op, *given.moved, "the other output", given.sorted);
    }
    if (given.values) {
      demand("the tensor of values", *given.values, true, shape);
      demand_apart_or_in_place(op, *given.moved, *given.values);
      demand_apart(op, given.sorted, "the values", *given.values);
    }
    length = axis ? given.keys.extent(*axis) : given.keys.size();
    if (length > 1 << 30)
      refuse<LimitError>(op, ": there are ", length, " keys to a line, but at most 2^30 are allowed");
    rows = given.keys.size() / max(length, 1);
  }

  Index rows, length;

  /// One that is also an output is copied.
  void* input(const AnyOperand& given, const AnyOperand& output) const {
    const AnyOperand t = realigned(plan_, turned(given));
    if (t.is_row_major() && t.data != output.data) return t.data;
    const AnyOperand copy = scratch_like(plan_, t);
    add_permuted_copy(plan_, t, copy);
    return copy.data;
  }

  /// Where the kernels write rows of `count` elements, of which `given` gets the first.
  void* output(const AnyOperand& given, Index count) {
    const AnyOperand t = turned(given);
    if (t.is_row_major() && t.size() == rows * count) return t.data;
    Dims shape = t.shape();
    if (axis_) shape[t.rank() - 1] = count;
    const AnyOperand whole = scratch_like(plan_, t.viewed(shape, t.strides()));
    copies_.emplace_back(whole.viewed(t.shape(), whole.strides()), t);
    return whole.data;
  }

  KeyRows outputs(const SortOperands& given, Index count) {
    void* const keys = output(given.sorted, count);
    if (given.values) return {keys, plan_.scratch(rows * count, sizeof(int)), false};
    return {keys, given.moved ? output(*given.moved, count) : nullptr, given.moved && given.moved->element_bytes == 8};
  }

  /// Comes after the launches.
  void finish() const {
    for (const auto& [written, wanted] : copies_) add_permuted_copy(plan_, written, wanted);
  }

 private:
  AnyOperand turned(const AnyOperand& t) const { return axis_ ? with_last_axis(t, *axis_) : t; }

  Plan& plan_;
  std::optional<int> axis_;
  std::vector<std::pair<AnyOperand, AnyOperand>> copies_;
};

inline Dtype key_bits(int bytes) {
  return bytes <= 2 ? (bytes == 1 ? Dtype::u8 : Dtype::u16) : (bytes == 4 ? Dtype::u32 : Dtype::u64);
}

inline KeyRows scratch_rows(Plan& plan, Index count, int bytes, bool has_places) {
  return {plan.scratch(count, bytes), has_places ? plan.scratch(count, sizeof(int)) : nullptr, false};
}

inline void add_sort(Plan& plan, Sorting work, int bytes) {
  const Dtype bits = key_bits(bytes);
  if (work.length <= (plan.machine.is_cpu ? 64 : block_keys)) {
    const int width = power_of_two_for(work.length, 1, block_keys);
    plan.launch(sort_short_rows(bits), Grid{.blocks = ceil_div(work.rows, block_keys / width)}, work,
                std::countr_zero(static_cast<unsigned>(width)));
    return;
  }
  const KeyRows result = work.to;
  KeyRows between[2] = {};
  for (int i = 0; i < min(bytes - 1, 2); ++i)
    between[i] = scratch_rows(plan, work.rows * work.length, bytes, result.places != nullptr);
  RadixPass pass{0, 0, ceil_div(work.length, RadixPass::threads * RadixPass::each(bytes)), 0, nullptr};
  while (work.rows * pass.tiles >> pass.group_bits > 32 * Index{plan.machine.compute_units} && pass.group_bits < 8)
    ++pass.group_bits;
  pass.groups = ceil_div(pass.tiles, 1 << pass.group_bits);
  const int stretches = power_of_two_for(ceil_div(pass.groups, 8), 1, 128);
  const int width = min(1024 / stretches, RadixPass::digits);
  if (!plan.machine.is_cpu && pass.tiles > 1)
    pass.counts =
        static_cast<int*>(plan.scratch(work.rows * (pass.tiles + pass.groups + 1) * RadixPass::digits, sizeof(int)));
  for (int byte = 0; byte < bytes; ++byte, pass.shift += 8, work.from = work.to) {
    work.to = byte + 1 == bytes ? result : between[byte % 2];
    if (plan.machine.is_cpu) {
      plan.launch(move_row(bits), Grid{.blocks = work.rows}, work, pass);
      continue;
    }
    if (pass.tiles > 1) {
      plan.launch(count_digits(bits), Grid{{pass.groups, work.rows}, RadixPass::threads}, work, pass);
      plan.launch(add_counts(), Grid{{RadixPass::digits / width, work.rows}, {width, stretches}}, pass);
    }
    plan.launch(move_keys(bits), Grid{{pass.tiles, work.rows}, RadixPass::threads}, work, pass);
  }
}

TEGEL_PLAN void plan_sort(Plan& plan, const SortOperands& given, const Sort& options) {
  const char* const op = given.values ? "sort_by_key" : "sort";
  const KeyOrder order = order_of_keys(op, given.keys.dtype, options.descending);
  SortRows all(plan, op, given, given.keys.shape(),
               options.axis ? std::optional(axis_position(op, *options.axis, given.keys.rank())) : std::nullopt);
  if (given.keys.size() == 0) return;
  const KeyRows from{all.input(given.keys, given.sorted), nullptr, false};
  const KeyRows to = all.outputs(given, all.length);
  add_sort(plan, {order, from, to, all.rows, static_cast<int>(all.length)}, given.keys.element_bytes);
  if (given.values) {
    const int unit = min(given.values->element_alignment, 16);
    const void* const values = all.input(*given.values, *given.moved);
    void* const moved = all.output(*given.moved, all.length);
    plan.launch(take_values(unit), Grid::over(all.rows, all.length), static_cast<const int*>(to.places), all.length,
                values, moved, Index{given.values->element_bytes / unit});
  }
  all.finish();
}

TEGEL_PLAN void plan_top_k(Plan& plan, const SortOperands& given, const TopK& options) {
  const AnyOperand& in = given.keys;
  const int axis = axis_position("top_k", options.axis, in.rank());
  Dims shape = in.shape();
  const Index k = shape[axis] = given.sorted.rank() == in.rank() ? given.sorted.extent(axis) : 0;
  if (k > in.extent(axis))
    refuse("top_k: the output asks for ", k, " elements, but axis ", axis, " has ", in.extent(axis));
  const KeyOrder order = order_of_keys("top_k", in.dtype, options.largest);
  SortRows all(plan, "top_k", given, shape, axis);
  if (given.sorted.size() == 0) return;
  Sorting work{order, {all.input(in, given.sorted), nullptr, false}, {}, all.rows, static_cast<int>(all.length)};
  if (k > selecting_threads || all.length <= selecting_threads) {
    work.to = all.outputs(given, all.length);
    add_sort(plan, work, in.element_bytes);
    return all.finish();
  }
  for (Index pieces = 0; pieces != 1; work.from = work.to) {
    // Longer pieces spread the cost of ranking the threads, as long as the blocks fill the device.
    int each = 8;
    while (2 * each * k <= 4096 && each < 128 && each * selecting_threads < work.length &&
           (each < 32 || all.rows * work.length / (each * selecting_threads) > 4 * plan.machine.compute_units))
      each *= 2;
    const Index piece = Index{selecting_threads} * each;
    pieces = ceil_div(work.length, piece);
    const Index kept = work.length / piece * k + min(work.length % piece, k);
    work.to = pieces == 1 ? all.outputs(given, k) : scratch_rows(plan, all.rows * kept, in.element_bytes, true);
    plan.launch(select_first(key_bits(in.element_bytes)), Grid{.blocks = {pieces, all.rows}}, work, static_cast<int>(k),
                each, kept, Coord<1>(k * each));
    work.length = static_cast<int>(kept);
  }
  all.finish();
}

}  // namespace TEGEL_NAMESPACE::ops::detail
