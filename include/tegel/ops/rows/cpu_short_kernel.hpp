#pragma once

#include "tegel/ops/rows/cpu_kernel.hpp"

// Softmax and the norms on the CPU, for lines so short that starting and ending each would take most of the time.
namespace TEGEL_NAMESPACE::ops::detail {

/// The lengths that `BatchedLines` takes.
inline constexpr int batched_shortest = 16, batched_longest = 255;

inline constexpr KernelTemplate batched_lines{"BatchedLines", 3, 1, "tegel/ops/rows/cpu_short_kernel.hpp"};

/// For whole lines of stride 1. A batch of them takes each step together, in runs of one length. So the last run of a
/// line may repeat some elements of the one before it.
template <class T, class Out, class Weight, int Kind>
struct BatchedLines {
  static constexpr KernelId id = batched_lines(dtype_of<T>, dtype_of<Out>, dtype_of<Weight>, Kind);
  static constexpr LaunchOptions options{0, 0, Target::cpu};
#ifndef TEGEL_CUDA_ONLY  // a bundle needs only its name
  using Rule = LineRule<T, Weight, Kind>;
  using W = typename Rule::Number;

  TEGEL_FN void operator()(Block<1> blk, const Lines& work, const LineGroup& group) const {
    const Rule rule(work);
    const Runs runs{static_cast<int>(work.length)};
    const auto [first, lines] = group.lines_of(blk.index.x);
    const Coord<2> start = work.starts.offsets(first), steps = group.steps;
    const T* const in = static_cast<const T*>(work.in) + start[0];
    [[maybe_unused]] alignas(64) Line weights, biases;
    if constexpr (Rule::is_affine) {
      // A sum with -0 changes no number.
      runs.each([&](int i, int /*place*/) { weights[i] = 1, biases[i] = -W{0}; });
      if (rule.weight != nullptr) runs.widen(weights, rule.weight);
      if (rule.bias != nullptr) runs.widen(biases, rule.bias);
    }
    alignas(64) Line x[batch];
    for (int done = 0; done < lines; done += batch) {
      const int count = tegel::min(lines - done, batch);
      for (int k = 0; k < count; ++k) runs.widen(x[k], in + (done + k) * steps[0]);
      Summary<W> summaries[batch];
      summarize(rule, runs, x, count, summaries);
      W scales[batch];
      for (int k = 0; k < count; ++k) scales[k] = line_scale<Kind>(rule, work, first + done + k, summaries[k], true);
      for (int k = 0; k < count; ++k) {
        if (done + batch + k < lines) prefetch(in + (done + batch + k) * steps[0], runs.length * sizeof(T));
        Out* const out = static_cast<Out*>(work.out) + (start[1] + (done + k) * steps[1]);
        runs.each([&, centre = summaries[k].centre, scale = scales[k]](int i, int place) {
          const W y = Rule::scales_terms ? x[k][i] * scale : Rule::apply(x[k][i], centre, scale);
          out[place] = static_cast<Out>(Rule::is_affine ? y * weights[i] + biases[i] : y);
        });
      }
    }
  }

 private:
  static constexpr int run = batched_shortest, batch = 16;
  using Line = W[round_up(batched_longest, run)];

  struct Runs {
    int length;

    /// Where the last run lies in a `Line`.
    TEGEL_FN int last() const { return (length - 1) / run * run; }

    /// Calls f(i, place) for each element of a `Line`, with its place in a tensor's line.
    template <class F>
    TEGEL_FN void each(F f) const {
      for (int from = 0; from < length; from += run)
        each_lane<run>([&, place = tegel::min(from, length - run)](int lane) { f(from + lane, place + lane); });
    }

    template <class From>
    TEGEL_FN void widen(W* to, const From* from) const {
      each([&](int i, int place) { to[i] = static_cast<W>(from[place]); });
    }
  };

  /// totals[k] = f(k)(element) for those of line k, combined by a commutative `op`.
  template <class F, class Op>
  TEGEL_FN static void fold(const Runs runs, Line* x, int count, W identity, F f, Op op, W* totals) {
    alignas(64) W lanes[batch * run];
    const int last = runs.last(), repeated = last + run - runs.length;
    for (int k = 0; k < count; ++k) {
      const auto get = f(k);
      alignas(64) W own[run];
      each_lane<run>([&](int lane) {
        const W value = get(x[k][last + lane]);
        own[lane] = lane < repeated ? identity : value;
      });
      for (int from = 0; from < last; from += run)
        each_lane<run>([&](int lane) { own[lane] = op(own[lane], get(x[k][from + lane])); });
      each_lane<run>([&](int lane) { lanes[k * run + lane] = own[lane]; });
    }
    for (int k = count; k < batch; ++k) each_lane<run>([&](int lane) { lanes[k * run + lane] = identity; });
    fold_neighbours(lanes, op, totals);
  }

  template <int Count, class Op>
  TEGEL_FN static void fold_neighbours(const W (&values)[Count], Op op, W* totals) {
    alignas(64) W halved[Count / 2];
    W* const to = Count / 2 == batch ? totals : halved;
    each_lane<Count / 2>([&](Index i) { to[i] = op(values[2 * i], values[2 * i + 1]); });
    if constexpr (Count / 2 > batch) fold_neighbours(halved, op, totals);
  }

  /// Leaves in `x` the terms where the rule scales those, and otherwise the elements times their lines' factors.
  TEGEL_FN static void summarize(const Rule rule, const Runs runs, Line* x, int count, Summary<W>* summaries) {
    const auto length = static_cast<W>(runs.length);
    alignas(64) W centres[batch] = {}, spreads[batch], factors[batch];
    for (W& factor : factors) factor = 1;
    for (bool again = true; again;) {
      if (rule.has_centre()) {
        const auto sample = [&](int k) { return [first = x[k][0]](W value) { return Rule::sample(value, first); }; };
        fold(runs, x, count, rule.identity(), sample, typename Rule::Fold{}, centres);
        for (int k = 0; k < count; ++k) centres[k] = rule.centre(centres[k], x[k][0], length);
      }
      const auto term = [&](int k) {
        return [centre = centres[k]](W& value) {
          const W found = Rule::term(value, centre);
          if constexpr (Rule::scales_terms) value = found;
          return found;
        };
      };
      fold(runs, x, count, 0, term, plus{}, spreads);
      again = false;
      for (int k = 0; Rule::may_overflow && k < count; ++k) {
        if (isfinite(spreads[k]) || factors[k] != 1) continue;
        runs.each([&](int i, int /*place*/) { x[k][i] *= Rule::shrink; });
        factors[k] = Rule::shrink, again = true;
      }
    }
    for (int k = 0; k < count; ++k) summaries[k] = {centres[k], spreads[k], length, factors[k]};
  }
#endif
};

}  // namespace TEGEL_NAMESPACE::ops::detail
