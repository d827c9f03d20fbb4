#pragma once

#include "tegel/kernel/cluster.hpp"
#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/ops/rows/rules.hpp"
#include "tegel/ops/rows/team.hpp"

// Softmax and the norms on a GPU. A team of threads reads its piece of a line once, into shared memory, and each thread
// takes all three steps over the elements that it brought. The blocks of a cluster hold the pieces of the same lines.
namespace TEGEL_NAMESPACE::ops::detail {

/// How a block's threads share its lines. Teams have a power of two of threads.
struct Teams {
  static constexpr int most_threads = 512;
  /// Whether neighbouring threads take neighbouring lines. If so x counts lines and y a team's threads; if not, the
  /// reverse, and a team is within a warp or is the whole block.
  bool across = false;
  /// Whether elements can move in runs, and the multiple of elements in memory at which pieces are cut.
  bool has_runs = false;
  int boundary = 1;
  /// The teams of a block that have a line.
  int lines = 1;
};

/// One thread's part in a piece of a line. Its places count from where the piece would start if the line reached there.
template <class Rule, class T, class Out>
class TeamMember {
  using W = typename Rule::Number;

 public:
  static constexpr int run = run_length(sizeof(T), sizeof(Out));

  TEGEL_FN TeamMember(const Thread& t, const Lines& work, const Teams& teams, Span<T> staged)
      : lane(teams.across ? t.local.y : t.local.x),
        lanes(teams.across ? t.block_size.y : t.block_size.x),
        team(teams.across ? t.local.x : t.local.y),
        piece(work.ordered(t.block.y, t.grid_size.y)),
        line(team < teams.lines ? work.ordered(t.block.x, t.grid_size.x) * teams.lines + team : work.starts.count()),
        work_(work),
        step_(teams.across ? t.block_size.x : 1),
        staged_(staged),
        base_(teams.across ? team : team * work.piece_length) {
    if (!has_line()) return;
    const Coord<2> start = work.starts.offsets(line);
    Out* const out = static_cast<Out*>(work.out) + start[1];
    const auto lead = static_cast<int>(reinterpret_cast<std::uintptr_t>(out) / sizeof(Out));
    origin_ = piece * work.piece_length - (lead & (teams.boundary - 1));
    in_ = static_cast<const T*>(work.in) + (start[0] + origin_ * work.strides[0]);
    out_ = out + origin_ * work.strides[1];
    from_ = origin_ < 0 ? static_cast<int>(-origin_) : 0;
    const int to = static_cast<int>(tegel::clamp(work.length - origin_, Index{from_}, Index{work.piece_length}));
    count = to - from_;
    runs_from_ = (from_ + run - 1) & -run;
    runs_to_ = teams.has_runs ? tegel::max(to & -run, runs_from_) : runs_from_;
  }

  TEGEL_FN bool has_line() const { return line < work_.starts.count(); }
  TEGEL_FN bool spans_warps() const { return step_ * lanes > warp_size; }

  TEGEL_FN void stage(const Thread& t) const {
    visit_runs<1>([](int j) { return j; },
                  [&](int j, int /*same*/) { copy_run_async<run>(&staged_(base_ + j), in_ + j); });
    int next = from_ + lane;
    // Elements that are too small to go in the background go several at a time.
    constexpr int batch = 16;
    for (; sizeof(T) < 4 && runs_to_ == runs_from_ && next + (batch - 1) * lanes < from_ + count;
         next += batch * lanes) {
      T held[batch];
      const T* from = in_ + next * work_.strides[0];
      unroll<batch>([&](auto i) { held[i] = *from, from += lanes * work_.strides[0]; });
      unroll<batch>([&](auto i) { staged_(base_ + (next + int{i} * lanes) * step_) = held[i]; });
    }
    visit_rest([&](int j) { copy_run_async<1>(&staged_(base_ + j * step_), in_ + j * work_.strides[0]); },
               next - from_ - lane);
    commit_copies(t);
  }

  TEGEL_FN W first() const { return count > 0 ? static_cast<W>(in_[from_ * work_.strides[0]]) : 0; }

  /// Multiplies this thread's elements by the rule's `shrink` where they lie, so that other lines pay nothing for it.
  TEGEL_FN void shrink() const {
    const auto one = [&](int j) {
      T& x = staged_(base_ + j * step_);
      x = static_cast<T>(static_cast<W>(x) * Rule::shrink);
    };
    visit_runs<1>([](int j) { return j; },
                  [&](int j, int /*same*/) {
                    TEGEL_NO_UNROLL
                    for (int e = 0; e < run; ++e) one(j + e);
                  });
    visit_rest(one);
  }

  /// f(x) for all of the team's elements, combined by a commutative `op`. Every thread of the team gets the result.
  template <class F, class Op>
  TEGEL_FN W reduce(const Thread& t, W value, F f, Op op, W* slots) const {
    visit_runs<4>([&](int j) { return staged_run(j); },
                  [&](int /*j*/, const Vec<W, run>& x) {
                    TEGEL_UNROLL
                    for (int e = 0; e < run; ++e) value = op(value, f(x[e]));
                  });
    visit_rest([&](int j) { value = op(value, f(static_cast<W>(staged_(base_ + j * step_)))); });
    return across_team(t, step_, lanes, value, op, slots);
  }

  TEGEL_FN void write(const Rule& rule, W centre, W scale) const {
    const auto mapped = [&](int j) {
      Vec<W, run> y = staged_run(j);
      TEGEL_UNROLL
      for (int e = 0; e < run; ++e) y[e] = rule.apply(y[e], centre, scale);
      return y;
    };
    const auto put = [&](int j, const Vec<W, run>& y) { store_as_run<run>(out_ + j, y); };
    if constexpr (Rule::is_affine) {
      const auto* const weight = rule.weight;
      const auto* const bias = rule.bias;
      const std::uintptr_t addresses =
          reinterpret_cast<std::uintptr_t>(weight) | reinterpret_cast<std::uintptr_t>(bias);
      const bool aligned = (addresses / sizeof *weight | static_cast<std::uintptr_t>(origin_)) % run == 0;
      const auto whole = [&](const auto* values, int j) { return widened<W>(run_at<run>(values + origin_ + j)); };
      if (aligned && bias != nullptr) {
        visit_runs<2>([&](int j) { return whole(weight, j) * mapped(j) + whole(bias, j); }, put);
      } else if (aligned && weight != nullptr) {
        visit_runs<2>([&](int j) { return whole(weight, j) * mapped(j); }, put);
      } else {
        // A loop for each word of an aligned run in which the weights may start.
        constexpr int words = run * sizeof *weight == 16 ? 4 : 1;
        const unsigned offset = (reinterpret_cast<std::uintptr_t>(weight) + origin_ * sizeof *weight) % 16;
        const bool shifts =
            words > 1 &&
            (bias == nullptr ||
             (reinterpret_cast<std::uintptr_t>(weight) - reinterpret_cast<std::uintptr_t>(bias)) % 16 == 0);
        const int least = origin_ < run ? run - static_cast<int>(origin_) : 0;
        const int most = shifts ? static_cast<int>(tegel::min(work_.length - origin_, INT32_MAX)) - 2 * run : -1;
        unroll<words>([&](auto word) {
          const auto loose = [&](const auto* values, int j, W otherwise) {
            if (values == nullptr) return Vec<W, run>(otherwise);
            if constexpr (words > 1) {
              if (j >= least && j <= most) return widened<W>(shifted(values + origin_ + j, word, offset));
            }
            Vec<W, run> found;
            unroll<run>([&](auto e) { found[e] = static_cast<W>(values[origin_ + j + e]); });
            return found;
          };
          if (offset / 4 % words == word)
            visit_runs<1>([&](int j) { return loose(weight, j, 1) * mapped(j) + loose(bias, j, 0); }, put);
        });
      }
    } else {
      visit_runs<2>(mapped, put);
    }
    visit_rest([&](int j) {
      const W x = static_cast<W>(staged_(base_ + j * step_));
      out_[j * work_.strides[1]] = static_cast<Out>(line_result(rule, x, origin_ + j, centre, scale));
    });
  }

  const int lane;
  const int lanes;
  const int team;
  const Index piece;
  const Index line;
  /// The elements of the piece.
  int count = 0;

 private:
  /// Calls use(j, fetch(j)) for each of this thread's whole runs. It fetches a batch at a time, so that loads overlap.
  template <int Batch, class Fetch, class Use>
  TEGEL_FN void visit_runs(Fetch fetch, Use use) const {
    const int stride = lanes * run;
    int j = runs_from_ + ((lane * run - runs_from_) & (stride - 1));
    if constexpr (Batch > 1) {
      TEGEL_NO_UNROLL
      for (; j + (Batch - 1) * stride < runs_to_; j += Batch * stride) {
        decltype(fetch(j)) held[Batch];
        TEGEL_UNROLL
        for (int i = 0; i < Batch; ++i) held[i] = fetch(j + i * stride);
        TEGEL_UNROLL
        for (int i = 0; i < Batch; ++i) use(j + i * stride, held[i]);
      }
    }
    TEGEL_NO_UNROLL
    for (; j < runs_to_; j += stride) use(j, fetch(j));
  }

  /// The 16 bytes at `from`, which lies so far into an aligned run and in this `word` of it. They are cut out of two
  /// such runs: a load of each element would take the cache as long as one of a run.
  template <class U>
  TEGEL_FN static Array<U, run> shifted(const U* from, int word, unsigned offset) {
    const auto words = tegel::bit_cast<Array<std::uint32_t, 8>>(run_at<2 * run>(from - offset / sizeof(U)));
    Array<std::uint32_t, 4> found;
    const unsigned bits = sizeof(U) < 4 ? offset % 4 * 8 : 0;
    unroll<4>([&](auto i) {
      found[i] = static_cast<std::uint32_t>((std::uint64_t{words[word + i + 1]} << 32 | words[word + i]) >> bits);
    });
    return tegel::bit_cast<Array<U, run>>(found);
  }

  TEGEL_FN Vec<W, run> staged_run(int j) const { return widened<W>(run_at<run>(&staged_(base_ + j))); }

  /// Calls f(j) for each of this thread's elements before and after all runs. Where there are none, some may be
  /// `skipped`.
  template <class F>
  TEGEL_FN void visit_rest(F f, int skipped = 0) const {
    const int in_runs = runs_to_ - runs_from_;
    if (in_runs == 0) {
      for (int j = from_ + lane + skipped; j < from_ + count; j += lanes) f(j);
      return;
    }
    TEGEL_NO_UNROLL
    for (int j = from_ + lane; j < from_ + count - in_runs; j += lanes) f(j < runs_from_ ? j : j + in_runs);
  }

  const Lines& work_;
  /// How far apart a team's threads are, and a line's elements in `staged_`.
  const int step_;
  const Span<T> staged_;
  const int base_;
  /// Place 0, as an element of the line and in both tensors.
  Index origin_ = 0;
  const T* in_ = nullptr;
  Out* out_ = nullptr;
  int from_ = 0;
  int runs_from_ = 0;
  int runs_to_ = 0;
};

inline constexpr KernelTemplate staged_lines{"StagedLines", 3, 1, "tegel/ops/rows/gpu_kernel.hpp"};

template <class T, class Out, class Weight, int Kind>
struct StagedLines {
  static constexpr KernelId id = staged_lines(dtype_of<T>, dtype_of<Out>, dtype_of<Weight>, Kind);
  using Rule = LineRule<T, Weight, Kind>;
  /// A bound of 576 threads keeps a norm of halves to 56 registers, and so makes room for a ninth block of 128.
  static constexpr LaunchOptions options{Rule::is_affine && Half<T> ? 576 : Teams::most_threads, 2, Target::gpu};
  using W = typename Rule::Number;

  /// `slots` has a row for each of the two reductions, and `pieces` one for each block of the cluster.
  TEGEL_FN void operator()(Thread t, const Lines& work, const Teams& teams, Shared<T, dyn> staged,
                           Shared<W, dyn, dyn> slots, Shared<Summary<W>, dyn, dyn> pieces) const {
    const Rule rule(work);
    const Cluster cluster(t);
    const bool clustered = pieces.extent(0) > 1;
    const TeamMember<Rule, T, Out> me(t, work, teams, staged);
    me.stage(t);
    if (clustered) cluster.arrive_relaxed();
    Summary<W> summary{0, 0, static_cast<W>(me.count), 1};
    bool is_shrunk = false;
    if (work.pass == LinePass::apply) {
      if (me.has_line()) summary = work.total<W>(me.line);
      wait_copies(t);
    } else {
      W first = Rule::needs_first && rule.has_centre() ? me.first() : 0;
      wait_copies(t);
      TEGEL_NO_UNROLL
      for (bool is_last = !Rule::may_overflow;; is_last = true) {
        if (rule.has_centre()) {
          const auto sample = [&](W x) { return rule.sample(x, first); };
          const W folded = me.reduce(t, rule.identity(), sample, typename Rule::Fold{}, &slots(0, 0));
          summary.centre = rule.centre(folded, first, summary.count);
        }
        const auto term = [&](W x) { return rule.term(x, summary.centre); };
        summary.spread = me.reduce(t, 0, term, plus{}, &slots(1, 0));
        // Where teams span several warps, each warp has a thread of every team. So they all vote alike.
        if (is_last || !warp_any(t, !isfinite(summary.spread))) break;
        if (!isfinite(summary.spread)) {
          me.shrink();
          first *= Rule::shrink;
          summary.factor = Rule::shrink;
          is_shrunk = true;
        }
        if (me.spans_warps()) t.barrier();
      }
    }
    if (work.pass == LinePass::summarize) {
      if (me.lane == 0 && me.has_line()) work.summary<W>(me.line, me.piece) = summary;
      return;
    }
    if (clustered) {
      // Each block writes to the others, so that after one barrier all reads are local and any block may end.
      cluster.wait();
      for (int rank = me.lane; rank < cluster.size(); rank += me.lanes) {
        cluster.shared_of(rank, pieces)(cluster.rank, me.team) = summary;
      }
      cluster.barrier();
      summary = pieces(0, me.team);
      TEGEL_NO_UNROLL
      for (int rank = 1; rank < cluster.size(); ++rank) summary = rule(summary, pieces(rank, me.team));
    }
    if constexpr (Rule::needs_first) warp_barrier(t);  // in place, another lane may overwrite the first element
    if (Rule::may_overflow && summary.factor != 1 && !is_shrunk) me.shrink();
    me.write(rule, summary.centre, line_scale<Kind>(rule, work, me.line, summary, me.lane == 0 && me.piece == 0));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
