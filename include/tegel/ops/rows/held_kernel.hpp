#pragma once

#include "tegel/kernel/shared.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/ops/rows/rules.hpp"

// Softmax and the norms on a GPU, for short lines without gaps. They stay in registers, and the code is short: a small
// launch spends much of its time fetching instructions.
namespace TEGEL_NAMESPACE::ops::detail {

/// The most threads of a block, and the runs that each holds.
inline constexpr int held_threads = 512;
TEGEL_FN constexpr int held_runs(int run) { return run > 1 ? 4 : 8; }

inline constexpr KernelTemplate held_lines{"HeldLines", 3, 2, "tegel/ops/rows/held_kernel.hpp"};

/// x counts a line's threads, a power of two that is within a warp or is the whole block, and y the block's lines.
template <class T, class Out, class Weight, int Kind, bool HasRuns>
struct HeldLines {
  static constexpr KernelId id = held_lines(dtype_of<T>, dtype_of<Out>, dtype_of<Weight>, Kind, HasRuns);
  static constexpr LaunchOptions options{held_threads, 2, Target::gpu};
  static constexpr int run = HasRuns ? run_length(sizeof(T), sizeof(Out)) : 1;
  static constexpr int runs = held_runs(run);
  using Rule = LineRule<T, Weight, Kind>;
  using W = typename Rule::Number;

  template <class Op>
  TEGEL_FN static W across_team(const Thread& t, W value, Op op, W* slots) {
    const int lanes = t.block_size.x;
    TEGEL_UNROLL
    for (int bit = 1; bit < warp_size; bit *= 2) {
      if (bit < lanes) value = op(value, warp_shuffle_xor(t, value, bit));
    }
    if (lanes <= warp_size) return value;
    if (t.lane() == 0) slots[t.warp()] = value;
    t.barrier();
    value = slots[t.lane() & (lanes / warp_size - 1)];
    TEGEL_NO_UNROLL
    for (int bit = 1; bit < lanes / warp_size; bit *= 2) value = op(value, warp_shuffle_xor(t, value, bit));
    return value;
  }

  /// A run of weights may be wider than one access.
  TEGEL_FN static Array<W, run> weights_at(const Weight* from) {
    constexpr int part = tegel::min(run, run_length(sizeof(Weight), 1));
    Array<W, run> all;
    unroll<run / part>([&](auto i) {
      const Array<W, part> some = load_run<W, part>(from + i * part);
      unroll<part>([&](auto e) { all[i * part + e] = some[e]; });
    });
    return all;
  }

  TEGEL_FN void operator()(Thread t, const Coord<2>& pitches, const Lines& work,
                           Shared<W, 2, held_threads / warp_size> slots) const {
    const Rule rule(work);
    const Index line = t.block.x * t.block_size.y + t.local.y;
    const int start = t.local.x * run;
    const int apart = t.block_size.x * run;
    const int left = line < work.starts.count() ? static_cast<int>(work.length) - start : 0;
    const T* const in = static_cast<const T*>(work.in) + line * pitches[0];
    const auto each_run = [&](auto f) {
      unroll<runs>([&](auto i) {
        if (int{i} * apart < left) f(i, start + int{i} * apart);
      });
    };
    Array<T, run> given[runs] = {};
    each_run([&](auto i, int j) { given[i] = load_run<T, run>(in + j); });
    W first = Rule::needs_first && line < work.starts.count() ? static_cast<W>(in[0]) : 0;
    if constexpr (Rule::is_affine) {
      if (t.block.x == 0) {
        for (int j = start; j < start + left; j += apart) {
          if (rule.weight != nullptr) prefetch(rule.weight + j, 1);
          if (rule.bias != nullptr) prefetch(rule.bias + j, 1);
        }
      }
    }
    W x[runs][run];
    unroll<runs * run>([&](auto e) { x[e / run][e % run] = static_cast<W>(given[e / run][e % run]); });
    const auto reduced = [&](W value, auto f, auto op, int row) {
      each_run([&](auto i, int /*j*/) { unroll<run>([&](auto e) { value = op(value, f(x[i][e])); }); });
      return across_team(t, value, op, &slots(row, 0));
    };

    Summary<W> summary{0, 0, static_cast<W>(work.length), 1};
    TEGEL_NO_UNROLL
    for (bool is_last = !Rule::may_overflow;; is_last = true) {
      if (rule.has_centre()) {
        const W folded = reduced(
            rule.identity(), [&](W value) { return rule.sample(value, first); }, typename Rule::Fold{}, 0);
        summary.centre = rule.centre(folded, first, summary.count);
      }
      const auto term = [&](W& value) {
        const W found = rule.term(value, summary.centre);
        if constexpr (Rule::scales_terms) value = found;
        return found;
      };
      summary.spread = reduced(W{0}, term, plus{}, 1);
      if (is_last || !warp_any(t, !isfinite(summary.spread))) break;
      if (!isfinite(summary.spread)) summary.factor = Rule::shrink;
      unroll<runs * run>([&](auto e) { x[e / run][e % run] *= summary.factor; });
      first *= summary.factor;
      if (t.block_size.x > warp_size) t.barrier();
    }

    if constexpr (Rule::needs_first) warp_barrier(t);  // in place, another lane may overwrite the first element
    const W scale = rule.scale(summary);
    Out* const out = static_cast<Out*>(work.out) + line * pitches[1];
    unroll<runs * run>([&](auto e) {
      W& value = x[e / run][e % run];
      value = Rule::scales_terms ? value * scale : rule.apply(value, summary.centre, scale);
    });
    if constexpr (Rule::is_affine) {
      const auto combine = [&](const Weight* line_values, auto op) {
        if (line_values == nullptr) return;
        unroll<runs>([&](auto i) {
          const Array<W, run> values = weights_at(line_values + (int{i} * apart < left ? start + int{i} * apart : 0));
          unroll<run>([&](auto e) { x[i][e] = op(x[i][e], values[e]); });
        });
      };
      combine(rule.weight, multiplies{});
      combine(rule.bias, plus{});
    }
    each_run([&](auto i, int j) {
      Array<Out, run> results;
      unroll<run>([&](auto e) { results[e] = static_cast<Out>(x[i][e]); });
      store_run(out + j, results);
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
