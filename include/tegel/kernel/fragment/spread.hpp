#pragma once

#include "tegel/arch/hopper.hpp"
#include "tegel/kernel/scope.hpp"

// Which thread holds which element of a Fragment.
namespace TEGEL_NAMESPACE {

/// The block's warps form a grid with `WarpRows` rows, and each gets one rectangle of the fragment. In it the warp's
/// lanes form a grid with `LaneRows` rows, repeated as often as it takes; each lane holds `RunRows` x `RunCols`
/// neighbouring elements at a time. Tensor cores need `Spread<W, 8, 1, 2>`.
template <int WarpRows, int LaneRows, int RunRows, int RunCols>
struct Spread {
  static_assert(WarpRows > 0 && LaneRows > 0 && warp_size % LaneRows == 0, "a spread's lane rows must divide 32");
  static_assert(RunRows > 0 && RunCols > 0 && (RunRows & (RunRows - 1)) == 0 && (RunCols & (RunCols - 1)) == 0,
                "a spread's runs must be powers of two");
  static constexpr int warp_rows = WarpRows;
  static constexpr int lane_rows = LaneRows;
  static constexpr int run_rows = RunRows;
  static constexpr int run_cols = RunCols;
};

namespace detail {

TEGEL_FN constexpr int held_per_thread(Index extent, int threads, int run) {
  return static_cast<int>(ceil_div(extent, threads * run)) * run;
}

/// One axis of a spread, and the calling thread's place on it. Of a fragment's two, threads step more slowly along the
/// one that is `Major`.
template <Index Extent, int Warps, int Lanes, int Run, bool Major>
struct SpreadAxis {
  static constexpr bool major = Major;
  static constexpr int extent = Extent;
  static constexpr int warps = Warps;
  static constexpr int run = Run;
  static constexpr int lanes = Lanes;
  /// How many indices a thread holds. The last may lie past the extent, unless `exact`.
  static constexpr int held = held_per_thread(Extent, Warps* Lanes, Run);
  static constexpr bool exact = Index{held} * Warps * Lanes == Extent;

  int warp;
  int lane;

  /// The place of a thread among `Threads`.
  template <int Threads>
  TEGEL_FN static constexpr SpreadAxis of(const Thread& t) {
    return Major ? SpreadAxis{t.warp() / (Threads / warp_size / Warps), t.lane() / (warp_size / Lanes)}
                 : SpreadAxis{t.warp() % Warps, t.lane() % Lanes};
  }

  /// The first index of the thread's warp.
  TEGEL_FN constexpr int base() const { return warp * Lanes * held; }
  /// How far a thread's index number i lies from its first.
  TEGEL_FN static constexpr int step(int i) { return i / Run * Lanes * Run + i % Run; }
  /// The thread's index number i.
  TEGEL_FN constexpr int operator[](int i) const { return base() + lane * Run + step(i); }
  TEGEL_FN constexpr bool holds(int i) const { return exact || (*this)[i] < Extent; }
};

/// The spread of the transpose of a fragment with the spread S.
template <class S>
struct Flipped {};

template <Index Rows, Index Cols, int Threads, class S>
struct SpreadAxes {
  static_assert(Threads > 0 && Threads % (warp_size * S::warp_rows) == 0,
                "a Fragment needs whole warps: its threads must be a multiple of 32 times its spread's warp rows");
  using Row = SpreadAxis<Rows, S::warp_rows, S::lane_rows, S::run_rows, true>;
  using Col = SpreadAxis<Cols, Threads / warp_size / S::warp_rows, warp_size / S::lane_rows, S::run_cols, false>;
};
template <Index Rows, Index Cols, int Threads, class S>
struct SpreadAxes<Rows, Cols, Threads, Flipped<S>> {
  using Row = typename SpreadAxes<Cols, Rows, Threads, S>::Col;
  using Col = typename SpreadAxes<Cols, Rows, Threads, S>::Row;
};

/// The spread that has these two axes.
template <class Row, class Col>
using SpreadOf = std::conditional_t<Row::major, Spread<Row::warps, Row::lanes, Row::run, Col::run>,
                                    Flipped<Spread<Col::warps, Col::lanes, Col::run, Row::run>>>;

struct SpreadChoice {
  int warp_rows;
  int lane_rows;
  int run_cols;
};

/// The tensor cores' spread where the shape allows it, and otherwise one along rows. Of those, the one that takes the
/// fewest registers. Then for rows the one with the longest runs; and for tensor cores the one that gives warps whole
/// rows, which wgmma needs, and with which a row's reduction and a product with it stay in registers.
TEGEL_FN constexpr SpreadChoice choose_spread(Index rows, Index cols, int threads) {
  const int warps = threads < warp_size ? 1 : threads / warp_size;
  const bool tensor_cores = rows % 16 == 0 && cols % 8 == 0;
  SpreadChoice best{1, 8, 2};
  Index least = INT64_MAX;
  for (int run = 4; run >= 1; run /= 2) {
    for (int lane_rows = 1; lane_rows <= warp_size; lane_rows *= 2) {
      for (int warp_rows = 1; warp_rows <= warps; ++warp_rows) {
        if (warps % warp_rows != 0) continue;
        const Index down = held_per_thread(rows, warp_rows * lane_rows, 1);
        const Index across = held_per_thread(cols, warps / warp_rows * (warp_size / lane_rows), run);
        if (tensor_cores && (run != 2 || lane_rows != 8 || down % 2 != 0)) continue;
        const Index cost = down * across * 65536 + (tensor_cores ? down : 0);
        if (cost < least) best = {warp_rows, lane_rows, run};
        if (cost < least) least = cost;
      }
    }
  }
  return best;
}

/// For sums whose whole rows are so long that, without wgmma, a warp would spend more time on loading its operands than
/// on multiplying. There warps get squarer parts. The type is the same for every target.
struct WideSpread {};

template <Index Rows, Index Cols, int Threads>
struct SpreadAxes<Rows, Cols, Threads, WideSpread>
    : SpreadAxes<Rows, Cols, Threads,
                 Spread<Threads / warp_size / (arch::has_wgmma || Cols % 32 != 0 ? 1 : 4), 8, 1, 2>> {};

template <Index Rows, Index Cols, int Threads>
using DefaultSpread = std::conditional_t<
    (Threads >= 256 && Threads % 128 == 0 && 2 * Rows == Threads && Cols > 128 && Cols % 8 == 0), WideSpread,
    Spread<choose_spread(Rows, Cols, Threads).warp_rows, choose_spread(Rows, Cols, Threads).lane_rows, 1,
           choose_spread(Rows, Cols, Threads).run_cols>>;

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
