#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/ops/rows/rules.hpp"
#include "tegel/ops/rows/team.hpp"

// Softmax and the norms on a GPU, for lines that stay in the registers of a team of threads. The code is short: a small
// launch spends much of its time fetching instructions.
namespace TEGEL_NAMESPACE::ops::detail {

/// How a team comes by its line. All but `across` take lines without gaps and of one pitch; x then counts a team's
/// threads, which are within a warp or are the whole block, and y the block's lines.
enum class Holding {
  along,
  /// From the block's lines in shared memory. They follow one another, and go there and back in runs of 16 bytes.
  staged,
  /// Neighbouring threads take neighbouring lines, with any strides: x counts lines, and y a team's threads.
  across
};

/// What is known of a norm when its kernel is compiled. With 0, nothing is.
struct NormForm {
  static constexpr int known = 1, centred = 2, weight = 4, bias = 8;
};

TEGEL_FN constexpr int held_threads(Holding how) { return how == Holding::across ? 1024 : 512; }

/// The most elements that a thread holds.
TEGEL_FN constexpr int held_elements(int element_bytes) { return element_bytes > 4 ? 16 : 32; }

/// Its runs in the kernels that a program carries ahead of time.
TEGEL_FN constexpr int general_runs(Holding how, int run, int element_bytes) {
  return how == Holding::across ? held_elements(element_bytes) : (run > 1 ? 4 : 8);
}

/// The runs that a thread holds are a multiple of this, so that lengths share kernels.
TEGEL_FN constexpr int held_step(Index runs) { return runs > 8 ? 4 : (runs > 4 ? 2 : 1); }

inline constexpr KernelTemplate held_lines{"HeldLines", 3, 6, "tegel/ops/rows/held_kernel.hpp"};

/// Each thread holds up to `Runs` aligned runs of `Run` elements. A team has a power of two of threads; if they are
/// given as `Lanes`, a line needs all of its runs but those of the last step.
template <class T, class Out, class Weight, int Kind, int How, int Run, int Runs, int Lanes = 0, int Form = 0>
struct HeldLines {
  static constexpr KernelId id =
      held_lines(dtype_of<T>, dtype_of<Out>, dtype_of<Weight>, Kind, How, Run, Runs, Lanes, Form);
  static constexpr Holding how = Holding{How};
  static constexpr bool across = how == Holding::across;
  static constexpr int whole = 16 / sizeof(T);
  /// Few weights are loaded beside the line. Many, with as many biases, need more registers than two full blocks have.
  static constexpr bool early =
      Form != 0 && Runs * Run * ((Form & NormForm::bias) != 0 ? 2 : 1) * tegel::max(int{sizeof(Weight)}, 4 / Run) <=
                       (sizeof(Weight) < 4 ? 64 : 96);
  static constexpr bool is_large =
      (Form & NormForm::bias) != 0 && !across && Runs * Run * sizeof(Computed<T>) > 96 && Lanes <= 256;
  static constexpr LaunchOptions options{is_large ? 256 : held_threads(how), across ? 1 : (is_large ? 3 : 2),
                                         Target::gpu};
  using Rule = LineRule<T, Weight, Kind>;
  using W = typename Rule::Number;
  using Weights = Array<Weight, Run>[Runs];
  using Slots = Shared<W, 2, (across ? held_threads(how) : warp_size)>;

  TEGEL_FN static constexpr bool is_sure(int i) { return Lanes > 0 && i < Runs - held_step(Runs); }

  /// Moves the elements from `lead` to `end` with all of the block's threads. Both pointers are aligned.
  template <class Move>
  TEGEL_FN static void move_block(const Thread& t, T* to, const T* from, int lead, int end, Move move) {
    const int me = t.local.y * t.block_size.x + t.local.x;
    const int first = lead > 0 ? whole : 0, last = end / whole * whole;
    TEGEL_NO_UNROLL
    for (int j = first + me * whole; j < last; j += t.block_size.x * t.block_size.y * whole)
      move(to + j, from + j, Const<whole>{});
    const int j = me < whole ? me : tegel::max(last, first) + me - whole;
    if (j >= lead && j < (me < whole ? tegel::min(first, end) : end)) move(to + j, from + j, Const<1>{});
  }

  /// Unless `ahead` is 0, a team asks the cache for the line that comes so many later. Of staged lines it takes one in
  /// each of its `turns`.
  TEGEL_FN void operator()(Thread t, const Coord<2>& pitches, int ahead, [[maybe_unused]] int turns, const Lines& work,
                           Slots slots, [[maybe_unused]] Shared<T, dyn> staged) const {
    const int teams = across ? t.block_size.x : t.block_size.y;
    const int team = across ? t.local.x : t.local.y;
    const auto* const in = static_cast<const T*>(work.in);
    const Index count = work.starts.count();
    if constexpr (how == Holding::staged) {
      const auto length = static_cast<int>(work.length);
      const Index first = t.block.x * (teams * turns), corner = first * length;
      const auto lines = static_cast<int>(tegel::min(count - first, teams * turns));
      // The block's elements lie as far from an aligned run in shared memory as they do in both tensors.
      const auto lead = static_cast<int>((reinterpret_cast<std::uintptr_t>(in) / sizeof(T) + corner) % whole);
      move_block(t, staged.data(), in + (corner - lead), lead, lead + lines * length,
                 [](T* to, const T* from, auto size) { copy_run_async<size>(to, from); });
      commit_copies(t);
      if (ahead > 0 && first + team + ahead < count)
        prefetch(in + ((first + team + ahead) * length + t.local.x * Run), 1);
      wait_copies(t);
      t.barrier();
      TEGEL_NO_UNROLL
      for (int line = team; line - team < lines; line += teams) {
        T* const own = staged.data() + (lead + line * length);
        take_line(t, work, line < lines, own, own, 0, slots);
      }
      t.barrier();
      move_block(t, static_cast<T*>(work.out) + (corner - lead), staged.data(), lead, lead + lines * length,
                 [](T* to, const T* from, auto size) { store_run(to, load_run<T, size>(from)); });
    } else {
      const Index line = t.block.x * teams + team;
      const Coord<2> at = across ? work.starts.offsets(line) : Coord<2>{line * pitches[0], line * pitches[1]};
      take_line(t, work, line < count, in + at[0], static_cast<Out*>(work.out) + at[1],
                line + ahead < count ? ahead * pitches[0] : 0, slots);
    }
  }

  /// A line that comes later lies so many elements `ahead`, unless that is 0.
  TEGEL_FN static void take_line(const Thread& t, const Lines& work, bool exists, const T* in, Out* out, Index ahead,
                                 const Slots& slots) {
    const Rule rule(work);
    const auto has = [](int flag, bool otherwise) { return Form == 0 ? otherwise : (Form & flag) != 0; };
    const int lanes = Lanes > 0 ? Lanes : (across ? t.block_size.y : t.block_size.x);
    const int step = across ? t.block_size.x : 1;
    const int start = (across ? t.local.y : t.local.x) * Run;
    const auto length = static_cast<int>(work.length);
    const int mine = exists ? (length - start + lanes * Run - 1) >> ctz(lanes * Run) : 0;
    const Coord<2> strides = across ? work.strides : Coord<2>{1, 1};
    // Calls f(number, address) for the thread's runs in a line at `from`.
    const auto each_run = [&](bool with_line, auto* from, Index stride, auto f) {
      from += start * stride;
      TEGEL_UNROLL
      for (int i = 0; i < Runs; ++i, from += lanes * Run * stride) {
        if (is_sure(i) ? with_line : i < mine) f(i, from);
      }
    };
    [[maybe_unused]] const auto fetch = [&](const Weight* from, Weights& to) {
      TEGEL_UNROLL
      for (int i = 0, j = start; i < Runs; ++i, j += lanes * Run)
        to[i] = run_at<Run>(is_sure(i) || j < length ? from + j : from);
    };
    [[maybe_unused]] Weights weights = {}, biases = {};
    if constexpr (Rule::is_affine && early) {
      if (has(NormForm::weight, false)) fetch(rule.weight, weights);
      if (has(NormForm::bias, false)) fetch(rule.bias, biases);
      warp_barrier(t);  // or ptxas puts these loads off until the line has come
    }
    HeldRun<T, Run> given[Runs] = {};
    each_run(exists, in, strides[0],
             [&](int i, const T* from) { given[i] = tegel::bit_cast<HeldRun<T, Run>>(load_run<T, Run>(from)); });
    W first = Rule::needs_first && exists ? static_cast<W>(in[0]) : 0;
    if constexpr (Rule::is_affine && !early) {
      TEGEL_NO_UNROLL
      for (int j = start; t.block.x == 0 && j < length; j += lanes * Run) {
        if (has(NormForm::weight, rule.weight != nullptr)) prefetch(rule.weight + j, 1);
        if (has(NormForm::bias, rule.bias != nullptr)) prefetch(rule.bias + j, 1);
      }
    }
    // Registers hold too few long lines to keep the memory busy.
    if (Run > 1 && (Lanes == 0 || Lanes > 128) && ahead != 0 && 4 * start < length) prefetch(in + ahead + 4 * start, 1);
    W x[Runs][Run];
    const auto each = [&](auto f) {
      TEGEL_UNROLL
      for (int e = 0; e < Runs * Run; ++e) f(x[e / Run][e % Run], e / Run, e % Run);
    };
    each([&](W& value, int i, int e) { value = widened<W>(tegel::bit_cast<Array<T, Run>>(given[i]))[e]; });
    const auto reduced = [&](W value, auto f, auto op, int row) {
      each_run(true, in, 0,
               [&](int i, const T* /*from*/) { unroll<Run>([&](auto e) { value = op(value, f(x[i][e])); }); });
      return across_team(t, step, lanes, value, op, &slots(row, 0));
    };

    Summary<W> summary{0, 0, static_cast<W>(length), 1};
    TEGEL_NO_UNROLL
    for (bool is_last = !Rule::may_overflow;; is_last = true) {
      if (has(NormForm::centred, rule.has_centre())) {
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
      // Where teams span several warps, each warp has a thread of every team. So they all vote alike.
      if (is_last || !warp_any(t, !isfinite(summary.spread))) break;
      if (!isfinite(summary.spread)) summary.factor = Rule::shrink;
      each([&](W& value, int /*i*/, int /*e*/) { value *= summary.factor; });
      first *= summary.factor;
      if (lanes > 1 && lanes * step > warp_size) t.barrier();
    }

    if constexpr (Rule::needs_first) warp_barrier(t);  // in place, another lane may overwrite the first element
    const W scale = rule.scale(summary);
    each([&](W& value, int /*i*/, int /*e*/) {
      value = Rule::scales_terms ? value * scale : rule.apply(value, summary.centre, scale);
    });
    if constexpr (Rule::is_affine) {
      const auto combine = [&](int flag, const Weight* from, Weights& values, auto op) {
        if (!has(flag, from != nullptr)) return;
        if (!early) fetch(from, values);
        each([&](W& value, int i, int e) { value = op(value, widened<W>(values[i])[e]); });
      };
      combine(NormForm::weight, rule.weight, weights, multiplies{});
      combine(NormForm::bias, rule.bias, biases, plus{});
    }
    each_run(exists, out, strides[1], [&](int i, Out* to) { store_as_run<Run>(to, x[i]); });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
