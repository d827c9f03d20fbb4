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
        start_(line / inner * count * inner + line % inner),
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
    int taken = 0;
    visit(get, [&](Index /*i*/, const auto& value) {
      recent = op(recent, static_cast<T>(value));
      // Long runs are combined in pieces.
      if (++taken % 256 == 0) total = op(total, recent), recent = identity;
    });
    total = op(total, recent);
    const Thread& t = team_.t;
    const int span = team_.step * team_.sharers;
    for (int bit = team_.step; bit < tegel::min(span, warp_size); bit *= 2)
      total = op(total, warp_shuffle_xor(t, total, bit));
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
    return reduce(get, plus{}, detail::Computed<std::remove_cvref_t<decltype(value_at(get, 0))>>{});
  }

  /// out[at] = get(at) or get(at, i), for each element. `get` may read that same element of `out`.
  template <class T, class Get>
  TEGEL_FN void map(T* out, Get get) const {
    visit(get, [&](Index i, const auto& value) { out[start_ + i * stride_] = static_cast<T>(value); });
  }

  /// out[number] = value.
  template <class T, class U>
  TEGEL_FN void store(T* out, U value) const {
    if (exists_ && team_.member == 0) out[number] = static_cast<T>(value);
  }

 private:
  template <class Get>
  TEGEL_FN auto value_at(Get& get, Index i) const {
    if constexpr (requires { get(i, i); }) {
      return get(start_ + i * stride_, i);
    } else {
      return get(start_ + i * stride_);
    }
  }

  /// Several values are fetched before the first is used, so that their loads overlap.
  template <class Get, class Use>
  TEGEL_FN void visit(Get& get, Use use) const {
    constexpr int batch = 8;
    const Index apart = team_.sharers;
    const Index end = exists_ ? length : 0;
    Index i = team_.member;
    for (; i + (batch - 1) * apart < end; i += batch * apart) {
      decltype(value_at(get, 0)) values[batch];
      unroll<batch>([&](auto k) { values[k] = value_at(get, i + k * apart); });
      unroll<batch>([&](auto k) { use(i + k * apart, values[k]); });
    }
    for (; i < end; i += apart) use(i, value_at(get, i));
  }

  const detail::streams::LineTeam& team_;
  Index start_, stride_;
  bool exists_;
};

}  // namespace streams

namespace detail::streams {

/// The grid has a fixed size, and its blocks take the lines in turn.
template <class Shape, class F>
struct OverLines {
  Shape shape;
  Index given_axis;
  F f;

  TEGEL_FN void operator()(Thread t, LineSlots slots) const {
    const Index rank = shape.size();
    const Index axis = given_axis < 0 ? given_axis + rank : given_axis;
    require(t, (axis >= 0 && axis < rank) || t.global.x > 0, "for_each_line: the axis is", given_axis, "but the rank",
            rank);
    if (axis < 0 || axis >= rank) return;
    Index extents[3] = {1, 1, 1};
    for (int i = 0; i < rank; ++i) {
      const auto extent = tegel::max(static_cast<Index>(extent_in(shape, i)), 0);
      extents[0] *= i != axis ? extent : 1, extents[1] *= i == axis ? extent : 1, extents[2] *= i > axis ? extent : 1;
    }
    const Index lines = extents[0], length = extents[1], inner = extents[2];
    // Neighbouring threads read neighbours. Beyond that, they share a line until all have work.
    const int threads = t.block_size.x;
    int sharers = 1;
    while (sharers < tegel::min(threads, inner > 1 ? tegel::max(threads / tegel::min(inner, 8), 1) : threads) &&
           length > 8 * Index{sharers} &&
           ((inner == 1 && sharers < warp_size) || 2 * lines * sharers <= t.grid_size.x * threads))
      sharers *= 2;
    if (inner == 1 && sharers > warp_size) sharers = threads;
    const int teams = threads / sharers;
    const LineTeam team{t, slots, inner > 1 ? teams : 1, sharers, inner > 1 ? t.local.x / teams : t.local.x % sharers};
    for (Index first = t.block.x * teams; first < lines; first += t.grid_size.x * teams) {
      const Index line = first + (inner > 1 ? t.local.x % teams : t.local.x / sharers);
      f(tegel::streams::Line(Trusted{}, team, tegel::min(line, lines - 1), length, inner, line < lines));
    }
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
