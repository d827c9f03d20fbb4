#pragma once

#include <cstring>

#include "tegel/kernel/combine.hpp"
#include "tegel/kernel/require.hpp"
#include "tegel/kernel/warp.hpp"
#include "tegel/stream/map.hpp"

// Several steps over each line of a row-major tensor in one launch, also where only the device knows its shape.
namespace TEGEL_NAMESPACE {
namespace detail::streams {

inline constexpr int line_threads = 256;
using LineSlots = Shared<Array<std::uint64_t, 2>, line_threads>;

/// `sharers` threads, which lie `step` apart in their block, take a line together.
struct LineTeam {
  Thread t;
  LineSlots slots;
  int step, sharers, member;
  /// How many elements of a line this member has.
  Index share;
};

}  // namespace detail::streams

namespace streams {

/// One line. Some threads share it, and all of them make the same calls of `reduce`. An `at` is an element's place in
/// the tensor, in row-major order.
class Line {
 public:
  TEGEL_FN Line(detail::Trusted /*key*/, const detail::streams::LineTeam& team, Index line, Index count, Index inner,
                bool exists)
      : number(line),
        length(count),
        team_(team),
        first_((inner == 1 ? line * count : line / inner * (count - 1) * inner + line) + team.member * inner),
        stride_(inner),
        exists_(exists) {}

  /// Counts the lines in row-major order.
  const Index number;
  const Index length;

  /// get(at) or get(at, i) of each element i, combined in any order by `op`, with the same bits on every run.
  template <class Get, class Op, class T>
  TEGEL_FN T reduce(Get get, Op op, T identity) const {
    static_assert(sizeof(T) <= 16, "a line's total has at most 16 bytes");
    T total = identity, recent = identity;
    visit(
        get, [&](Index /*at*/, const auto& value) { recent = op(recent, static_cast<T>(value)); },
        [&] { total = op(total, recent), recent = identity; });
    const Thread& t = team_.t;
    const int span = team_.step * team_.sharers;
    unroll<5>([&](auto level) {
      const int bit = 1 << level;
      if (bit >= team_.step && bit < span) total = op(total, warp_shuffle_xor(t, total, bit));
    });
    if (span <= warp_size || team_.sharers == 1) return total;
    std::memcpy(static_cast<void*>(&team_.slots(t.local.x)), &total, sizeof total);
    t.barrier();
    total = identity;
    const int gap = tegel::max(team_.step, warp_size);
    for (int other = t.local.x % team_.step; other < span; other += gap) {
      std::memcpy(static_cast<void*>(&recent), &team_.slots(other), sizeof recent);
      total = op(total, recent);
    }
    t.barrier();
    return total;
  }

  template <class Get>
  TEGEL_FN auto sum(Get get) const {
    return reduce(get, plus{}, detail::Computed<std::remove_cvref_t<decltype(value_at(get, 0, 0))>>{});
  }

  /// out[at] = get(at) or get(at, i), for each element. `get` may read that same element of `out`.
  template <class T, class Get>
  TEGEL_FN void map(T* out, Get get) const {
    visit(
        get, [&](Index at, const auto& value) { out[at] = static_cast<T>(value); }, [] {});
  }

  /// out[number] = value.
  template <class T, class U>
  TEGEL_FN void store(T* out, U value) const {
    if (exists_ && team_.member == 0) out[number] = static_cast<T>(value);
  }

 private:
  template <class Get>
  TEGEL_FN static auto value_at(Get& get, Index at, [[maybe_unused]] Index i) {
    if constexpr (requires { get(at, i); }) {
      return get(at, i);
    } else {
      return get(at);
    }
  }

  /// Several values are fetched before the first is used, so that their loads overlap. A long line comes in pieces,
  /// each of which ends with a `pause`, so that a total rounds less.
  template <class Get, class Use, class Pause>
  TEGEL_FN void visit(Get& get, Use use, Pause pause) const {
    const Index hop = team_.sharers * stride_;
    Index at = first_, i = team_.member;
    if (!exists_) return;
    for (Index rest = team_.share; rest > 0; rest -= 256, pause()) {
      auto left = static_cast<int>(tegel::min(rest, 256));
      const auto take = [&](auto size) {
        constexpr int batch = decltype(size)::value;
        decltype(value_at(get, 0, 0)) values[batch];
        unroll<batch>([&](auto k) { values[k] = value_at(get, at + k * hop, i + k * team_.sharers); });
        unroll<batch>([&](auto k) { use(at + k * hop, values[k]); });
        at += batch * hop, i += Index{batch} * team_.sharers;
      };
      TEGEL_NO_UNROLL
      for (; left >= 16; left -= 16) take(Const<16>{});
      if (left >= 8) take(Const<8>{}), left -= 8;
      if (left >= 4) take(Const<4>{}), left -= 4;
      TEGEL_NO_UNROLL
      for (; left > 0; --left) take(Const<1>{});
    }
  }

  const detail::streams::LineTeam& team_;
  Index first_, stride_;
  bool exists_;
};

}  // namespace streams

namespace detail::streams {

/// A tensor's lines, how far apart their elements lie, and the threads that share each: a power of two.
struct LineCut {
  Index lines, length, inner;
  int sharers;
};

/// The grid has a fixed size, and its blocks take the lines in turn.
template <class Shape, class F>
struct OverLines {
  Shape shape;
  Index given_axis;
  F f;

  TEGEL_FN void operator()(Thread t, LineSlots slots) const {
    const LineCut cut = cut_of(t);
    const auto take_lines = [&](int sharers, Index apart) {
      const int bits = ctz(sharers), teams = t.block_size.x >> bits;
      const int member = apart > 1 ? t.local.x >> ctz(teams) : t.local.x & (sharers - 1);
      const LineTeam team{t,       slots,  apart > 1 ? teams : 1,
                          sharers, member, (cut.length + sharers - 1 - member) >> bits};
      for (Index first = t.block.x * teams; first < cut.lines; first += t.grid_size.x * teams) {
        const Index line = first + (apart > 1 ? t.local.x & (teams - 1) : t.local.x >> bits);
        f(tegel::streams::Line(Trusted{}, team, tegel::min(line, cut.lines - 1), cut.length, apart, line < cut.lines));
      }
    };
    // With constants, the addresses of a batch cost nothing.
    if (cut.inner == 1 && cut.sharers == warp_size) return take_lines(warp_size, 1);
    if (cut.inner == 1 && cut.sharers == warp_size / 2) return take_lines(warp_size / 2, 1);
    if (cut.inner == 1 && cut.sharers == 4) return take_lines(4, 1);
    take_lines(cut.sharers, cut.inner);
  }

  TEGEL_FN LineCut cut_of(const Thread& t) const {
    const Index rank = shape.size();
    const Index axis = given_axis < 0 ? given_axis + rank : given_axis;
    const bool exists = axis >= 0 && axis < rank;
    require(t, exists || t.global.x > 0, "for_each_line: the axis is", given_axis, "but the rank", rank);
    LineCut cut{exists ? 1 : 0, 1, 1, 1};
    TEGEL_NO_UNROLL
    for (int i = 0; i < rank; ++i) {
      const auto extent = tegel::max(static_cast<Index>(extent_in(shape, i)), 0);
      cut.lines *= i != axis ? extent : 1, cut.length *= i == axis ? extent : 1, cut.inner *= i > axis ? extent : 1;
    }
    cut.sharers = sharers_of(cut.lines, cut.length, cut.inner, t.block_size.x, t.grid_size.x);
    return cut;
  }

  /// Neighbouring threads read neighbours. Beyond that, they share a line until all have work.
  TEGEL_FN static int sharers_of(Index lines, Index length, Index inner, int threads, Index blocks) {
    const int most = inner > 1 ? tegel::max(threads / static_cast<int>(tegel::min(inner, 8)), 1) : threads;
    // Many short lines would spend their time in combining. The L1 cache keeps the other halves of their sectors.
    if (inner == 1 && length > 16 && length <= 128 && 4 * lines >= blocks * threads && most > 4) return 4;
    int sharers = 1;
    for (; sharers < most && length > 8 * Index{sharers}; sharers *= 2) {
      const bool is_long = inner == 1 && (sharers < 8 || (sharers < warp_size && length > 16 * Index{sharers}));
      if (!is_long && 2 * lines * sharers > blocks * threads) break;
    }
    return inner == 1 && sharers > warp_size ? threads : sharers;
  }

  template <class Extents>
  TEGEL_FN static auto extent_in(const Extents& extents, int i) {
    if constexpr (Viewable<const Extents>) {
      return extents(i);
    } else {
      return extents[i];
    }
  }
};

/// A shape that a kernel can hold.
struct HeldShape {
  Array<Index, max_rank> extents;
  int rank;

  TEGEL_FN Index size() const { return rank; }
  TEGEL_FN Index operator[](int i) const { return extents[i]; }
};

template <class Shape, class F>
TEGEL_LAUNCHES void launch_over_lines(Queue& q, const Shape& shape, Index axis, const F& f) {
  const bool is_cpu = q.device().kind == DeviceKind::cpu && !arch::cpu_runs_real_threads;
  launch<LaunchOptions{line_threads, 4}>(q, Grid{4 * Index{q.device().compute_units}, is_cpu ? 1 : line_threads},
                                         OverLines<Shape, F>{shape, axis, f});
}

}  // namespace detail::streams

namespace streams {

/// Calls f(line) for each `Line` along an axis of a row-major tensor, whose extents are integers on the device.
template <Viewable Shape, class F>
TEGEL_LAUNCHES void for_each_line(Queue& q, const Shape& shape, Index axis, const F& f) {
  detail::streams::launch_over_lines(q, shape.view(), axis, f);
}

/// The same for a shape that the host knows.
template <class F>
TEGEL_LAUNCHES void for_each_line(Queue& q, const Dims& shape, Index axis, const F& f) {
  detail::streams::HeldShape held{{}, shape.size()};
  for (int i = 0; i < shape.size(); ++i) held.extents[i] = shape[i];
  detail::streams::launch_over_lines(q, held, axis, f);
}

}  // namespace streams
}  // namespace TEGEL_NAMESPACE
