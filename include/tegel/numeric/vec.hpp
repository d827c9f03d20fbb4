#pragma once

#include "tegel/base/unroll.hpp"
#include "tegel/numeric/small_float.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

template <class T, int N>
struct Lanes {
  T x, y, z, w;
  T rest[N - 4];
};
template <class T>
struct Lanes<T, 4> {
  T x, y, z, w;
};
template <class T>
struct Lanes<T, 3> {
  T x, y, z;
};
template <class T>
struct Lanes<T, 2> {
  T x, y;
};
template <class T>
struct Lanes<T, 1> {
  T x;
};

}  // namespace detail

template <class T, int N>
struct alignas(sizeof(T) * (N == 3 ? 4 : N)) Vec : detail::Lanes<T, N> {
  using lane_type = T;
  using vec_type = Vec;
  static constexpr int width = N;

  Vec() = default;
  template <detail::Scalar S>
  TEGEL_FN Vec(S value) {
    unroll<N>([&](auto i) { (*this)[i] = static_cast<T>(value); });
  }
  TEGEL_FN T& operator[](Index i) { return reinterpret_cast<T*>(this)[i]; }
  TEGEL_FN const T& operator[](Index i) const { return reinterpret_cast<const T*>(this)[i]; }
};

template <class U, class T, int N>
TEGEL_FN Vec<U, N> convert(const Vec<T, N>& v) {
  Vec<U, N> r;
  if constexpr (detail::Small<U> && std::is_same_v<T, float> && N % 2 == 0) {
    unroll<N / 2>([&](auto i) {
      detail::arch::narrow_pair<typename U::format>(v[2 * i], v[2 * i + 1], r[2 * i].bits, r[2 * i + 1].bits);
    });
  } else {
    unroll<N>([&](auto i) { r[i] = static_cast<U>(v[i]); });
  }
  return r;
}

}  // namespace TEGEL_NAMESPACE
