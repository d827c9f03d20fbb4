#pragma once

#include "tegel/arch/memory.hpp"
#include "tegel/numeric/vec.hpp"
#include "tegel/tensor/subview.hpp"

// Neighbouring elements that move in one access.
namespace TEGEL_NAMESPACE::detail {

/// The most elements, at most `limit` and a divisor of it, that one access of each of these types can move.
template <class... T>
TEGEL_FN constexpr int widest_run(Index limit = 16) {
  int width = 16;
  while (width > 1 && (limit % width != 0 || ((width * sizeof(T) > 16 || 16 % sizeof(T) != 0) || ...))) width /= 2;
  return width;
}

/// An element as a To. Unlike a cast, it is defined, and alike on every back end, for floats beyond an integer's range.
template <class To, class T>
TEGEL_FN constexpr To element_as(const T& value) {
  if constexpr (Floating<T> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
    return convert<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// The `Width` elements at `from`, which is aligned to all of them, each converted to To.
template <class To, int Width, class T>
TEGEL_FN Array<To, Width> load_run(const T* from) {
  if constexpr (Width == 1) {
    return {{element_as<To>(*from)}};
  } else if constexpr (std::is_same_v<To, T>) {
    Array<T, Width> run;
    arch::load_aligned<sizeof run>(&run, from);
    return run;
  } else if constexpr (std::is_same_v<To, float> && std::is_same_v<T, bf16> && arch::sm != 0) {
    // Read as words, each takes one instruction to widen.
    const auto pairs = bit_cast<Array<std::uint32_t, Width / 2>>(load_run<T, Width>(from));
    return with_indices<Width>([&](auto... i) {
      return Array<To, Width>{{bit_cast<float>(i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xffff0000U)...}};
    });
  } else {
    const Array<T, Width> run = load_run<T, Width>(from);
    return with_indices<Width>([&](auto... i) { return Array<To, Width>{{element_as<To>(run[i])...}}; });
  }
}

/// A run as it waits in registers. Small elements stay in their words, or a load under a condition would be followed at
/// once by instructions that take them apart, and so wait for it.
template <class T, int Count>
using HeldRun = std::conditional_t<(sizeof(T) < 4 && Count * sizeof(T) % 4 == 0),
                                   Array<std::uint32_t, Count * sizeof(T) / 4>, Array<T, Count>>;

template <class T, Index Width>
TEGEL_FN void store_run(T* to, const Array<T, Width>& run) {
  if constexpr (Width == 1) {
    *to = run[0];
  } else {
    arch::store_aligned<sizeof run>(to, &run);
  }
}

/// &t(start + step). Where `step` is a constant, the compiler keeps one address for all steps, not one for each.
template <class V>
TEGEL_FN auto* address_of(const V& t, Coord<V::rank> start, Coord<V::rank> step) {
  if constexpr (V::layout_type::is_nested) {
    // The offsets of a nested mode do not add up.
    unroll<V::rank>([&]<Index A>(Const<A>) {
      if constexpr (!V::layout_type::is_axis(A)) start[A] += step[A], step[A] = 0;
    });
  }
  if constexpr (is_swizzled<typename V::layout_type>) {
    // Whole periods of the swizzle pass through it unchanged.
    using L = typename V::layout_type;
    const auto& inner = static_cast<const typename L::inner_type&>(t.layout());
    const auto fixed = static_cast<int>(t.layout().origin.value + inner(step));
    const int rest = fixed & static_cast<int>(L::swizzle_type::period - 1);
    return t.data() + typename L::swizzle_type{}(static_cast<int>(inner(start)) + rest) + (fixed - rest);
  } else {
    // In bytes, or the two offsets are merged again into one product for each step.
    using T = typename V::element_type;
    using Byte = std::conditional_t<std::is_const_v<T>, const char, char>;
    return reinterpret_cast<T*>(reinterpret_cast<Byte*>(t.data() + t.layout()(start)) +
                                t.layout()(step) * Index{sizeof(T)});
  }
}

}  // namespace TEGEL_NAMESPACE::detail
