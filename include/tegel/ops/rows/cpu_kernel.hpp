#pragma once

#include "tegel/kernel/scope.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/ops/rows/cpu_loops.hpp"
#include "tegel/ops/rows/rules.hpp"

// Softmax and the norms on the CPU: plain loops that vectorise, over pieces that stay in the cache. Loops work on
// copies of their settings, which the compiler knows that no store can change.
namespace TEGEL_NAMESPACE::ops::detail {

/// A block takes one piece of up to `count` lines, which are neighbours along an axis of `width`, `steps` apart.
struct LineGroup {
  static constexpr int widest = 512;
  Index width;
  Coord<2> steps;
  int count;
  bool streams;
};

inline constexpr KernelTemplate direct_lines{"DirectLines", 3, 2, "tegel/ops/rows/cpu_kernel.hpp"};

/// SIMD lanes go `Across` neighbouring lines, or else along lines of stride 1.
template <class T, class Out, class Weight, int Kind, bool Across>
struct DirectLines {
  static constexpr KernelId id = direct_lines(dtype_of<T>, dtype_of<Out>, dtype_of<Weight>, Kind, Across);
  static constexpr LaunchOptions options{0, 0, Target::cpu};
#ifndef TEGEL_CUDA_ONLY  // a bundle needs only its name
  using Rule = LineRule<T, Weight, Kind>;
  using W = typename Rule::Number;

  /// `terms` is empty, or has room for a line's terms where the output cannot hold them. They are then computed once.
  TEGEL_FN void operator()(Block<1> blk, const Lines& work, const LineGroup& group,
                           [[maybe_unused]] Shared<W, dyn> terms) const {
    const Index block = work.ordered(blk.index.x, blk.grid_size.x);
    const Index skipped = block % ceil_div(group.width, group.count) * group.count;
    const Index line = block / ceil_div(group.width, group.count) * group.width + skipped;
    const auto lines = static_cast<int>(tegel::min(group.width - skipped, group.count));
    const Index piece = work.ordered(blk.index.y, blk.grid_size.y);
    const Index origin = piece * work.piece_length;
    const Coord<2> start = work.starts.offsets(line);
    Piece at{static_cast<const T*>(work.in) + (start[0] + origin * work.strides[0]),
             static_cast<Out*>(work.out) + (start[1] + origin * work.strides[1]),
             line,
             piece,
             origin,
             static_cast<int>(tegel::min(work.length - origin, work.piece_length))};
    if constexpr (Across) {
      side_by_side(work, at, group.steps, lines);
    } else {
      const StreamingStores stores;
      for (; at.line < line + lines; ++at.line, at.in += group.steps[0], at.out += group.steps[1])
        along(work, at, terms.size() > 0 ? terms.data() : nullptr, at.in + group.steps[0],
              group.streams ? &stores : nullptr);
    }
  }

 private:
  struct Piece {
    const T* in;
    Out* out;
    Index line;
    Index number;
    Index origin;
    int count;
  };

  static constexpr int run = std::is_same_v<T, bf16> && std::is_same_v<Out, T> && std::is_same_v<Weight, T> ? 2 : 1;

  /// Whether the terms serve only results that are rounded a thousand times as coarsely.
  static constexpr bool is_coarse = LineKind{Kind} == LineKind::softmax && std::is_same_v<Out, bf16>;

  /// During its longest step, the output and the `next` line come into the cache.
  TEGEL_FN static void along(const Lines& work, const Piece at, [[maybe_unused]] W* terms, const T* next,
                             const StreamingStores* streams) {
    const Rule rule(work);
    LineRuns<run> line{at.count, streams,
                       static_cast<Index>(reinterpret_cast<std::uintptr_t>(at.out) / sizeof(Out) % run)};
    const auto elements = [in = at.in](W factor) {
      return [in, factor](auto part) { return scaled<Rule>(part.template read<W>(in), factor); };
    };
    const auto fetch = [next, streams, out = at.out](Index first) {
      if (Rule::is_affine && sizeof(T) >= 4) return;  // it has too little work to hide anything behind
      prefetch(next + first, run * loop_chunk * int{sizeof(T)});
      if (streams == nullptr) prefetch(out + first, run * loop_chunk * int{sizeof(Out)});
    };
    const auto idle = [](Index /*first*/) {};
    Summary<W> summary{0, 0, static_cast<W>(at.count), 1};
    if (work.pass == LinePass::apply) summary = work.total<W>(at.line);
    while (work.pass != LinePass::apply) {
      const auto x = elements(summary.factor);
      if (const W first = x(RunPart<1>{0}); rule.has_centre()) {
        const auto sample = [x, first](auto part) { return Rule::sample(x(part), first); };
        const W folded = line.fold(rule.identity(), sample, typename Rule::Fold{}, idle);
        summary.centre = rule.centre(folded, first, summary.count);
      }
      const auto term = [x, centre = summary.centre](auto part) { return Rule::term(x(part), centre); };
      if constexpr (Rule::scales_terms) {
        if constexpr (std::is_same_v<Out, W>) terms = terms != nullptr ? terms : at.out;
        if (work.pass == LinePass::whole && terms != nullptr) {
          if (static_cast<void*>(terms) == at.out) line.streams = nullptr;
          summary.spread = line.template keep_exps<is_coarse>(
              terms, [x, centre = summary.centre](auto part) { return x(part) - centre; }, fetch);
          const W scale = line_scale<Kind>(rule, work, at.line, summary, true);
          return line.store(
              at.out, [=](auto part) { return terms[part.apart(line.runs())] * scale; }, idle);
        }
      }
      summary.spread = line.fold(W{0}, term, plus{}, [=](Index first) {
        if (!Rule::is_affine || streams == nullptr) fetch(first);
      });
      if (!Rule::may_overflow || summary.factor != 1 || isfinite(summary.spread)) break;
      summary.factor = Rule::shrink;
    }
    if (work.pass == LinePass::summarize) {
      work.summary<W>(at.line, at.number) = summary;
      return;
    }
    const auto x = elements(summary.factor);
    const W centre = summary.centre;
    const W scale = line_scale<Kind>(rule, work, at.line, summary, true);
    const auto plain = [=](auto part) { return Rule::apply(x(part), centre, scale); };
    if constexpr (Rule::is_affine) {
      // A loop for each case, since one that asks does not vectorise.
      const auto of = [origin = at.origin](const Weight* values, auto part) {
        return part.template read<W>(values + origin);
      };
      const auto weighted = [=](auto part) { return plain(part) * of(rule.weight, part); };
      if (rule.bias != nullptr)
        return line.store(
            at.out, [=](auto part) { return weighted(part) + of(rule.bias, part); }, fetch);
      if (rule.weight != nullptr) return line.store(at.out, weighted, fetch);
    }
    line.store(at.out, plain, fetch);
  }

  TEGEL_FN static void side_by_side(const Lines& work, const Piece at, const Coord<2> apart, int lines) {
    const Rule rule(work);
    const Coord<2> down = work.strides;
    const auto count = static_cast<W>(at.count);
    W centre[LineGroup::widest];
    W spread[LineGroup::widest];
    W factor[LineGroup::widest];
    for (int k = 0; k < lines; ++k) factor[k] = 1;
    const auto x = [&](Index i, Index k) {
      return scaled<Rule>(static_cast<W>(at.in[i * down[0] + k * apart[0]]), factor[k]);
    };
    const auto sweep = [&](auto f) {
      for (Index i = 0; i < at.count; ++i) {
        for (Index k = 0; k < lines; ++k) f(i, k);
      }
    };
    for (bool again = true; again;) {
      again = false;
      for (int k = 0; k < lines; ++k) centre[k] = rule.identity(), spread[k] = 0;
      if (work.pass == LinePass::apply) break;
      if (rule.has_centre()) {
        sweep([&](Index i, Index k) { centre[k] = typename Rule::Fold{}(centre[k], rule.sample(x(i, k), x(0, k))); });
        for (int k = 0; k < lines; ++k) centre[k] = rule.centre(centre[k], x(0, k), count);
      }
      sweep([&](Index i, Index k) { spread[k] += rule.term(x(i, k), centre[k]); });
      for (int k = 0; Rule::may_overflow && k < lines; ++k) {
        if (factor[k] == 1 && !isfinite(spread[k])) factor[k] = Rule::shrink, again = true;
      }
    }
    for (int k = 0; k < lines; ++k) {
      Summary<W> summary{centre[k], spread[k], count, factor[k]};
      if (work.pass == LinePass::summarize) work.summary<W>(at.line + k, at.number) = summary;
      if (work.pass == LinePass::apply) summary = work.total<W>(at.line + k);
      centre[k] = summary.centre;
      if (work.pass != LinePass::summarize) spread[k] = line_scale<Kind>(rule, work, at.line + k, summary, true);
      factor[k] = summary.factor;
    }
    if (work.pass == LinePass::summarize) return;
    sweep([&](Index i, Index k) {
      at.out[i * down[1] + k * apart[1]] =
          static_cast<Out>(line_result(rule, x(i, k), at.origin + i, centre[k], spread[k]));
    });
  }
#endif
};

}  // namespace TEGEL_NAMESPACE::ops::detail
