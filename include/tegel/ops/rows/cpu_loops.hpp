#pragma once

#include <cstring>

#include "tegel/kernel/combine.hpp"
#include "tegel/plan/kit.hpp"

// Loops along a line, in forms that a CPU's compiler vectorises.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int loop_chunk = 64;

/// So many values, a power of two, combined by a commutative `op`.
template <int Count, class W, class Op>
TEGEL_FN W fold_halves(const W (&values)[Count], Op op) {
  if constexpr (Count == 1) {
    return values[0];
  } else {
    W halved[Count / 2];
    for (int j = 0; j < Count / 2; ++j) halved[j] = op(values[j], values[j + Count / 2]);
    return fold_halves(halved, op);
  }
}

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
  return fold_halves(partial, op);
}

/// Element `Part` of run `number` of a line. A run of two is a word of bf16s, which widen and narrow where they lie;
/// taken singly, they would be shuffled between SIMD lanes.
template <int Run, int Part = 0>
struct RunPart {
  Index number;
  /// The elements before the first run.
  Index lead = 0;

  /// Its place in an array that holds the first elements of all `runs`, and then the second ones.
  TEGEL_FN Index apart(Index runs) const { return lead + number + Part * runs; }

  template <class W, class T>
  TEGEL_FN W read(const T* line) const {
    if constexpr (Run == 1) {
      return static_cast<W>(line[number]);
    } else {
      std::uint32_t word = 0;
      std::memcpy(&word, static_cast<const void*>(line + lead + 2 * number), sizeof word);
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
  /// The elements before the first run.
  Index lead;

  TEGEL_FN Index runs() const { return (count - lead) / Run; }

  /// Calls f(i) for the elements outside the runs.
  template <class F>
  TEGEL_FN void each_single(F f) const {
    if constexpr (Run > 1) {
      if (lead > 0) f(0);
      if ((count - lead) % Run != 0) f(count - 1);
    }
  }

  /// Each whole chunk starts with on_chunk(first element).
  template <class W, class Get, class Op, class OnChunk>
  TEGEL_FN W fold(W identity, Get get, Op op, OnChunk on_chunk) const {
    const auto of_run = [get, op, lead = lead](Index i) {
      return Run == 1 ? get(RunPart<Run>{i}) : op(get(RunPart<Run>{i, lead}), get(RunPart<Run, Run - 1>{i, lead}));
    };
    W all = fold_in_chains(runs(), identity, of_run, op, [on_chunk](Index i) { on_chunk(Run * i); });
    each_single([&](Index i) { all = op(all, get(RunPart<1>{i})); });
    return all;
  }

  /// Writes the exponential of each value, which is not above 0, to its place `apart`. Returns their sum.
  template <bool Coarse, class W, class Get, class OnChunk>
  TEGEL_FN W keep_exps(W* values, Get get, OnChunk on_chunk) const {
    constexpr int most = 2 * loop_chunk;
    alignas(64) W some[most] = {};
    const auto keep = [&some](W* to, int size, auto from) {
      const auto put = [&some, to](int i, W value) { to[i] = value, some[i] += value; };
      if constexpr (std::is_same_v<W, float>) {
        exps_of_nonpositive<most, Coarse>(size, from, put);
      } else {
        for (int i = 0; i < size; ++i) put(i, tegel::exp(from(i)));
      }
    };
    const Index all = runs();
    // As in `fold_in_chains`, no chain grows long.
    W total = 0;
    for (Index first = 0; first < all; first += most) {
      const auto size = static_cast<int>(tegel::min(all - first, most));
      unroll<Run>([&](auto part) {
        for (int i = part * most; i < (part + 1) * most && i < Run * size; i += Run * loop_chunk)
          on_chunk(Run * first + i);
        keep(values + lead + part * all + first, size, [get, first, lead = lead](int i) {
          return get(RunPart<Run, decltype(part)::value>{first + i, lead});
        });
      });
      if (first / most % 16 == 15) {
        total += fold_halves(some, plus{});
        for (W& sum : some) sum = 0;
      }
    }
    each_single([&](Index i) { keep(values + i, 1, [&](int /*same*/) { return get(RunPart<1>{i}); }); });
    return total + fold_halves(some, plus{});
  }

  /// Where it streams, each whole chunk starts with on_chunk(first element).
  template <class Out, class Get, class OnChunk>
  TEGEL_FN void store(Out* line, Get get, OnChunk on_chunk) const {
    constexpr Index run_bytes = Run * sizeof(Out);
    const Index own_lead = lead;
    const auto fill = [=](Out* to, Index first, Index size) {
      for (Index i = 0; i < size; ++i) {
        if constexpr (Run == 1) {
          to[i] = static_cast<Out>(get(RunPart<1>{first + i}));
        } else {
          const std::uint32_t word = rounded(get(RunPart<2>{first + i, own_lead})) >> 16 |
                                     (rounded(get(RunPart<2, 1>{first + i, own_lead})) & 0xFFFF0000);
          std::memcpy(static_cast<void*>(to + 2 * i), &word, sizeof word);
        }
      }
    };
    const Index all = runs();
    each_single([&](Index i) { line[i] = static_cast<Out>(get(RunPart<1>{i})); });
    line += lead;
    Index first = 0;
    if (streams != nullptr) {
      // Chunks start where cache lines do.
      first = tegel::min(static_cast<Index>(-reinterpret_cast<std::uintptr_t>(line) % 64) / run_bytes, all);
      fill(line, 0, first);
      for (; first + loop_chunk <= all; first += loop_chunk) {
        alignas(64) Out staged[loop_chunk * Run];
        on_chunk(Run * first);
        fill(staged, first, loop_chunk);
        streams->copy(line + Run * first, staged, sizeof staged);
      }
    }
    fill(line + Run * first, first, all - first);
  }

 private:
  /// Its upper half is bf16(x). A NaN that comes of bf16s has zeros in its lower half, and so stays one.
  TEGEL_FN static std::uint32_t rounded(float x) {
    const auto bits = __builtin_bit_cast(std::uint32_t, x);
    return bits + 0x7FFF + ((bits >> 16) & 1);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
