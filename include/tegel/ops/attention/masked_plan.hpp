#pragma once

#include "tegel/ops/attention/hopper_gradient_plan.hpp"
#include "tegel/ops/attention/masked.hpp"
#include "tegel/ops/attention/plan.hpp"
#include "tegel/ops/segments/plan.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// A call under a mask, once it is checked. Its tensors have four axes.
class MaskedAttention {
 public:
  MaskedAttention(Plan& plan, const AttentionOperands& given, const Attention& options, const AttentionMask& mask,
                  ScoreRule rule, bool writes)
      : tensors(checked(plan, given, mask, writes)), plan_(plan), mask_(mask), rule_(rule) {
    const auto reach = [&](const std::optional<Index>& keys) {
      if (keys && *keys < 0) refuse("attention: the window reaches ", *keys, " keys, but needs 0 or more");
      return static_cast<int>(min(keys.value_or(INT32_MAX), INT32_MAX));
    };
    job_.scale = static_cast<float>(scale_of(options, given.query));
    job_.before = reach(mask.window.before);
    job_.after = options.causal ? min(reach(mask.window.after), 0) : reach(mask.window.after);
    job_.bottom_right = mask.bottom_right;
    take_sequences(given.query.rank());
    if (mask.bias) take_bias(*mask.bias);
    if (!mask.log_sum_exp) return;
    const AnyOperand& sums = *mask.log_sum_exp;
    Dims shape;
    for (int axis = 0; axis + 1 < given.out.rank(); ++axis) shape.push_back(given.out.extent(axis));
    if (sums.dtype != Dtype::f32 || sums.shape() != shape)
      refuse("attention: log_sum_exp holds ", sums.dtype, " in shape ", sums.shape(), ", but needs float in ", shape);
    writes ? check_output("log_sum_exp", sums, {&given.out}) : plan.check_input("attention", "log_sum_exp", sums);
    log_sum_exp = (writes ? sums : realigned(plan, sums)).last_axes<3>();
  }

  AttentionOperands tensors;
  Untyped<3> log_sum_exp{};

  /// Whether the tensors have positions that belong to no sequence.
  bool has_spare(bool keys) const { return lengths_[int{keys}].all.data != nullptr; }

  /// Returns false unless Hopper's kernel has such a mask.
  bool add_quickly(const Attention& options) const {
    const auto& [query, key, value, out] = tensors;
    AttentionRule rule = rule_of(options, query);
    const bool is_shifted = mask_.bottom_right && query.extent(2) != key.extent(2);
    const bool has_cache = mask_.page_table || has_spare(true);
    // Queries at the end of the keys take all of those, and hide the last few. Only small pages repay that for many.
    const bool are_last = mask_.bottom_right && job_.after == 0 && (is_shifted || has_cache) &&
                          (mask_.page_table || query.extent(2) <= 32);
    const bool sees_later = are_last || (mask_.bottom_right && query.extent(2) == 1);
    const bool is_cached = has_cache || (are_last && query.extent(2) > 1);
    rule.causal = job_.after == 0 && !sees_later;
    if (mask_.window.before) rule.window = min(job_.before, 1 << 30);
    const bool reaches =
        rule.causal ? !is_shifted && !is_cached : !mask_.window.before && (!mask_.window.after || sees_later);
    const bool has_boxes =
        !mask_.page_table || (key.extent(2) % KeyCache::box == 0 && key.stride(0) > 0 && value.stride(0) > 0);
    if (!reaches || !has_boxes || rule_.is_given || mask_.bias || has_spare(false) || key_positions() == 0 ||
        ((is_cached || mask_.window.before) && !plan_.machine.compiles_on_demand) ||
        !suits_warpgroups(plan_.machine, query, key, out, rule))
      return false;
    KeyCache cache;
    if (is_cached)
      cache = {lengths_[1],
               job_.pages,
               batches_,
               key.extent(0),
               Divisor(mask_.page_table ? key.extent(2) : Index{1} << 31),
               static_cast<int>(key_positions()),
               Divisor(are_last ? query.extent(2) : 1)};
    add_warpgroup_attention(plan_, query, key, value, out, rule, log_sum_exp, cache);
    return true;
  }

  /// The same for the gradient.
  bool add_gradient_quickly(const AnyOperand& grad_out, const AttentionGradientWork& work) const {
    const auto& [query, key, value, out] = tensors;
    if (!is_free() || !plan_.machine.has_mma_async || rule_.is_given || mask_.bias || has_spare(false) ||
        has_spare(true) || !(job_.scale > 0) || !suits_warpgroup_gradient(query, key, value))
      return false;
    const Index offset = job_.bottom_right ? key.extent(2) - query.extent(2) : 0;
    add_warpgroup_gradient(plan_, query, key, value, grad_out, work, job_.scale, offset - job_.before,
                           offset + job_.after);
    return true;
  }

  /// Whether it may take tiles that only Hopper has room for, and that no program carries.
  bool is_free() const {
    return plan_.machine.compiles_on_demand && plan_.machine.shared_bytes > 200'000 && tensors.query.element_bytes == 2;
  }
  bool may_have_bias() const { return mask_.bias || !plan_.machine.compiles_on_demand; }

  int head() const {
    const Index features = max(tensors.query.extent(3), tensors.out.extent(3));
    return is_free() && features > 64 ? static_cast<int>(round_up(features, 32)) : power_of_two_for(features, 64, 256);
  }

  /// Refuses an output that overlaps an input or one of `others`.
  void check_output(const char* name, const AnyOperand& out, std::initializer_list<const AnyOperand*> others) const {
    plan_.check_output("attention", name, out);
    for (const AnyOperand* in : {&tensors.query, &tensors.key, &tensors.value})
      demand_apart("attention", out, "an input", *in);
    for (const AnyOperand* other : others) demand_apart("attention", out, "another tensor", *other);
    for (const MaybeOperand* in : {&mask_.bias, &mask_.query_lengths, &mask_.key_lengths, &mask_.query_starts,
                                   &mask_.key_starts, &mask_.page_table}) {
      if (*in) demand_apart("attention", out, "a tensor of the mask", **in);
    }
  }

  /// Gives the heads of a group one tile, where each has a single query.
  void pack_groups() {
    const Index group = tensors.query.extent(1) / tensors.key.extent(1);
    if (tensors.query.extent(2) != 1 || tensors.key.extent(1) != tensors.value.extent(1) || mask_.bias ||
        rule_.is_given || has_spare(false))
      return;
    tensors.query = packed_groups(tensors.query, group);
    tensors.out = packed_groups(tensors.out, group);
    log_sum_exp.shape = {batches_, tensors.out.extent(1), group};
    log_sum_exp.strides = {log_sum_exp.strides[0], log_sum_exp.strides[1] * group, log_sum_exp.strides[1]};
    job_.rows_are_heads = true;
  }

  /// Adds the launches that come before a kernel with these tiles, and returns its job and its grid.
  std::pair<AttentionJob, Grid> prepare(int queries, int keys, bool from_keys) const {
    AttentionJob job = job_;
    const Index page = mask_.page_table ? tensors.key.extent(2) : keys;
    job.queries = {sequences(false, tensors.query.extent(2), queries), Divisor(queries), Divisor(1)};
    job.keys = {sequences(true, key_positions(), keys), Divisor(page), Divisor(ceil_div(page, keys))};
    const Index heads = tensors.query.extent(1);
    job.key_group = Divisor(heads / tensors.key.extent(1));
    job.value_group = Divisor(heads / tensors.value.extent(1));
    if (mask_.page_table)
      plan_.launch(check_pages(), Grid::over(batches_, job.pages.all.shape[1]), job, tensors.key.extent(0));

    const Segments& own = (from_keys ? job.keys : job.queries).sequences;
    const Index slots =
        mask_.query_starts ? own.length / own.tile + batches_ : batches_ * ceil_div(own.length, own.tile);
    if (rule_.masks) {
      const AttentionSide& other = from_keys ? job.queries : job.keys;
      const Index width = 1 + ceil_div(other.sequences.length, other.page.value) * other.tiles_a_page.value;
      const Index lists = rule_.masks_by_position ? 1 : heads;
      job.lists = {plan_.scratch(slots * lists * width, sizeof(int)),
                   {slots, heads, width},
                   {lists * width, lists > 1 ? width : 0, 1}};
      plan_.launch(list_tiles(from_keys), Grid{{slots, lists}, ListTiles<false, NoState>::threads}, job);
    }
    return {job, Grid{.blocks = {slots, from_keys ? tensors.key.extent(1) : heads}}};
  }

 private:
  static AttentionOperands checked(Plan& plan, const AttentionOperands& given, const AttentionMask& mask, bool writes) {
    check_attention(plan, given.query, given.key, given.value, given.out, mask.page_table.has_value(), writes);
    if (max(given.query.extent(-1), given.out.extent(-1)) > 256)
      refuse<LimitError>("attention: a mask and a gradient take at most 256 features, but there are ",
                         max(given.query.extent(-1), given.out.extent(-1)));
    const auto input = [&](const AnyOperand& t) { return four_axes(realigned(plan, t)); };
    return {input(given.query), input(given.key), input(given.value), writes ? four_axes(given.out) : input(given.out)};
  }

  Index key_positions() const { return tensors.key.extent(2) * (mask_.page_table ? job_.pages.all.shape[1] : 1); }

  void take_sequences(int rank) {
    const bool packed = mask_.query_starts || mask_.key_starts;
    if (packed && (!mask_.query_starts || !mask_.key_starts || mask_.query_lengths || mask_.key_lengths ||
                   mask_.page_table || mask_.bias || rank == 4)) {
      refuse(
          "attention: packed sequences need query_starts and key_starts, tensors with no batch axis, and no lengths, "
          "pages or bias");
    }
    batches_ =
        packed && mask_.query_starts->rank() == 1 ? max(mask_.query_starts->extent(0) - 1, 0) : tensors.query.extent(0);
    const auto take = [&](const char* name, const MaybeOperand& given, int given_rank) {
      if (!given) return Integers{};
      const Integers values = checked_integers(plan_, "attention", name, *given, given_rank);
      const Index needed = batches_ + int{packed};
      if (given->extent(0) != needed)
        refuse("attention: ", name, " has shape ", given->shape(), ", but needs ", needed, " along its first axis");
      return values;
    };
    lengths_[0] = packed ? take("query_starts", mask_.query_starts, 1) : take("query_lengths", mask_.query_lengths, 1);
    lengths_[1] = packed ? take("key_starts", mask_.key_starts, 1) : take("key_lengths", mask_.key_lengths, 1);
    job_.pages = take("page_table", mask_.page_table, 2);
    if (mask_.page_table &&
        (rank != 4 || tensors.key.extent(0) != tensors.value.extent(0) || tensors.key.extent(2) == 0))
      refuse(
          "attention: with pages, key and value need the axes (page, head, position, feature), equally many pages, and "
          "a position in each");
    if (key_positions() > 1 << 30 || batches_ > 1 << 30)
      refuse<LimitError>("attention: at most 2^30 keys and 2^30 sequences are allowed");
    job_.has_batches[0] = !packed;
    job_.has_batches[1] = tensors.key.extent(0) > 1;
    job_.has_batches[2] = tensors.value.extent(0) > 1;
  }

  void take_bias(const AnyOperand& bias) {
    if (bias.dtype != Dtype::f32 && bias.dtype != Dtype::boolean && bias.dtype != tensors.query.dtype)
      refuse("attention: the bias holds ", bias.dtype, ", but needs float, bool or the query's type");
    plan_.check_input("attention", "the bias", bias);
    const Coord<4> scores{batches_, tensors.query.extent(1), tensors.query.extent(2), key_positions()};
    job_.bias = realigned(plan_, bias).last_axes<4>();
    job_.bias_dtype = bias.dtype;
    for (int axis = 0; axis < 4; ++axis) {
      if (bias.rank() > 4 || (job_.bias.shape[axis] != 1 && job_.bias.shape[axis] != scores[axis]))
        refuse("attention: the bias has shape ", bias.shape(), ", but must broadcast to the scores', ", scores);
      if (job_.bias.shape[axis] == 1) job_.bias.strides[axis] = 0;
    }
  }

  Segments sequences(bool keys, Index length, int tile) const {
    Segments all{nullptr, static_cast<int>(batches_), static_cast<int>(length), tile};
    if (has_spare(keys))
      add_segments(plan_, mask_.query_starts ? SegmentsBy::starts : SegmentsBy::lengths, lengths_[int{keys}], all);
    return all;
  }

  Plan& plan_;
  const AttentionMask& mask_;
  ScoreRule rule_;
  AttentionJob job_{};
  Index batches_ = 0;
  /// The lengths or the starts, of the queries and of the keys.
  Integers lengths_[2];
};

TEGEL_PLAN void plan_masked_attention(Plan& plan, const AttentionOperands& tensors, const Attention& options,
                                      const AttentionMask& mask, ScoreRule rule) {
  MaskedAttention call(plan, tensors, options, mask, rule, true);
  call.check_output("out", tensors.out, {});
  const AttentionOperands& t = call.tensors;
  if (t.query.size() == 0) return;
  if (call.add_quickly(options)) return;
  if (call.has_spare(false)) {
    const float nothing = -NumericLimits<float>::infinity();
    add_zeros(plan, t.out);
    if (mask.log_sum_exp) plan_fill(plan, *mask.log_sum_exp, &nothing);
  }
  call.pack_groups();
  const int head = call.head();
  int queries = modest_side(head, t.query.element_bytes);
  int keys = queries;
  if (call.is_free()) {
    queries = t.query.extent(2) > 64 ? 128 : 64;
    keys = power_of_two_for(mask.page_table ? t.key.extent(2) : 128, 16,
                            queries > 64 && head <= 128 && !mask.bias ? 128 : 64);
  }
  const auto [job, grid] = call.prepare(queries, keys, false);
  plan.launch(tiled_attention(t.query.dtype, head, queries, keys, call.may_have_bias()), grid, job, t.query, t.key,
              t.value, t.out.last_axes<4>(), call.log_sum_exp);
}

TEGEL_PLAN void plan_attention_backward(Plan& plan, const AttentionOperands& tensors,
                                        const AttentionOperands& gradients, const MaybeOperand& grad_bias,
                                        const MaybeOperand& grad_log_sum_exp, const Attention& options,
                                        const AttentionMask& mask, bool deterministic, ScoreRule rule) {
  if (!mask.log_sum_exp) refuse("attention_backward: the mask needs the log_sum_exp that attention wrote");
  if (mask.page_table) refuse("attention_backward: paged keys have no gradient");
  const MaskedAttention call(plan, tensors, options, mask, rule, false);
  const AttentionOperands& t = call.tensors;
  if (t.key.extent(0) != t.query.extent(0) || t.value.extent(0) != t.query.extent(0) ||
      t.key.extent(1) != t.value.extent(1))
    refuse("attention_backward: key and value need the query's batches, and equally many heads; broadcast them");
  const auto demand_like = [&](const char* name, const AnyOperand& gradient, const AnyOperand& of) {
    if (gradient.dtype != of.dtype || gradient.shape() != of.shape())
      refuse("attention_backward: ", name, " holds ", gradient.dtype, " in shape ", gradient.shape(), ", but needs ",
             of.dtype, " in ", of.shape());
  };
  demand_like("the output's gradient", gradients.out, tensors.out);
  plan.check_input("attention_backward", "the output's gradient", gradients.out);
  const auto take = [&](const char* name, const AnyOperand& gradient, const AnyOperand& of, const AnyOperand& other,
                        bool has_gaps) {
    demand_like(name, gradient, of);
    call.check_output(name, gradient, {&tensors.out, &gradients.out, &*mask.log_sum_exp, &other});
    if (has_gaps) add_zeros(plan, gradient);
    return gradient.last_axes<4>();
  };
  const bool keys_have_gaps = call.has_spare(true) || t.query.size() == 0;
  AttentionGradientWork work{
      t.out.last_axes<4>(),
      call.log_sum_exp,
      {},
      {},
      take("the query's gradient", gradients.query, tensors.query, gradients.key, call.has_spare(false)),
      take("the key's gradient", gradients.key, tensors.key, gradients.value, keys_have_gaps),
      take("the value's gradient", gradients.value, tensors.value, gradients.query, keys_have_gaps),
      {}};
  if (grad_log_sum_exp) {
    demand_like("the gradient of the log-sum-exp", *grad_log_sum_exp, *mask.log_sum_exp);
    plan.check_input("attention_backward", "the gradient of the log-sum-exp", *grad_log_sum_exp);
    work.grad_log_sum_exp = realigned(plan, *grad_log_sum_exp).last_axes<3>();
  }
  if (grad_bias) {
    if (!mask.bias) refuse("attention_backward: there is a gradient for the bias, but the mask has none");
    Dims scores = tensors.out.shape();
    scores[scores.size() - 1] = t.key.extent(2);
    work.grad_bias = take("the bias's gradient", *grad_bias, AnyOperand(AnyLayout(scores), nullptr, Dtype::f32),
                          gradients.query, true);
  }
  if (t.query.size() == 0) return;

  const AnyOperand grad_out = four_axes(realigned(plan, gradients.out));
  if (!deterministic && call.add_gradient_quickly(grad_out, work)) return;
  const Coord<3> lines = call.log_sum_exp.shape;
  work.deltas = {
      plan.scratch(lines[0] * lines[1] * lines[2], sizeof(float)), lines, {lines[1] * lines[2], lines[2], 1}};
  const int head = call.head() > 128 ? 256 : call.head();
  const int side = modest_side(head, t.query.element_bytes);
  const bool is_large = call.is_free();
  const int own = is_large ? 128 : side;
  for (const bool from_keys : {false, true}) {
    // The queries' kernel has one fragment of sums fewer.
    const int other = is_large ? (head > 128 ? 32 : (from_keys || mask.bias ? 64 : 128)) : max(side / 2, 16);
    auto [job, grid] = call.prepare(from_keys ? other : own, from_keys ? own : other, from_keys);
    if (from_keys) grid.blocks.z = feature_splits(head, own);
    plan.launch((from_keys ? key_gradient : query_gradient)(t.query.dtype, head, own, other, call.may_have_bias()),
                grid, job, t.query, grad_out, t.key, t.value, work);
  }
}

}  // namespace TEGEL_NAMESPACE::ops::detail
