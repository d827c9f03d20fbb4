#pragma once

#include "tegel/base/array.hpp"
#include "tegel/base/error.hpp"
#include "tegel/base/unroll.hpp"

namespace TEGEL_NAMESPACE {

/// The most axes that a layout of run-time rank can have.
inline constexpr int max_rank = 8;

/// One integer for each of N axes: a position, a shape or strides. Written `{i, j}`, or just `i` for one axis.
template <int N>
class Coord {
 public:
  constexpr Coord() = default;
  template <detail::Integer... I>
  TEGEL_FN constexpr Coord(I... i) requires(sizeof...(I) == N && N > 0) : values_{{static_cast<Index>(i)...}} {}

  TEGEL_FN constexpr Index& operator[](Index axis) { return values_[axis]; }
  TEGEL_FN constexpr Index operator[](Index axis) const { return values_[axis]; }
  TEGEL_FN constexpr Index* data() { return values_.items; }
  TEGEL_FN constexpr const Index* data() const { return values_.items; }

  friend TEGEL_FN constexpr Coord operator+(Coord a, const Coord& b) {
    unroll<N>([&](auto axis) { a[axis] += b[axis]; });
    return a;
  }

  friend TEGEL_FN constexpr bool operator==(const Coord& a, const Coord& b) {
    return detail::with_indices<N>([&](auto... axis) { return ((a[axis] == b[axis]) && ...); });
  }

 private:
  detail::Array<Index, (N > 0 ? N : 1)> values_{};
};

template <detail::Integer... I>
Coord(I...) -> Coord<sizeof...(I)>;

namespace detail {

template <class T>
inline constexpr int coord_rank = 0;
template <int N>
inline constexpr int coord_rank<Coord<N>> = N;

}  // namespace detail

#ifdef TEGEL_HAS_HOST
namespace detail {

/// "(3, 4)".
[[gnu::cold, gnu::noinline]] inline std::string list_text(const Index* values, int count) {
  std::string result;
  append(result, "(");
  for (int i = 0; i < count; ++i) {
    append(result, i == 0 ? "" : ", ");
    append(result, values[i]);
  }
  append(result, ")");
  return result;
}

}  // namespace detail

template <int N>
std::string to_string(const Coord<N>& coord) {
  return detail::list_text(coord.data(), N);
}
#endif

}  // namespace TEGEL_NAMESPACE
