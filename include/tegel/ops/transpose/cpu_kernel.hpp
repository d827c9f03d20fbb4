#pragma once

#include <cstring>

#include "tegel/ops/transpose/kernels.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate transpose_direct{"TransposeDirect", 2, 0, "tegel/ops/transpose/cpu_kernel.hpp"};

/// On the CPU, a block takes a tile of some `size`, a few rows at a time. A `buffer` has a line for each column of two
/// panels of the tile: one is streamed out while the next is read, so that both keep the memory busy. Tiles then part
/// where the output's cache lines do, for which each reads an `overlap` of more rows.
template <class T, class Out>
struct TransposeDirect {
  static constexpr KernelId id = transpose_direct(dtype_of<T>, dtype_of<Out>);
  static constexpr LaunchOptions options{0, 0, Target::cpu};
#ifndef TEGEL_CUDA_ONLY  // a bundle needs only its name
  /// A square is transposed in registers of 16 bytes.
  static constexpr int square = sizeof(T) <= 8 ? run_length(sizeof(T), 1) : 1;
  /// What moves at a time. With more rows, those that lie a power of two apart would evict one another.
  static constexpr int rows = square > 8 ? square : 8;
  static constexpr int cols = 4 * run_length(sizeof(T), 1);
  template <class E>
  using Plane = Tensor<E, Strided<dyn, dyn>>;

  TEGEL_FN void operator()(Block<1> blk, const Planes& planes, const Coord<2>& size, Index overlap,
                           Shared<Out, dyn, dyn> buffer) const {
    const Coord<2> start = planes.starts.offsets(blk.index.z);
    const Coord<2> corner{blk.index.x * size[0], blk.index.y * size[1]};
    const Coord<2> shape{tegel::min(planes.in.shape[0] - corner[0], size[0] + overlap),
                         tegel::min(planes.in.shape[1] - corner[1], size[1])};
    const auto part = [&](const Untyped<2>& all) { return Untyped<2>{all.data, shape, all.strides}; };
    const auto offset = [&](const Untyped<2>& all) { return corner[0] * all.strides[0] + corner[1] * all.strides[1]; };
    const auto in = part(planes.in).template as<Plane<const T>>(start[0] + offset(planes.in));
    const auto out = part(planes.out).template as<Plane<Out>>(start[1] + offset(planes.out));
    if (buffer.size() == 0) {
      for (Index col = 0; col < shape[1]; col += cols) {
        for (Index row = 0; row < shape[0]; row += rows) move(in, out, row, col);
      }
      return;
    }
    const Index width = buffer.extent(0) / 2;
    const StreamingStores stores;
    const auto write = [&](Index col, const Out* from) {
      Out* const to = &out(0, col);
      const auto skip = static_cast<Index>(overlap > 0 ? -reinterpret_cast<std::uintptr_t>(to) % 64 / sizeof(Out) : 0);
      const Index first = corner[0] > 0 ? skip : 0, end = tegel::min(size[0] + skip, shape[0]);
      if (first < end) stores.copy(to + first, from + first, (end - first) * Index{sizeof(Out)});
    };
    const auto half_for = [&](Index first) { return &buffer(first % (2 * width), 0); };
    for (Index first = 0; first < shape[1] + width; first += width) {
      const Index before = first > 0 ? tegel::min(shape[1] - (first - width), width) : 0;
      const Out* const waiting = half_for(first + width);
      Index written = 0;
      const auto write_until = [&](Index end) {
        for (; written < end; ++written) write(first - width + written, waiting + written * buffer.extent(1));
      };
      if (first < shape[1]) {
        const Coord<2> panel{shape[0], tegel::min(shape[1] - first, width)};
        const auto from = slice(in, whole, Range(first, first + panel[1]));
        const auto to = Untyped<2>{half_for(first), panel, {1, buffer.extent(1)}}.as<Plane<Out>>();
        const Index pace = ceil_div(before << 16, ceil_div(panel[0], rows) * ceil_div(panel[1], cols));
        for (Index row = 0, due = 0; row < panel[0]; row += rows) {
          // The next rows come into the cache one after another. A row's first cache line may be there already.
          const bool wraps = row + rows >= panel[0];
          Index next = wraps ? 0 : row + rows, ahead = 0;
          const Index left = first + (wraps ? width : 0);
          for (Index col = 0; col < panel[1]; col += cols) {
            for (int i = 0; i < rows && next < shape[0] && left < shape[1]; ++i) {
              prefetch(&in(next, left) + (ahead + cols - 1) * in.stride(1), 1);
              if ((ahead += cols) >= panel[1]) ahead = 0, ++next;
            }
            move(from, to, row, col);
            write_until(tegel::min((due += pace) >> 16, before));
          }
        }
      }
      write_until(before);
    }
  }

 private:
  TEGEL_FN static void move(const Plane<const T>& in, const Plane<Out>& out, Index row, Index col) {
#ifndef TEGEL_DEVICE_PASS  // which has no vector types
    if constexpr (square > 1) {
      if (row + rows <= in.extent(0) && col + cols <= in.extent(1) && in.stride(1) == 1 && out.stride(0) == 1) {
        const T* const from = &in(row, col);
        Out* const to = &out(row, col);
        const Index from_pitch = in.stride(0), to_pitch = out.stride(1);
        for (int j = 0; j < cols; j += square) {
          for (int i = 0; i < rows; i += square)
            move_square(from + i * from_pitch + j, from_pitch, to + j * to_pitch + i, to_pitch);
        }
        return;
      }
    }
#endif
    for (Index j = col; j < tegel::min(col + cols, in.extent(1)); ++j) {
      for (Index i = row; i < tegel::min(row + rows, in.extent(0)); ++i) out(i, j) = element_as<Out>(in(i, j));
    }
  }

  /// Interleaving the halves of the square rotates each index left by a bit, so some rounds swap row and column.
  TEGEL_FN static void move_square(const T* in, Index in_pitch, Out* out, Index out_pitch) {
    using Short = std::conditional_t<square == 16, std::uint8_t, std::uint16_t>;
    using Cell = std::conditional_t<(square > 4), Short, std::conditional_t<square == 4, std::uint32_t, std::uint64_t>>;
    using Row [[gnu::vector_size(16)]] = Cell;
    Row lines[square];
    for (int i = 0; i < square; ++i) std::memcpy(&lines[i], static_cast<const void*>(in + i * in_pitch), 16);
    unroll<(square > 4 ? (square > 8 ? 4 : 3) : square / 2)>([&](auto /*round*/) {
      Row mixed[square];
      unroll<square>([&](auto i) {
        const Row a = lines[i / 2], b = lines[square / 2 + i / 2];
        mixed[i] = [&]<int... E>(std::integer_sequence<int, E...>) {
          return Row{(E % 2 == 0 ? a : b)[i % 2 * square / 2 + E / 2]...};
        }
        (std::make_integer_sequence<int, square>{});
      });
      for (int i = 0; i < square; ++i) lines[i] = mixed[i];
    });
    for (int j = 0; j < square; ++j) {
      if constexpr (std::is_same_v<T, Out>) {
        std::memcpy(static_cast<void*>(out + j * out_pitch), &lines[j], 16);
      } else {
        const auto values = __builtin_bit_cast(Array<T, square>, lines[j]);
        for (int i = 0; i < square; ++i) out[j * out_pitch + i] = element_as<Out>(values[i]);
      }
    }
  }
#endif
};

}  // namespace TEGEL_NAMESPACE::ops::detail
