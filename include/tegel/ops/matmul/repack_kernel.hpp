#pragma once

#include "tegel/kernel/scope.hpp"
#include "tegel/plan/kit.hpp"

// Copies of matrices whose lines are aligned to 16 bytes, as wide loads and TMA need them.
namespace TEGEL_NAMESPACE::ops::detail {

/// A float is split into two or three bf16, each in a plane: x = x0 + x1 / 2^7 + x2 / 2^16. The factors keep the lowest
/// bits of a subnormal, and let no part overflow.
TEGEL_FN constexpr float plane_weight(int plane) { return plane == 0 ? 1.0F : (plane == 1 ? 0x1p-7F : 0x1p-16F); }

/// An infinity or a NaN lies in the last plane, which meets only the other operand's first: there it finds the right
/// sign, and no zero that the other operand is not.
template <class T, int Planes>
TEGEL_FN Array<T, Planes> split_float(float x) {
  Array<T, Planes> parts{};
  if (!isfinite(x)) {
    parts[0] = x < 0 ? -1 : 1;
    parts[Planes - 1] = x;
    return parts;
  }
  parts[0] = abs(x) < 0x1.fep127F ? T(x) : T::from_bits(bit_cast<std::uint32_t>(x) >> 16);
  const float rest = (x - parts[0]) / plane_weight(1);
  parts[1] = rest;
  if constexpr (Planes > 2) parts[2] = (rest - parts[1]) * (plane_weight(1) / plane_weight(2));
  return parts;
}

struct Repacking {
  Batches<2> batches;
  Untyped<2> from;
  void* to;
  Index pitch;
  Index plane_size;
  bool across;
};

inline constexpr KernelTemplate repack_lines{"RepackLines", 2, 1, "tegel/ops/matmul/repack_kernel.hpp"};

/// A thread fills 16 bytes of each plane. Where the source runs `across` the lines, so do neighbouring pairs of
/// threads, each of which fills a sector. A grid's z counts the batches of one copy, and for split floats then those of
/// another.
template <class U, class T, int Planes = 1>
struct RepackLines {
  static constexpr KernelId id = repack_lines(dtype_of<U>, dtype_of<T>, Planes);
  static constexpr LaunchOptions options{0, 0, sizeof(U) < sizeof(T) ? Target::any : Target::gpu};
  static constexpr int run = 16 / sizeof(T);

  TEGEL_FN void operator()(Thread t, const Array<Repacking, (Planes > 1 ? 2 : 1)>& both) const {
    const bool is_second = Planes > 1 && t.global.z >= both[0].batches.count();
    const Repacking& work = both[is_second ? 1 : 0];
    const auto from = work.from.as<Tensor<const U, Strided<dyn, dyn>>>();
    const Index line = work.across ? t.global.x / 2 : t.global.y;
    const Index first = (work.across ? 2 * t.global.y + t.global.x % 2 : t.global.x) * run;
    if (line >= from.extent(0) || first >= from.extent(1)) return;
    const Coord<2> start = work.batches.offsets(t.global.z - (is_second ? both[0].batches.count() : 0));
    const U* const source = &from(line, first) + start[0];
    Array<U, run> values{};
    const bool is_whole = first + run <= from.extent(1) && from.stride(1) == 1;
    if (Planes > 1 && is_whole && reinterpret_cast<std::uintptr_t>(source) % 16 == 0) {
      if constexpr (Planes > 1)
        values = tegel::bit_cast<Array<U, run>>(
            Array<Array<U, run / 2>, 2>{{load_run<U, run / 2>(source), load_run<U, run / 2>(source + run / 2)}});
    } else if (is_whole) {
      unroll<run>([&](auto i) { values[i] = source[i]; });
    } else {
      unroll<run>([&](auto i) {
        if (first + i < from.extent(1)) values[i] = source[i * from.stride(1)];
      });
    }
    Array<T, run> runs[Planes];
    unroll<run>([&](auto i) {
      const Array<T, Planes> parts = parts_of(values[i]);
      unroll<Planes>([&](auto plane) { runs[plane][i] = parts[plane]; });
    });
    T* const to = static_cast<T*>(work.to) + (start[1] + line * work.pitch + first);
    unroll<Planes>([&](auto plane) { store_run(to + plane * work.plane_size, runs[plane]); });
  }

 private:
  TEGEL_FN static Array<T, Planes> parts_of(U value) {
    if constexpr (Planes == 1) {
      return Array<T, 1>{{element_as<T>(value)}};
    } else {
      return split_float<T, Planes>(value);
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
