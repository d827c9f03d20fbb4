#pragma once

#include "tegel/tensor/subview.hpp"

namespace TEGEL_NAMESPACE {

/// A static, row-major tensor that holds its elements, and is copied with them. `Registers<float, 4, 4> sums{}` is all
/// zeros. On a GPU it stays in registers as long as its indices are constants, as in an unrolled loop.
template <class T, Index... Extents>
struct Registers {
  static_assert(((Extents > 0) && ...), "Registers needs static, positive extents");
  using value_type = T;
  using layout_type = RowMajor<Extents...>;
  static constexpr int rank = sizeof...(Extents);
  /// Enough for the widest vector that divides the whole.
  static constexpr int static_alignment = detail::weakest(64, (Extents * ... * sizeof(T)));

  alignas(T) alignas(static_alignment) T elements[(Extents * ... * 1)];

  Registers() = default;

  /// `value` in every element.
  TEGEL_FN constexpr Registers(T value) {
    TEGEL_UNROLL
    for (T& element : elements) element = value;
  }

  /// The elements in row-major order. Any that are left out are zero.
  template <class... More>
  TEGEL_FN constexpr Registers(T first, T second, More... more) requires((std::is_convertible_v<More, T> && ...))
      : elements{first, second, static_cast<T>(more)...} {}

  template <std::size_t Count>
  TEGEL_FN constexpr Registers(const T (&values)[Count]) : elements{} {
    static_assert(Count <= (Extents * ... * 1), "there are more values than elements");
    TEGEL_UNROLL
    for (std::size_t i = 0; i < Count; ++i) elements[i] = values[i];
  }

  TEGEL_FN constexpr Tensor<T, layout_type, static_alignment> view() { return {detail::Trusted{}, elements, {}}; }
  TEGEL_FN constexpr Tensor<const T, layout_type, static_alignment> view() const {
    return {detail::Trusted{}, elements, {}};
  }

  template <class... I>
  TEGEL_FN constexpr T& operator()(I... coordinate) {
    return view()(coordinate...);
  }
  template <class... I>
  TEGEL_FN constexpr const T& operator()(I... coordinate) const {
    return view()(coordinate...);
  }

  TEGEL_FN constexpr T* data() { return elements; }
  TEGEL_FN constexpr const T* data() const { return elements; }
  TEGEL_FN static constexpr Index extent(Index axis) { return layout_type{}.extent(axis); }
  TEGEL_FN static constexpr Index size() { return (Extents * ... * 1); }
};

namespace detail {

template <class R>
inline constexpr bool is_registers = false;
template <class T, Index... Extents>
inline constexpr bool is_registers<Registers<T, Extents...>> = true;

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
