#pragma once

#include "tegel/numeric/small_float.hpp"

namespace TEGEL_NAMESPACE::detail {

/// An element type as a value. Kernels for the named ones can be compiled on demand.
enum class Dtype { boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, f32, f64, bf16, e4m3, e5m2, other };

template <class T>
TEGEL_FN constexpr Dtype find_dtype() {
  if (std::is_same_v<T, bool>) return Dtype::boolean;
  if (std::is_integral_v<T> && sizeof(T) <= 8) {
    const Dtype narrowest = std::is_signed_v<T> ? Dtype::i8 : Dtype::u8;
    return static_cast<Dtype>(static_cast<int>(narrowest) + int{sizeof(T) > 1} + int{sizeof(T) > 2} +
                              int{sizeof(T) > 4});
  }
  if (std::is_same_v<T, f16>) return Dtype::f16;
  if (std::is_same_v<T, float>) return Dtype::f32;
  if (std::is_same_v<T, double>) return Dtype::f64;
  if (std::is_same_v<T, bf16>) return Dtype::bf16;
  if (std::is_same_v<T, e4m3>) return Dtype::e4m3;
  return std::is_same_v<T, e5m2> ? Dtype::e5m2 : Dtype::other;
}

template <class T>
inline constexpr Dtype dtype_of = find_dtype<std::remove_cv_t<T>>();

constexpr bool is_floating(Dtype dtype) { return dtype >= Dtype::f16 && dtype <= Dtype::e5m2; }

/// The dtype of `Computed<T>`, for a floating-point T.
constexpr Dtype computed_dtype(Dtype dtype) { return dtype == Dtype::f64 ? Dtype::f64 : Dtype::f32; }

/// The size of a named type.
constexpr int bytes_of(Dtype dtype) {
  constexpr int bytes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 4, 8, 2, 1, 1, 0};
  return bytes[static_cast<int>(dtype)];
}

/// How C++ spells a named type, where `tegel` is in use.
constexpr const char* to_string(Dtype dtype) {
  constexpr const char* spellings[] = {"bool",          "std::int8_t",  "std::int16_t",  "std::int32_t",
                                       "std::int64_t",  "std::uint8_t", "std::uint16_t", "std::uint32_t",
                                       "std::uint64_t", "f16",          "float",         "double",
                                       "bf16",          "e4m3",         "e5m2",          "another type"};
  return spellings[static_cast<int>(dtype)];
}

}  // namespace TEGEL_NAMESPACE::detail
