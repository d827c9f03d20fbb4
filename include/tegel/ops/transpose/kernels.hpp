#pragma once

#include "tegel/kernel/scope.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/plan/kit.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// A copy in which the input is fastest along the columns of each plane, and the output along the rows.
struct Planes {
  static constexpr int threads = 256;
  /// A GPU's tiles are square.
  TEGEL_FN static constexpr int side_for(int element_bytes) { return element_bytes <= 4 ? 64 : 32; }

  Batches<2> starts;
  Untyped<2> in;
  Untyped<2> out;
};

inline constexpr KernelTemplate transpose_staged{"TransposeStaged", 2, 0, "tegel/ops/transpose/kernels.hpp"};

/// A block for each tile, which it reads by rows into shared memory and writes by columns, in aligned runs.
template <class T, class Out>
struct TransposeStaged {
  static constexpr KernelId id = transpose_staged(dtype_of<T>, dtype_of<Out>);
  static constexpr LaunchOptions options{Planes::threads, 0, Target::gpu};
  static constexpr int side = Planes::side_for(sizeof(T));
  static constexpr int threads = Planes::threads;
  static constexpr int run = run_length(sizeof(T), sizeof(Out));
  using Staging = SharedTensor<T, Padded<side, side, (sizeof(T) < 4 ? 4 / sizeof(T) : 1)>>;

  TEGEL_FN void operator()(Thread t, const Planes& planes, Staging staged) const {
    const Coord<2> start = planes.starts.offsets(t.block.z);
    const Index row = t.block.x * side;
    const Index col = t.block.y * side;
    const auto from = planes.in.as<Tensor<const T, Strided<dyn, dyn>>>(start[0]);
    const auto to = planes.out.as<Tensor<Out, Strided<dyn, dyn>>>(start[1]);
    const T* const in = from.data() + from.layout()(row, col);
    Out* const out = to.data() + to.layout()(row, col);
    const auto height = static_cast<int>(tegel::min(from.extent(0) - row, side));
    const auto width = static_cast<int>(tegel::min(from.extent(1) - col, side));
    load(t, in, from.stride(0), staged, height, width);
    t.barrier();
    store(t, staged, out, to.stride(1), width, height);
  }

 private:
  /// Shares out a tile's `lines` of `length` elements. It calls fetch(held, address, line, along) for each of the
  /// thread's runs, and then `put` in the same way, so that all loads come before the first use of any.
  template <class Element, class Fetch, class Put>
  TEGEL_FN static void in_turns(const Thread& t, Element* data, Index pitch, int lines, int length, Fetch fetch,
                                Put put) {
    constexpr int lines_a_turn = threads * run / side;
    constexpr int turns = side / lines_a_turn;
    const auto along = static_cast<int>(static_cast<unsigned>(t.local.x) % (side / run) * run);
    const auto first = static_cast<int>(static_cast<unsigned>(t.local.x) / (side / run));
    if (along >= length) return;
    data += first * pitch + along;
    const Index step = lines_a_turn * pitch;
    Array<T, run> held[turns] = {};
    const auto each = [&](auto f) {
      TEGEL_UNROLL
      for (int turn = 0; turn < turns; ++turn) {
        const int line = first + turn * lines_a_turn;
        if (line < lines) f(held[turn], data + turn * step, line, along);
      }
    };
    each(fetch);
    each(put);
  }

  TEGEL_FN static void load(const Thread& t, const T* in, Index pitch, const Staging& staged, int lines, int length) {
    in_turns(
        t, in, pitch, lines, length,
        [](Array<T, run>& held, const T* from, int /*i*/, int /*j*/) { held = load_run<T, run>(from); },
        [&](const Array<T, run>& held, const T* /*from*/, int i, int j) {
          unroll<run>([&](auto e) { staged(i, j + static_cast<int>(e)) = held[e]; });
        });
  }

  TEGEL_FN static void store(const Thread& t, const Staging& staged, Out* out, Index pitch, int lines, int length) {
    in_turns(
        t, out, pitch, lines, length,
        [&](Array<T, run>& held, Out* /*to*/, int j, int i) {
          unroll<run>([&](auto e) { held[e] = staged(i + static_cast<int>(e), j); });
        },
        [](const Array<T, run>& held, Out* to, int /*j*/, int /*i*/) {
          Array<Out, run> converted;
          unroll<run>([&](auto e) { converted[e] = element_as<Out>(held[e]); });
          store_run(to, converted);
        });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
