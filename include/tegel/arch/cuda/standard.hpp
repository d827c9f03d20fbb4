#pragma once

// What kernels use of the standard library, for NVRTC, which has none. It stands in for each standard header.
// libcu++ would serve too, but it is one more package to find, and to parse for every kernel.
#ifdef __CUDACC_RTC__

#define INT32_MIN (-INT32_MAX - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT64_MIN (-INT64_MAX - 1)
#define INT64_MAX 9223372036854775807L
#define UINT64_MAX 18446744073709551615UL

// clang-format off
namespace std {

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using intptr_t = long;
using uintptr_t = unsigned long;
using ::memcpy, ::memset, ::size_t;

template <class T, T V> struct integral_constant { static constexpr T value = V; constexpr operator T() const { return V; } };
template <bool V> using bool_constant = integral_constant<bool, V>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class T> struct type_identity { using type = T; };
template <class T> using type_identity_t = typename type_identity<T>::type;
template <bool, class T, class> struct conditional : type_identity<T> {};
template <class T, class F> struct conditional<false, T, F> : type_identity<F> {};
template <bool If, class T, class F> using conditional_t = typename conditional<If, T, F>::type;
template <class T> T&& declval();

#define TEGEL_REMOVER(name, pattern)                           \
  template <class T> struct name : type_identity<T> {};        \
  template <class T> struct name<pattern> : type_identity<T> {}; \
  template <class T> using name##_t = typename name<T>::type
TEGEL_REMOVER(remove_const, const T);
TEGEL_REMOVER(remove_volatile, volatile T);
TEGEL_REMOVER(without_star, T*);
TEGEL_REMOVER(without_lvalue, T&);
TEGEL_REMOVER(without_rvalue, T&&);
#undef TEGEL_REMOVER
template <class T> using remove_cv_t = remove_const_t<remove_volatile_t<T>>;
template <class T> using remove_reference_t = without_lvalue_t<without_rvalue_t<T>>;
template <class T> using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <class T> struct remove_all_extents : type_identity<T> {};
template <class T, size_t N> struct remove_all_extents<T[N]> : remove_all_extents<T> {};
template <class T> using remove_all_extents_t = typename remove_all_extents<T>::type;
template <class T> T by_value(T);
template <class T> using decay_t = decltype(by_value(declval<T>()));
template <class A, class B> struct common_type : type_identity<remove_cvref_t<decltype(true ? declval<A>() : declval<B>())>> {};
template <class A, class B> using common_type_t = typename common_type<A, B>::type;

template <class, class> inline constexpr bool is_same_v = false;
template <class T> inline constexpr bool is_same_v<T, T> = true;
template <class T, class... Any> inline constexpr bool is_among = (is_same_v<remove_cv_t<T>, Any> || ...);
template <class T> inline constexpr bool is_void_v = is_among<T, void>;
template <class T> inline constexpr bool is_floating_point_v = is_among<T, float, double>;
template <class T> inline constexpr bool is_unsigned_v = is_among<T, bool, uint8_t, uint16_t, uint32_t, uint64_t, unsigned long long>;
template <class T> inline constexpr bool is_signed_v = is_among<T, char, int8_t, int16_t, int32_t, int64_t, long long, float, double>;
template <class T> inline constexpr bool is_arithmetic_v = is_unsigned_v<T> || is_signed_v<T>;
template <class T> inline constexpr bool is_integral_v = is_arithmetic_v<T> && !is_floating_point_v<T>;
template <class T> inline constexpr bool is_const_v = !is_same_v<T, remove_const_t<T>>;
template <class T> inline constexpr bool is_reference_v = !is_same_v<T, remove_reference_t<T>>;
template <class T> inline constexpr bool is_pointer_v = !is_same_v<remove_cv_t<T>, without_star_t<remove_cv_t<T>>>;
template <class T> using remove_pointer_t = conditional_t<is_pointer_v<T>, without_star_t<remove_cv_t<T>>, T>;
template <class T> inline constexpr bool is_function_v = !is_const_v<const T> && !is_reference_v<T>;
template <class T> inline constexpr bool is_enum_v = __is_enum(T);
template <class T> inline constexpr bool is_empty_v = __is_empty(T);
template <class T> inline constexpr bool is_trivially_copyable_v = __is_trivially_copyable(T);
template <class Base, class T> inline constexpr bool is_base_of_v = __is_base_of(Base, T);
template <class T, class... From> inline constexpr bool is_constructible_v = __is_constructible(T, From...);
template <class T> inline constexpr bool is_default_constructible_v = __is_constructible(T);
template <class T> inline constexpr bool is_copy_assignable_v = __is_assignable(T&, const T&);
template <class From, class To> inline constexpr bool is_convertible_v = requires(void (&take)(To)) { take(declval<From>()); };
template <class F, class... With> inline constexpr bool is_invocable_v = requires { declval<F>()(declval<With>()...); };
template <class, unsigned = 0> inline constexpr size_t extent_v = 0;
template <class T, size_t N, unsigned Axis> inline constexpr size_t extent_v<T[N], Axis> = Axis == 0 ? N : extent_v<T, Axis - 1>;
template <class T> inline constexpr bool is_bounded_array_v = extent_v<T> > 0;

template <class T, class A, class B, class C, class D>
using by_size = conditional_t<sizeof(T) == 1, A, conditional_t<sizeof(T) == 2, B, conditional_t<sizeof(T) == 4, C, D>>>;
template <class T> using make_signed_t = by_size<T, int8_t, int16_t, int32_t, int64_t>;
template <class T> using make_unsigned_t = by_size<T, uint8_t, uint16_t, uint32_t, uint64_t>;

template <class T, T... I> struct integer_sequence {};
template <class T, class Half, bool Odd> struct doubled;
template <class T, T... I> struct doubled<T, integer_sequence<T, I...>, false> : type_identity<integer_sequence<T, I..., T(sizeof...(I) + I)...>> {};
template <class T, T... I> struct doubled<T, integer_sequence<T, I...>, true> : type_identity<integer_sequence<T, I..., T(sizeof...(I) + I)..., T(2 * sizeof...(I))>> {};
template <class T, size_t N> struct counted : doubled<T, typename counted<T, N / 2>::type, N % 2 == 1> {};
template <class T> struct counted<T, 0> : type_identity<integer_sequence<T>> {};
template <class T, T N> using make_integer_sequence = typename counted<T, N>::type;
template <size_t... I> using index_sequence = integer_sequence<size_t, I...>;
template <size_t N> using make_index_sequence = make_integer_sequence<size_t, N>;
template <class... T> using index_sequence_for = make_index_sequence<sizeof...(T)>;
template <class A, class B> struct pair { A first; B second; };
template <class> struct tuple_size;
template <size_t, class> struct tuple_element;
template <class T> requires requires { tuple_size<T>::value; } struct tuple_size<const T> : tuple_size<T> {};
template <size_t I, class T> struct tuple_element<I, const T> : type_identity<const typename tuple_element<I, T>::type> {};

enum float_round_style { round_to_nearest = 1 };

template <class T>
class numeric_limits {
  static constexpr T pick(T integer, float single, double wide) { return is_integral_v<T> ? integer : sizeof(T) == 4 ? T(single) : T(wide); }

 public:
  static constexpr T max() { return pick(T(UINT64_MAX >> (64 - 8 * sizeof(T) + is_signed_v<T>)), 0x1.fffffep127F, 0x1.fffffffffffffp1023); }
  static constexpr T lowest() { return is_unsigned_v<T> ? T(0) : T(-max() - is_integral_v<T>); }
  static constexpr T min() { return pick(lowest(), 0x1p-126F, 0x1p-1022); }
  static constexpr T denorm_min() { return pick(0, 0x1p-149F, 0x1p-1074); }
  static constexpr T epsilon() { return pick(0, 0x1p-23F, 0x1p-52); }
  static constexpr T infinity() { return pick(0, __builtin_bit_cast(float, 0x7f800000), __builtin_bit_cast(double, 0x7ffL << 52)); }
  static constexpr T quiet_NaN() { return pick(0, __builtin_bit_cast(float, 0x7fc00000), __builtin_bit_cast(double, 0xfffL << 51)); }
};

}  // namespace std
// clang-format on
#endif
