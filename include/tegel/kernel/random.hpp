#pragma once

#include "tegel/kernel/fragment/elementwise.hpp"
#include "tegel/numeric/math.hpp"

namespace TEGEL_NAMESPACE {

/// Counter-based random numbers: Philox4x32-10, by Salmon, Moraes, Dror and Shaw. A number depends on the seed, the
/// stream and its counter alone, so a backward pass can make it again. A counter is an integer, or a Fragment, PerRow
/// or PerCol of them.
struct Philox {
  std::uint64_t seed = 0;
  /// Tells apart the uses of one seed, such as layers or steps.
  std::uint64_t stream = 0;

  /// The four words of one counter.
  TEGEL_FN Vec<std::uint32_t, 4> words(std::uint64_t counter) const {
    const auto low = [](std::uint64_t x) { return static_cast<std::uint32_t>(x); };
    const auto high = [](std::uint64_t x) { return static_cast<std::uint32_t>(x >> 32); };
    std::uint32_t x = low(counter), y = high(counter), z = low(stream), w = high(stream);
    TEGEL_UNROLL
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{x} * 0xD2511F53U;
      const std::uint64_t second = std::uint64_t{z} * 0xCD9E8D57U;
      x = high(second) ^ y ^ (low(seed) + round * 0x9E3779B9U);
      y = low(second);
      z = high(first) ^ w ^ (high(seed) + round * 0xBB67AE85U);
      w = low(first);
    }
    return {x, y, z, w};
  }

  /// A float in [0, 1), from the first word.
  template <class Counter>
  TEGEL_FN auto uniform(const Counter& counter) const {
    return each(counter, [](const Vec<std::uint32_t, 4>& bits) { return fraction(bits.x); });
  }

  /// A float with mean 0 and variance 1, from the first two words. Its last bits may differ between back ends.
  template <class Counter>
  TEGEL_FN auto normal(const Counter& counter) const {
    return each(counter, [](const Vec<std::uint32_t, 4>& bits) {
      return tegel::sqrt(-2 * tegel::log(1 - fraction(bits.x))) * tegel::cospi(2 * fraction(bits.y));
    });
  }

 private:
  TEGEL_FN static float fraction(std::uint32_t word) { return static_cast<float>(word >> 8) * 0x1p-24F; }

  template <class Counter, class F>
  TEGEL_FN auto each(const Counter& counter, F f) const {
    const auto one = [&]<class I>(I number) {
      static_assert(detail::Integer<I>, "a counter of Philox is an integer, or a Fragment of integers");
      return f(words(static_cast<std::uint64_t>(number)));
    };
    if constexpr (detail::HeldByThreads<Counter>) {
      return elementwise(one, counter);
    } else {
      return one(counter);
    }
  }
};

}  // namespace TEGEL_NAMESPACE
