#pragma once

#include <cstring>

#include "tegel/plan/kit.hpp"

// Loops along a line, in forms that a CPU's compiler vectorises.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int loop_chunk = 64;

/// get(0), ..., get(count - 1) combined by a commutative `op`, in independent chains. Each whole chunk starts with
/// on_chunk(first).
template <class W, class Get, class Op, class OnChunk>
TEGEL_FN W fold_in_chains(Index count, W identity, Get get, Op op, OnChunk on_chunk) {
  W partial[loop_chunk];
  for (W& value : partial) value = identity;
  Index i = 0;
  // A long chain would lose the small terms that follow a large one.
  while (i + loop_chunk <= count) {
    W some[loop_chunk];
    for (W& value : some) value = identity;
    for (const Index end = tegel::min(i + 32 * Index{loop_chunk}, count); i + loop_chunk <= end; i += loop_chunk) {
      on_chunk(i);
      for (int j = 0; j < loop_chunk; ++j) some[j] = op(some[j], get(i + j));
    }
    for (int j = 0; j < loop_chunk; ++j) partial[j] = op(partial[j], some[j]);
  }
  for (int j = 0; j < count - i; ++j) partial[j] = op(partial[j], get(i + j));
  unroll<6>([&]<Index Round>(Const<Round>) {
    constexpr int half = loop_chunk >> (Round + 1);
    for (int j = 0; j < half; ++j) partial[j] = op(partial[j], partial[j + half]);
  });
  return partial[0];
}

/// Element `Part` of run `number` of a line. A run of two is a word of bf16s, which widen and narrow where they lie;
/// taken singly, they would be shuffled between SIMD lanes.
template <int Run, int Part = 0>
struct RunPart {
  Index number;

  /// Its place in an array that holds the first elements of all `runs`, and then the second ones.
  TEGEL_FN Index apart(Index runs) const { return number + Part * runs; }

  template <class W, class T>
  TEGEL_FN W read(const T* line) const {
    if constexpr (Run == 1) {
      return static_cast<W>(line[number]);
    } else {
      std::uint32_t word = 0;
      std::memcpy(&word, static_cast<const void*>(line + 2 * number), sizeof word);
      return __builtin_bit_cast(float, Part == 0 ? word << 16 : word & 0xFFFF0000);
    }
  }
};

/// A line of `count` elements, in runs of 1 or 2. Each `get` takes a RunPart.
template <int Run>
struct LineRuns {
  Index count;
  /// Null for plain stores.
  const StreamingStores* streams;

  TEGEL_FN Index runs() const { return count / Run; }

  /// Each whole chunk starts with on_chunk(first element).
  template <class W, class Get, class Op, class OnChunk>
  TEGEL_FN W fold(W identity, Get get, Op op, OnChunk on_chunk) const {
    const auto of_run = [get, op](Index i) {
      return Run == 1 ? get(RunPart<Run>{i}) : op(get(RunPart<Run>{i}), get(RunPart<Run, Run - 1>{i}));
    };
    const W most = fold_in_chains(runs(), identity, of_run, op, [on_chunk](Index i) { on_chunk(Run * i); });
    return count % Run == 0 ? most : op(most, get(RunPart<1>{count - 1}));
  }

  /// Writes each value to its place `apart`.
  template <class W, class Get, class OnChunk>
  TEGEL_FN void keep(W* values, Get get, OnChunk on_chunk) const {
    const Index all = runs();
    for (Index first = 0; first < all; first += loop_chunk) {
      on_chunk(Run * first);
      for (Index i = first; i < tegel::min(first + loop_chunk, all); ++i) {
        values[i] = get(RunPart<Run>{i});
        if constexpr (Run == 2) values[all + i] = get(RunPart<Run, 1>{i});
      }
    }
    if (count % Run != 0) values[count - 1] = get(RunPart<1>{count - 1});
  }

  template <class Out, class Get>
  TEGEL_FN void store(Out* line, Get get) const {
    constexpr Index run_bytes = Run * sizeof(Out);
    constexpr Index most = 1024 / run_bytes;
    alignas(64) Out staged[most * Run];
    const Index all = runs();
    // Pieces end where cache lines do.
    const auto skew = static_cast<Index>(reinterpret_cast<std::uintptr_t>(line) % 64) / run_bytes;
    for (Index first = 0, end = streams != nullptr ? most - skew : all; first < all; first = end, end += most) {
      const Index size = tegel::min(end, all) - first;
      Out* const to = streams != nullptr ? staged : line;
      for (Index i = 0; i < size; ++i) {
        if constexpr (Run == 1) {
          to[i] = static_cast<Out>(get(RunPart<1>{first + i}));
        } else {
          const std::uint32_t word =
              rounded(get(RunPart<2>{first + i})) >> 16 | (rounded(get(RunPart<2, 1>{first + i})) & 0xFFFF0000);
          std::memcpy(static_cast<void*>(to + 2 * i), &word, sizeof word);
        }
      }
      if (streams != nullptr) streams->copy(line + Run * first, staged, size * run_bytes);
    }
    if (count % Run != 0) line[count - 1] = static_cast<Out>(get(RunPart<1>{count - 1}));
  }

 private:
  /// Its upper half is bf16(x). A NaN that comes of bf16s has zeros in its lower half, and so stays one.
  TEGEL_FN static std::uint32_t rounded(float x) {
    const auto bits = __builtin_bit_cast(std::uint32_t, x);
    return bits + 0x7FFF + ((bits >> 16) & 1);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
