#pragma once

#include <cstdint>
#include <type_traits>

#include "tegel/base/index.hpp"

// Marks a thin public function that takes numbers by value. By value, because nvcc lets no kernel refer to a constexpr
// variable at namespace scope. Always inlined, because g++ prints an ABI note wherever it passes a wide vector.
#define TEGEL_THIN [[gnu::always_inline]] TEGEL_FN

namespace TEGEL_NAMESPACE {

struct f16;
struct bf16;
struct e4m3;
struct e5m2;

template <class T, int N>
struct Vec;

namespace detail {

/// Whether T is a `Vec`, or a swizzle of one.
template <class T>
inline constexpr bool is_vec = requires {
  typename T::vec_type;
};

}  // namespace detail

/// The object of type To that has the bytes of `from`.
template <class To, class From>
TEGEL_THIN constexpr To bit_cast(From from) {
  if constexpr (detail::is_vec<From>) {
    static_assert(sizeof(To) == sizeof(typename From::vec_type), "bit_cast needs two types of one size");
    return __builtin_bit_cast(To, static_cast<const typename From::vec_type&>(from));
  } else {
    static_assert(sizeof(To) == sizeof(From), "bit_cast needs two types of one size");
    return __builtin_bit_cast(To, from);
  }
}

namespace detail {

template <class T>
concept Half = std::is_same_v<T, f16> || std::is_same_v<T, bf16>;
template <class T>
concept Fp8 = std::is_same_v<T, e4m3> || std::is_same_v<T, e5m2>;
template <class T>
concept Small = Half<T> || Fp8<T>;
template <class T>
concept Double = std::is_same_v<T, double> || std::is_same_v<T, long double>;
template <class T>
concept Floating = std::is_floating_point_v<T> || Small<T>;
template <class T>
concept Scalar = Floating<T> || Integer<T>;
template <class T>
concept Vector = is_vec<T>;
template <class T>
concept Number = Scalar<T> || Vector<T>;

template <class T>
struct LaneShape {
  using Lane = std::conditional_t<static_value<T> != dyn, Index, T>;
  static constexpr int width = 0;
};
template <Vector T>
struct LaneShape<T> {
  using Lane = typename T::lane_type;
  static constexpr int width = T::width;
};

/// A vector's lane type, `Index` for a `Const`, and any other scalar itself.
template <class T>
using LaneOf = typename LaneShape<T>::Lane;

/// The number of lanes of the widest of Ts; 0 if all are scalars.
template <class... Ts>
inline constexpr int width_of = [] {
  int width = 0;
  ((width = LaneShape<Ts>::width > width ? LaneShape<Ts>::width : width), ...);
  return width;
}();

/// Vec<T, N>, or the scalar T for N == 0.
template <class T, int N>
using Shaped = std::conditional_t<N == 0, T, Vec<T, N>>;

template <int Bytes>
using SignedOfSize = std::conditional_t<
    Bytes == 1, std::int8_t,
    std::conditional_t<Bytes == 2, std::int16_t, std::conditional_t<Bytes == 4, std::int32_t, std::int64_t>>>;

/// The unsigned integer as large as T.
template <class T>
using UnsignedOf = std::make_unsigned_t<SignedOfSize<sizeof(T)>>;

/// The built-in type in which math on a T is done.
template <class T>
using Computed = std::conditional_t<Small<T>, float, T>;

/// Scalars or vectors whose lanes are all integers, or not all integers.
template <class... Ts>
concept IntegerLanes = (Number<Ts> && ...) && (!Floating<LaneOf<Ts>> && ...);
template <class... Ts>
concept FloatingLanes = (Number<Ts> && ...) && (Floating<LaneOf<Ts>> || ...);

template <class A, class B>
constexpr auto common_scalar() {
  if constexpr (!Small<A> && !Small<B>) {
    return std::common_type<A, B>{};
  } else if constexpr (!Small<A>) {
    return common_scalar<B, A>();
  } else if constexpr (Half<A> && (std::is_same_v<A, B> || !(Small<B> || std::is_same_v<B, float>))) {
    return std::type_identity<A>{};
  } else {
    return std::type_identity<float>{};
  }
}

template <class A, class B>
constexpr auto common_lane() {
  using T = LaneOf<A>;
  using U = LaneOf<B>;
  if constexpr (Vector<A> && Vector<B>) {
    static_assert(A::width == B::width, "these vectors have different widths; use a swizzle, split or join");
    constexpr bool integers = !Floating<T> && !Floating<U> && std::is_signed_v<T> == std::is_signed_v<U>;
    constexpr bool floats = Floating<T> && Floating<U> && (sizeof(T) == 8) == (sizeof(U) == 8);
    static_assert(integers || floats, "these vectors' lane types do not mix; use convert<T>(v) on one of them");
    if constexpr (integers) {
      return std::conditional<(sizeof(T) >= sizeof(U)), T, U>{};
    } else {
      return common_scalar<T, U>();
    }
  } else if constexpr (Vector<B>) {
    return common_lane<B, A>();
  } else if constexpr (Vector<A> && !Small<T>) {
    static_assert(Floating<T> || !Floating<U>,
                  "a floating scalar does not combine with integer lanes; use convert<float>(v) or an integer");
    return std::type_identity<T>{};
  } else if constexpr (!Vector<A> && (Double<T> || Double<U>)) {
    return std::common_type<Computed<T>, Computed<U>>{};
  } else {
    return common_scalar<T, U>();
  }
}

template <class A, class... Rest>
struct Promote {
  using type = Shaped<std::conditional_t<Fp8<LaneOf<A>>, float, LaneOf<A>>, width_of<A>>;
};
template <class A, class B, class... Rest>
struct Promote<A, B, Rest...> : Promote<Shaped<typename decltype(common_lane<A, B>())::type, width_of<A, B>>, Rest...> {
};
// Scalars meet the vector one at a time: together they might widen each other first.
template <class A, class B, class C>
requires(width_of<A, B> == 0 && Vector<C>) struct Promote<A, B, C> : Promote<C, A, B> {
};

/// The scalar or vector type in which an operation on Ts is done.
template <class... Ts>
using Common = typename Promote<Ts...>::type;

}  // namespace detail
}  // namespace TEGEL_NAMESPACE
