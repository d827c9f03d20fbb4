#pragma once

#include <cstring>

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
inline constexpr KernelTemplate transpose_direct{"TransposeDirect", 2, 0, "tegel/ops/transpose/kernels.hpp"};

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

/// On the CPU, a block takes a tile of some `size` in squares whose rows fill a cache line. A `buffer` has a line for
/// each column of two panels of the tile: one is streamed out while the next is read, so that both keep the memory
/// busy.
template <class T, class Out>
struct TransposeDirect {
  static constexpr KernelId id = transpose_direct(dtype_of<T>, dtype_of<Out>);
  static constexpr LaunchOptions options{0, 0, Target::cpu};
  static constexpr int side = 16;
  template <class E>
  using Plane = Tensor<E, Strided<dyn, dyn>>;

  TEGEL_FN void operator()(Block<1> blk, const Planes& planes, const Coord<2>& size,
                           Shared<Out, dyn, dyn> buffer) const {
    const Coord<2> start = planes.starts.offsets(blk.index.z);
    const Coord<2> corner{blk.index.x * size[0], blk.index.y * size[1]};
    const Coord<2> shape{tegel::min(planes.in.shape[0] - corner[0], size[0]),
                         tegel::min(planes.in.shape[1] - corner[1], size[1])};
    const auto part = [&](const Untyped<2>& all) { return Untyped<2>{all.data, shape, all.strides}; };
    const auto offset = [&](const Untyped<2>& all) { return corner[0] * all.strides[0] + corner[1] * all.strides[1]; };
    const auto in = part(planes.in).template as<Plane<const T>>(start[0] + offset(planes.in));
    const auto out = part(planes.out).template as<Plane<Out>>(start[1] + offset(planes.out));
    if (buffer.size() == 0) {
      for (Index col = 0; col < shape[1]; col += side) {
        for (Index row = 0; row < shape[0]; row += side) move(in, out, row, col);
      }
      return;
    }
    const Index width = buffer.extent(0) / 2;
    const Index bytes = shape[0] * Index{sizeof(Out)};
    const StreamingStores stores;
    Index written = 0;
    const auto write_until = [&](Index end) {
      for (; written < end; ++written) {
        // Cache lines that are written in part must be read.
        const auto* const soon = reinterpret_cast<const char*>(&out(0, tegel::min(written + 4, shape[1] - 1)));
        for (const char* edge = soon; edge <= soon + bytes; edge += bytes) {
          if (reinterpret_cast<std::uintptr_t>(edge) % 64 != 0) prefetch(edge, 1);
        }
        stores.copy(&out(0, written), &buffer(written % (2 * width), 0), bytes);
      }
    };
    for (Index first = 0; first < shape[1]; first += width) {
      const Coord<2> panel{shape[0], tegel::min(shape[1] - first, width)};
      const auto from = slice(in, whole, Range(first, first + panel[1]));
      const auto to = Untyped<2>{&buffer(first % (2 * width), 0), panel, {1, buffer.extent(1)}}.as<Plane<Out>>();
      const Index each = ceil_div(width, ceil_div(panel[0], side) * ceil_div(panel[1], side));
      for (Index row = 0; row < panel[0]; row += side) {
        for (Index col = 0; col < panel[1]; col += side) {
          const bool wraps = row + side >= panel[0];
          const Index ahead = first + col + (wraps ? width : 0);
          for (Index i = wraps ? 0 : row + side, end = tegel::min(i + side, panel[0]); i < end && ahead < shape[1]; ++i)
            prefetch(&in(i, ahead), side * int{sizeof(T)});
          move(from, to, row, col);
          write_until(tegel::min(written + each, first));
        }
      }
    }
    write_until(shape[1]);
  }

 private:
  TEGEL_FN static void move(const Plane<const T>& in, const Plane<Out>& out, Index row, Index col) {
    if (row + side <= in.extent(0) && col + side <= in.extent(1) && in.stride(1) == 1 && out.stride(0) == 1)
      return move_square(&in(row, col), in.stride(0), &out(row, col), out.stride(1));
    for (Index j = col; j < tegel::min(col + side, in.extent(1)); ++j) {
      for (Index i = row; i < tegel::min(row + side, in.extent(0)); ++i) out(i, j) = element_as<Out>(in(i, j));
    }
  }

  /// Interleaving the halves of an array rotates each index left by a bit, so four rounds swap row and column.
  TEGEL_FN static void move_square(const T* in, Index in_stride, Out* out, Index out_stride) {
    constexpr int half = side * side / 2;
    // Compilers vectorise moves of integers, but not those of structs.
    using Cell = std::conditional_t<sizeof(T) == 2, std::uint16_t, T>;
    alignas(64) Cell cells[2][side * side];
    for (int i = 0; i < side; ++i) {
      std::memcpy(static_cast<void*>(&cells[0][i * side]), in + i * in_stride, side * sizeof(T));
    }
    unroll<4>([&](auto round) {
      for (int i = 0; i < half; ++i) {
        cells[(round + 1) % 2][2 * i] = cells[round % 2][i];
        cells[(round + 1) % 2][2 * i + 1] = cells[round % 2][half + i];
      }
    });
    for (int j = 0; j < side; ++j) {
      if constexpr (std::is_same_v<T, Out>) {
        std::memcpy(static_cast<void*>(out + j * out_stride), &cells[0][j * side], side * sizeof(T));
      } else {
        for (int i = 0; i < side; ++i)
          out[j * out_stride + i] = element_as<Out>(__builtin_bit_cast(T, cells[0][j * side + i]));
      }
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
