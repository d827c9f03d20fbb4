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

inline constexpr KernelTemplate short_lines{"ShortLines", 3, 3, "tegel/ops/rows/short_kernel.hpp"};

/// For lines of at most `Longest`. A grid's x goes along `count` lines that lie `pitches` apart, and y through
/// `starts`. With `AreRuns`, each line is an aligned run of that length in both tensors.
template <class T, class Out, class Weight, int Kind, int Longest, bool AreRuns = false>
struct ShortLines {
  static constexpr KernelId id = short_lines(dtype_of<T>, dtype_of<Out>, dtype_of<Weight>, Kind, Longest, AreRuns);
  static constexpr LaunchOptions options{short_threads, 0, Target::gpu};
  static constexpr int lines = short_lines_a_thread(Longest, AreRuns, sizeof(T));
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
    const int length = AreRuns ? Longest : static_cast<int>(work.length);
    const Index first = t.block.x * (lines * short_threads) + t.local.x;
    const Coord<2> start = work.starts.offsets(t.block.y);
    const T* const in = static_cast<const T*>(work.in) + (start[0] + first * pitches[0]);
    Out* const out = static_cast<Out*>(work.out) + (start[1] + first * pitches[1]);
    const auto exists = [&](Index line) { return first + line * short_threads < count; };
    std::conditional_t<AreRuns, HeldRun<T, Longest>, Array<T, Longest>> given[lines] = {};
    unroll<lines>([&](auto line) {
      const T* const from = in + line * short_threads * pitches[0];
      if constexpr (AreRuns) {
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
      Out* const to = out + line * short_threads * pitches[1];
      if constexpr (AreRuns) {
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
