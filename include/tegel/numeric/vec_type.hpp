#pragma once

#include "tegel/numeric/small_float.hpp"

// The class Vec alone. vec.hpp adds what works on it.
namespace TEGEL_NAMESPACE {
namespace detail {

// clang-format off
template <class T, int N> struct NamedLanes { T x, y, z, w, rest[N - 4]; };
template <class T> struct NamedLanes<T, 4> { T x, y, z, w; };
template <class T> struct NamedLanes<T, 3> { T x, y, z; };
template <class T> struct NamedLanes<T, 2> { T x, y; };
template <class T> struct NamedLanes<T, 1> { T x; };
// clang-format on

TEGEL_FN constexpr bool is_width(int n) { return (n >= 1 && n <= 4) || n == 8 || n == 16; }

/// The lanes whose room a vector takes.
TEGEL_FN constexpr int padded_width(int n) { return n == 3 ? 4 : n; }

template <class T, int N>
struct VecShape {
  static_assert(is_width(N), "a Vec has 1, 2, 3, 4, 8 or 16 lanes");
  static_assert(Floating<T> || (std::is_integral_v<T> && !std::is_same_v<T, bool>),
                "a Vec's lanes are integers or floating-point numbers; for truth values use Mask");
  static constexpr std::size_t alignment = is_width(N) ? sizeof(T) * padded_width(N) : alignof(T);
};

template <class... Ts>
inline constexpr int total_lanes = (0 + ... + (Vector<Ts> ? width_of<Ts> : 1));

enum class Part : std::uint8_t { xy, zw, xyz, lo, hi, even, odd };

template <Part, class V>
TEGEL_FN constexpr decltype(auto) part_of(V&& v);

template <class U, class T, int N>
TEGEL_FN constexpr Vec<U, N> cast_lanes(const Vec<T, N>& v);

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define TEGEL_NAMED_PART(name, Self)                                                               \
  TEGEL_FN constexpr decltype(auto) name()& { return detail::part_of<detail::Part::name>(*this); } \
  TEGEL_FN constexpr auto name() const& { return detail::part_of<detail::Part::name>(*this); }     \
  TEGEL_FN constexpr decltype(auto) name()&& { return detail::part_of<detail::Part::name>(static_cast<Self&&>(*this)); }
// clang-format off
#define TEGEL_NAMED_PARTS(Self)                                                                                \
  TEGEL_NAMED_PART(xy, Self) TEGEL_NAMED_PART(zw, Self) TEGEL_NAMED_PART(xyz, Self) TEGEL_NAMED_PART(lo, Self) \
  TEGEL_NAMED_PART(hi, Self) TEGEL_NAMED_PART(even, Self) TEGEL_NAMED_PART(odd, Self) static_assert(true)
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

/// N lanes of T, aligned to their size. Three lanes take the room of four.
template <class T, int N>
struct alignas(detail::VecShape<T, N>::alignment) Vec : detail::NamedLanes<T, N> {
  using lane_type = T;
  using vec_type = Vec;
  static constexpr int width = N;

  Vec() = default;
  Vec(const Vec&) = default;
  Vec& operator=(const Vec&) & = default;

  /// `value` in every lane.
  template <detail::Scalar S>
  TEGEL_FN constexpr Vec(S value) {
    const T lane = to_lane(value);
    TEGEL_UNROLL
    for (int i = 0; i < N; ++i) (*this)[i] = lane;
  }

  /// Scalars and vectors of T, one after another.
  template <detail::Number A, detail::Number B, detail::Number... More>
  TEGEL_THIN constexpr Vec(A a, B b, More... more) {
    static_assert(detail::total_lanes<A, B, More...> == N, "the parts of a Vec must add up to exactly its width");
    int next = 0;
    append(next, a);
    append(next, b);
    (append(next, more), ...);
  }

  /// As `convert<T>(other)`.
  template <class U>
  TEGEL_FN constexpr explicit Vec(const Vec<U, N>& other) requires(!std::is_same_v<U, T>)
      : Vec(detail::cast_lanes<T>(other)) {}

  /// From and to CUDA's `float4`, `__half2` and their kin.
  template <detail::LaneStruct<T, N> C>
  TEGEL_FN constexpr Vec(const C& other) {
    copy_named(other, *this);
  }
  template <detail::LaneStruct<T, N> C>
  TEGEL_FN constexpr operator C() const {
    C other{};
    copy_named(*this, other);
    return other;
  }
  template <detail::CudaTwinOf<Vec> C>
  TEGEL_FN Vec(C other) : Vec(tegel::bit_cast<Vec>(other)) {}
  template <detail::CudaTwinOf<Vec> C>
  TEGEL_FN operator C() const {
    return tegel::bit_cast<C>(*this);
  }

  /// Lane i, for 0 <= i < N.
  TEGEL_THIN constexpr T& operator[](Index i) & { return lane<T>(*this, i); }
  TEGEL_THIN constexpr const T& operator[](Index i) const& { return lane<const T>(*this, i); }

  /// xy(), zw(), xyz(), lo(), hi(), even() and odd(), which read and write as `lanes` does.
  TEGEL_NAMED_PARTS(Vec);

 private:
  template <class L, class Self>
  TEGEL_THIN static constexpr L& lane(Self& self, Index i) {
#ifdef TEGEL_CHECKED
    if (!__builtin_is_constant_evaluated() && static_cast<std::uint64_t>(i) >= N) {
      return *static_cast<L*>(hooks::checker::outside_lanes(i, N, sizeof(T)));
    }
#endif
    return __builtin_is_constant_evaluated() ? named_lane<L>(self, i) : reinterpret_cast<L*>(&self)[i];
  }

  template <class L, class Self>
  TEGEL_FN static constexpr L& named_lane(Self& self, Index i) {
    // clang-format off
    if constexpr (N > 4) if (i >= 4) return self.rest[i - 4];
    if constexpr (N > 3) if (i == 3) return self.w;
    if constexpr (N > 2) if (i == 2) return self.z;
    if constexpr (N > 1) if (i == 1) return self.y;
    // clang-format on
    return (&self.x)[i];
  }

  template <class S>
  TEGEL_FN static constexpr T to_lane(S value) {
    static_assert(detail::Floating<T> || !detail::Floating<S>,
                  "a floating scalar does not combine with integer lanes; use convert<float>(v) or an integer");
    return static_cast<T>(value);
  }

  template <class P>
  TEGEL_FN constexpr void append(int& next, const P& part) {
    if constexpr (detail::Vector<P>) {
      static_assert(std::is_same_v<typename P::lane_type, T>,
                    "a vector inside a Vec must have its lane type; use convert<T>(v)");
      TEGEL_UNROLL
      for (int i = 0; i < P::width; ++i) (*this)[next++] = part[i];
    } else {
      (*this)[next++] = to_lane(part);
    }
  }

  template <class From, class To>
  TEGEL_FN static constexpr void copy_named(const From& from, To& to) {
    using Lane = decltype(to.x);
    to.x = tegel::bit_cast<Lane>(from.x);
    to.y = tegel::bit_cast<Lane>(from.y);
    if constexpr (N > 2) to.z = tegel::bit_cast<Lane>(from.z);
    if constexpr (N > 3) to.w = tegel::bit_cast<Lane>(from.w);
  }
};

template <detail::Number A, detail::Number... More>
Vec(A, More...) -> Vec<detail::LaneOf<A>, detail::total_lanes<A, More...>>;

namespace detail {

/// A copy of `x`. A CPU makes it in one vector move, which lets the original live in a register: left to itself, g++
/// copies a struct through the stack in pieces, and the next wide load stalls on them.
template <class T>
TEGEL_THIN constexpr auto whole_copy(const T& x) {
  if constexpr (Vector<T>) {
    typename T::vec_type copy;
    if (arch::real_threads || T::width == 3 || __builtin_is_constant_evaluated()) {
      copy = x;
    } else {
      arch::copy_aligned<sizeof(copy)>(&copy[0], &x[0]);
    }
    return copy;
  } else {
    return x;
  }
}

/// The vector of f(0), ..., f(N - 1).
template <int N, class F>
TEGEL_FN constexpr auto generate_lanes(F f) {
  Vec<std::remove_cvref_t<decltype(f(0))>, N> result;
  TEGEL_UNROLL
  for (int i = 0; i < N; ++i) result[i] = f(i);
  return whole_copy(result);
}

/// Lane i of a vector. A scalar has the same value in every lane.
template <class T>
TEGEL_THIN constexpr auto lane_at(const T& x, [[maybe_unused]] int i) {
  if constexpr (Vector<T>) {
    return x[i];
  } else {
    return static_cast<LaneOf<T>>(x);
  }
}

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
