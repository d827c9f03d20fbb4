#pragma once

#include <cstring>

#include "tegel/kernel/combine.hpp"
#include "tegel/plan/kit.hpp"

// Loops along a line, in forms that a CPU's compiler vectorises.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr int loop_chunk = 64;

#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1675  // it does not know GCC's pragma, but hands it on
#endif
/// Calls f(lane) for a few lanes, none of which reads what another writes.
template <int Lanes, class F>
TEGEL_FN void each_lane(F f) {
  TEGEL_INDEPENDENT
#ifndef TEGEL_DEVICE_PASS
#pragma GCC unroll 1  // once it is unrolled, it is not vectorised
#endif
  for (int lane = 0; lane < Lanes; ++lane) f(lane);
}
#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif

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

/// Values combined by a commutative `Op`, in a chain for each place of a chunk.
template <class W, class Op>
class Chains {
 public:
  TEGEL_FN explicit Chains(W identity) : identity_(identity), total_(identity) { clear(); }

  TEGEL_FN void add(Index place, W value) { some_[place] = Op{}(some_[place], value); }

  TEGEL_FN void restart() { total_ = total(), clear(); }

  TEGEL_FN W total() const { return Op{}(total_, fold_halves(some_, Op{})); }

 private:
  TEGEL_FN void clear() {
    for (W& value : some_) value = identity_;
  }

  alignas(64) W some_[loop_chunk];
  W identity_, total_;
};

/// Element `Part` of run `number` of a line. A run of two is a word of bf16s, which widen and narrow where they lie;
/// taken singly, they would be shuffled between SIMD lanes.
template <int Run, int Part = 0>
struct RunPart {
  Index number;
  /// The elements before the first run.
  Index lead = 0;

  /// Its place in an array that holds the first elements of a line's runs, and from `half` on the second ones.
  TEGEL_FN Index apart(Index half) const { return number + Part * half; }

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

/// A line of `count` elements, in runs of 1 or 2 that are aligned in the output. Each `get` takes a RunPart, and each
/// `size` is at most a chunk.
template <int Run>
struct LineRuns {
  Index count = 0;
  /// The elements before the first run.
  Index lead = 0;

  TEGEL_FN Index runs() const { return (count - lead) / Run; }

  /// Calls f(part) for the elements outside the runs.
  template <class F>
  TEGEL_FN void each_single(F f) const {
    if constexpr (Run > 1) {
      if (lead > 0) f(RunPart<1>{0});
      if ((count - lead) % Run != 0) f(RunPart<1>{count - 1});
    }
  }

  template <class W, class Op, class Get>
  TEGEL_FN void fold(Chains<W, Op>& chains, Index first, Index size, Get get) const {
    const Index own_lead = lead;
    TEGEL_INDEPENDENT
    for (Index i = 0; i < size; ++i) {
      const W value = get(RunPart<Run>{first + i, own_lead});
      chains.add(i, Run == 1 ? value : Op{}(value, get(RunPart<Run, Run - 1>{first + i, own_lead})));
    }
  }

  /// Adds the exponential of each value, which is not above 0, and writes it to its place `apart`.
  template <bool Coarse, class W, class Get>
  TEGEL_FN void keep_exps(Chains<W, plus>& chains, W* values, Index first, Index size, Get get) const {
    unroll<Run>([&](auto part) {
      const auto at = [first, lead = lead](Index i) { return RunPart<Run, decltype(part)::value>{first + i, lead}; };
      const auto from = [get, at](int i) { return get(at(i)); };
      const auto put = [&chains, to = values + at(0).apart(count / 2)](int i, W value) {
        to[i] = value;
        chains.add(i, value);
      };
      if constexpr (std::is_same_v<W, float>) {
        exps_of_nonpositive<loop_chunk, Coarse>(static_cast<int>(size), from, put);
      } else {
        for (int i = 0; i < size; ++i) put(i, tegel::exp(from(i)));
      }
    });
  }

  /// `to` is the place of run `first`.
  template <class Out, class Get>
  TEGEL_FN void store(Out* to, Index first, Index size, Get get) const {
    const Index own_lead = lead;
    TEGEL_INDEPENDENT
    for (Index i = 0; i < size; ++i) {
      if constexpr (Run == 1) {
        to[i] = static_cast<Out>(get(RunPart<1>{first + i}));
      } else {
        const std::uint32_t word = rounded(get(RunPart<2>{first + i, own_lead})) >> 16 |
                                   (rounded(get(RunPart<2, 1>{first + i, own_lead})) & 0xFFFF0000);
        std::memcpy(static_cast<void*>(to + 2 * i), &word, sizeof word);
      }
    }
  }

 private:
  /// Its upper half is bf16(x). A NaN that comes of bf16s has zeros in its lower half, and so stays one.
  TEGEL_FN static std::uint32_t rounded(float x) {
    const auto bits = __builtin_bit_cast(std::uint32_t, x);
    return bits + 0x7FFF + ((bits >> 16) & 1);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
