#pragma once

#include "tegel/ops/rows/rules.hpp"

// Softmax and the norms on a GPU, for lines of a few elements with any strides. A thread has several whole lines.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int short_threads = 128;
/// The elements that a thread holds, and so the longest line.
inline constexpr int short_elements = 8;

inline constexpr KernelTemplate short_lines{"ShortLines", 3, 2, "tegel/ops/rows/short_kernel.hpp"};

/// For lines of at most `Longest`. A grid's x goes along `count` lines that lie `pitches` apart, and y through
/// `starts`.
template <class T, class Out, class Weight, int Kind, int Longest>
struct ShortLines {
  static constexpr KernelId id = short_lines(dtype_of<T>, dtype_of<Out>, dtype_of<Weight>, Kind, Longest);
  static constexpr LaunchOptions options{short_threads, 0, Target::gpu};
  static constexpr int lines = short_elements / Longest;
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

  TEGEL_FN void operator()(Thread t, Index count, const Coord<2>& pitches, const Lines& work) const {
    const Rule rule(work);
    const auto length = static_cast<int>(work.length);
    const Index first = t.block.x * (lines * short_threads) + t.local.x;
    const Coord<2> start = work.starts.offsets(t.block.y);
    const T* const in = static_cast<const T*>(work.in) + (start[0] + first * pitches[0]);
    Out* const out = static_cast<Out*>(work.out) + (start[1] + first * pitches[1]);
    const auto exists = [&](Index line) { return first + line * short_threads < count; };
    T given[lines][Longest] = {};
    unroll<short_elements>([&](auto e) {
      if (exists(e / Longest) && e % Longest < length)
        given[e / Longest][e % Longest] = in[e / Longest * short_threads * pitches[0] + e % Longest * work.strides[0]];
    });
    unroll<lines>([&](auto line) {
      if (!exists(line)) return;
      W x[Longest];
      unroll<Longest>([&](auto i) { x[i] = static_cast<W>(given[line][i]); });
      Summary<W> summary = summary_of(rule, x, length, 1);
      if (Rule::may_overflow && !isfinite(summary.spread)) {
        unroll<Longest>([&](auto i) { x[i] *= Rule::shrink; });
        summary = summary_of(rule, x, length, Rule::shrink);
      }
      const W scale = rule.scale(summary);
      unroll<Longest>([&](auto i) {
        if (int{i} < length)
          out[line * short_threads * pitches[1] + i * work.strides[1]] =
              static_cast<Out>(line_result(rule, x[i], i, summary.centre, scale));
      });
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
