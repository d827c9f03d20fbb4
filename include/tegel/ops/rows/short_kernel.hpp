#pragma once

#include "tegel/ops/rows/rules.hpp"
#include "tegel/ops/rows/team.hpp"

// Softmax and the norms on a GPU, for lines of a few elements with any strides. A thread has several whole lines.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int short_threads = 128;
/// The elements that a thread holds, and so the longest line.
inline constexpr int short_elements = 8;

TEGEL_FN constexpr int short_lines_a_thread(int longest, bool are_runs, int element_bytes) {
  return short_elements / longest * (are_runs && element_bytes < 4 ? 2 : 1);
}

/// `runs` are aligned in both tensors, and of the longest length. `folded` lines lie along two axes.
enum class ShortForm { elements, runs, folded };

/// A grid's x goes through `count` lines that lie `pitches` apart. If they are folded, each `width` of them lie `folds`
/// from the last.
struct ShortWalk {
  Index count;
  Coord<2> pitches;
  Divisor width;
  Coord<2> folds;
};

inline constexpr KernelTemplate short_lines{"ShortLines", 3, 3, "tegel/ops/rows/short_kernel.hpp"};

/// For lines of at most `Longest`. A grid's y goes through `starts`.
template <class T, class Out, class Weight, int Kind, int Longest, int Form = 0>
struct ShortLines {
  static constexpr KernelId id = short_lines(dtype_of<T>, dtype_of<Out>, dtype_of<Weight>, Kind, Longest, Form);
  static constexpr bool are_runs = ShortForm{Form} == ShortForm::runs;
  static constexpr LaunchOptions options{short_threads, 0, Target::gpu};
  static constexpr int lines = short_lines_a_thread(Longest, are_runs, sizeof(T));
  using Rule = LineRule<T, Weight, Kind>;
  using W = typename Rule::Number;

  TEGEL_FN static Summary<W> summary_of(const Rule& rule, const W (&x)[Longest], int length, W factor) {
    Summary<W> summary{0, 0, static_cast<W>(length), factor};
    W folded = rule.identity();
    unroll<Longest>([&](auto i) {
      if (int{i} < length) folded = typename Rule::Fold{}(folded, rule.sample(x[i], x[0]));
    });
    if (rule.has_centre()) summary.centre = rule.centre(folded, x[0], summary.count);
    unroll<Longest>([&](auto i) {
      if (int{i} < length) summary.spread += rule.term(x[i], summary.centre);
    });
    return summary;
  }

  TEGEL_FN void operator()(Thread t, const ShortWalk& walk, const Lines& work) const {
    const Rule rule(work);
    const int length = are_runs ? Longest : static_cast<int>(work.length);
    const Index first = t.block.x * (lines * short_threads) + t.local.x;
    const Coord<2> start = work.starts.offsets(t.block.y);
    const auto at = [&](auto* data, int side, Index line) {
      if constexpr (ShortForm{Form} == ShortForm::folded) {
        auto fold = static_cast<unsigned>(first + line * short_threads);
        const unsigned place = walk.width.take(fold);
        return data + (start[side] + fold * walk.folds[side] + place * walk.pitches[side]);
      } else {
        return data + (start[side] + first * walk.pitches[side]) + line * short_threads * walk.pitches[side];
      }
    };
    const auto exists = [&](Index line) { return first + line * short_threads < walk.count; };
    std::conditional_t<are_runs, HeldRun<T, Longest>, Array<T, Longest>> given[lines] = {};
    unroll<lines>([&](auto line) {
      const T* const from = at(static_cast<const T*>(work.in), 0, line);
      if constexpr (are_runs) {
        if (exists(line)) given[line] = tegel::bit_cast<HeldRun<T, Longest>>(load_run<T, Longest>(from));
      } else {
        unroll<Longest>([&](auto i) {
          if (exists(line) && int{i} < length) given[line][i] = from[i * work.strides[0]];
        });
      }
    });
    // These are read once, and before any store.
    [[maybe_unused]] W weights[Longest], biases[Longest];
    if constexpr (Rule::is_affine) {
      unroll<Longest>([&](auto i) {
        weights[i] = rule.weight != nullptr && int{i} < length ? static_cast<W>(rule.weight[i]) : 1;
        biases[i] = rule.bias != nullptr && int{i} < length ? static_cast<W>(rule.bias[i]) : static_cast<W>(-0.0);
      });
    }
    unroll<lines>([&](auto line) {
      if (!exists(line)) return;
      W x[Longest];
      unroll<Longest>([&](auto i) { x[i] = static_cast<W>(tegel::bit_cast<Array<T, Longest>>(given[line])[i]); });
      Summary<W> summary = summary_of(rule, x, length, 1);
      if (Rule::may_overflow && !isfinite(summary.spread)) {
        unroll<Longest>([&](auto i) { x[i] *= Rule::shrink; });
        summary = summary_of(rule, x, length, Rule::shrink);
      }
      const W scale = rule.scale(summary);
      unroll<Longest>([&](auto i) {
        x[i] = rule.apply(x[i], summary.centre, scale);
        if constexpr (Rule::is_affine) x[i] = x[i] * weights[i] + biases[i];
      });
      Out* const to = at(static_cast<Out*>(work.out), 1, line);
      if constexpr (are_runs) {
        store_as_run<Longest>(to, x);
      } else {
        unroll<Longest>([&](auto i) {
          if (int{i} < length) to[i * work.strides[1]] = static_cast<Out>(x[i]);
        });
      }
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
