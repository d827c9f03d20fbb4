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

  struct Range {
    Index first;
    int count;
  };

  TEGEL_FN Range lines_of(Index block) const {
    const Index blocks = ceil_div(width, count), skipped = block % blocks * count;
    return {block / blocks * width + skipped, static_cast<int>(tegel::min(width - skipped, count))};
  }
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
    const auto [line, lines] = group.lines_of(work.ordered(blk.index.x, blk.grid_size.x));
    const Index piece = work.ordered(blk.index.y, blk.grid_size.y);
    const Index origin = piece * work.piece_length;
    const Coord<2> start = work.starts.offsets(line);
    const Piece at{static_cast<const T*>(work.in) + (start[0] + origin * work.strides[0]),
                   static_cast<Out*>(work.out) + (start[1] + origin * work.strides[1]),
                   line,
                   piece,
                   origin,
                   static_cast<int>(tegel::min(work.length - origin, work.piece_length))};
    if constexpr (Across) {
      side_by_side(work, at, group.steps, lines);
    } else {
      along(work, at, group, lines, terms.size() > 0 ? terms.data() : nullptr);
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

  /// A line on its way through the three steps. The default is none.
  struct Passing {
    const T* in = nullptr;
    Out* out = nullptr;
    W* terms = nullptr;
    LineRuns<run> runs;
    Summary<W> summary{0, 0, 0, 1};
    W scale = 0;

    TEGEL_FN auto elements() const {
      return [in = in, factor = summary.factor](auto part) { return scaled<Rule>(part.template read<W>(in), factor); };
    }
  };

  /// Three lines at a time are each a step ahead of the next, so that reads, arithmetic and writes overlap.
  TEGEL_FN static void along(const Lines& work, const Piece at, const LineGroup& group, int lines, W* terms) {
    const Rule rule(work);
    const StreamingStores stores;
    const auto line_at = [&](Index i) {
      Out* const out = at.out + i * group.steps[1];
      Passing line{at.in + i * group.steps[0],
                   out,
                   terms,
                   {at.count, static_cast<Index>(reinterpret_cast<std::uintptr_t>(out) / sizeof(Out) % run)}};
      if constexpr (Rule::scales_terms && std::is_same_v<Out, W>) line.terms = terms != nullptr ? terms : out;
      if (work.pass != LinePass::whole) line.terms = nullptr;
      line.summary.count = static_cast<W>(at.count);
      return line;
    };
    constexpr Index far = 16384 / sizeof(T);
    const Index ahead = at.count > far ? far : ceil_div(far, at.count) * group.steps[0];
    Passing centring, spreading, storing;
    for (Index next = 0, done = 0; done < lines;) {
      if (work.pass != LinePass::apply && centring.in == nullptr && next < lines) centring = line_at(next++);
      sweep(rule, at.origin, ahead, centring, spreading, storing, group.streams ? &stores : nullptr);
      done += storing.in != nullptr ? 1 : 0;
      storing = {};
      if (work.pass == LinePass::apply && done < lines) {
        spreading = line_at(done);
        spreading.summary = work.total<W>(at.line + done);
      } else if (Rule::may_overflow && spreading.summary.factor == 1 && !isfinite(spreading.summary.spread)) {
        centring = spreading, spreading = {};
        centring.summary.factor = Rule::shrink;
        next = done + 1;
        continue;
      }
      if (spreading.in != nullptr && work.pass == LinePass::summarize) {
        work.summary<W>(at.line + done++, at.number) = spreading.summary;
      } else if (spreading.in != nullptr) {
        storing = spreading;
        storing.scale = line_scale<Kind>(rule, work, at.line + done, storing.summary, true);
      }
      spreading = centring, centring = {};
    }
  }

  /// Finds the centre of one line and the spread of another, and stores a third, some chunks of each in turn. What
  /// lies so far `ahead` of the first comes into the cache.
  TEGEL_FN static void sweep(const Rule rule, Index origin, Index ahead, Passing& centring, Passing& spreading,
                             const Passing storing, const StreamingStores* streams) {
    const Passing one = centring, two = spreading;
    const W first = one.in != nullptr ? one.elements()(RunPart<1>{0}) : 0;
    const auto sample = [x = one.elements(), first](auto part) { return Rule::sample(x(part), first); };
    const auto term = [x = two.elements(), centre = two.summary.centre](auto part) {
      return Rule::term(x(part), centre);
    };
    Chains<W, typename Rule::Fold> samples(rule.identity());
    Chains<W, plus> terms(0);
    const auto add_terms = [&](Index from, Index size) {
      if constexpr (Rule::scales_terms) {
        const auto distance = [x = two.elements(), centre = two.summary.centre](auto part) { return x(part) - centre; };
        if (two.terms != nullptr) return two.runs.template keep_exps<is_coarse>(terms, two.terms, from, size, distance);
      }
      two.runs.fold(terms, from, size, term);
    };
    const auto place = [&](Index from) { return storing.out + (storing.runs.lead + run * from); };

    // Streamed chunks start where cache lines do. What lies around them goes first, since the next line's terms will
    // take the place of its own.
    const Index centred = rule.has_centre() ? one.runs.runs() : 0, spread = two.runs.runs();
    const Index stored = storing.runs.runs();
    if (static_cast<void*>(storing.terms) == storing.out) streams = nullptr;
    const auto misfit = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(place(0)) % 64 / (run * sizeof(Out)));
    const Index head = streams != nullptr ? tegel::min(misfit, stored) : 0, tail = (stored - head) % loop_chunk;
    TEGEL_NO_UNROLL
    for (int end = head > 0 ? 0 : 1; end < (tail > 0 ? 2 : 1); ++end)
      store(rule, origin, storing, place(end * (stored - tail)), end * (stored - tail), end > 0 ? tail : head);
    storing.runs.each_single([&](auto part) {
      storing.out[part.number] = static_cast<Out>(
          line_result(rule, storing.elements()(part), origin + part.number, storing.summary.centre, storing.scale));
    });

    constexpr Index chunk = loop_chunk, turn = 4 * chunk;
    for (Index start = 0; start + chunk <= tegel::max(tegel::max(centred, spread), stored); start += turn) {
      const auto each_chunk = [start](Index runs, auto f) {
        for (Index from = start, end = tegel::min(start + turn, runs); from + chunk <= end; from += chunk) f(from);
      };
      each_chunk(one.runs.runs(),
                 [&](Index from) { prefetch(one.in + (run * from + ahead), run * chunk * sizeof(T)); });
      each_chunk(centred, [&](Index from) { one.runs.fold(samples, from, chunk, sample); });
      each_chunk(stored - head, [&](Index from) {
        alignas(64) Out staged[loop_chunk * run];
        store(rule, origin, storing, streams != nullptr ? staged : place(from), head + from, chunk);
        if (streams != nullptr) streams->copy(place(head + from), staged, sizeof staged);
      });
      each_chunk(spread, [&](Index from) { add_terms(from, chunk); });
      // A long chain would lose the small terms that follow a large one.
      if ((start + turn) % (32 * chunk) == 0) samples.restart(), terms.restart();
    }

    if (one.in != nullptr && rule.has_centre()) {
      one.runs.fold(samples, centred / chunk * chunk, centred % chunk, sample);
      W folded = samples.total();
      one.runs.each_single([&](auto part) { folded = typename Rule::Fold{}(folded, sample(part)); });
      centring.summary.centre = rule.centre(folded, first, one.summary.count);
    }
    if (two.in != nullptr) {
      add_terms(spread / chunk * chunk, spread % chunk);
      spreading.summary.spread = terms.total();
      two.runs.each_single([&](auto part) { spreading.summary.spread += term(part); });
    }
  }

  /// A loop for each case, since one that asks does not vectorise.
  TEGEL_FN static void store([[maybe_unused]] const Rule rule, [[maybe_unused]] Index origin, const Passing line,
                             Out* to, Index first, Index size) {
    const auto write = [&](auto get) { line.runs.store(to, first, size, get); };
    const W centre = line.summary.centre, scale = line.scale;
    const auto plain = [=, x = line.elements()](auto part) { return Rule::apply(x(part), centre, scale); };
    if constexpr (Rule::scales_terms) {
      if (line.terms != nullptr)
        return write([=](auto part) { return line.terms[part.apart(line.runs.count / 2)] * scale; });
    } else if constexpr (Rule::is_affine) {
      const auto of = [origin](const Weight* values, auto part) { return part.template read<W>(values + origin); };
      const auto weighted = [=](auto part) { return plain(part) * of(rule.weight, part); };
      if (rule.bias != nullptr) return write([=](auto part) { return weighted(part) + of(rule.bias, part); });
      if (rule.weight != nullptr) return write(weighted);
    }
    write(plain);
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
