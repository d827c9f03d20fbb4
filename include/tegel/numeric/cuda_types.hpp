#pragma once

#include "tegel/numeric/traits.hpp"

// Recognises CUDA's number types without its headers, which are slow to parse.
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8x2_e4m3;
struct __nv_fp8x2_e5m2;
struct __nv_fp8x4_e4m3;
struct __nv_fp8x4_e5m2;

namespace TEGEL_NAMESPACE::detail {

// clang-format off
template <class C, class T> inline constexpr bool cuda_twins = false;
template <> inline constexpr bool cuda_twins<__half, f16> = true;
template <> inline constexpr bool cuda_twins<__nv_bfloat16, bf16> = true;
template <> inline constexpr bool cuda_twins<__nv_fp8_e4m3, e4m3> = true;
template <> inline constexpr bool cuda_twins<__nv_fp8_e5m2, e5m2> = true;
template <> inline constexpr bool cuda_twins<__nv_fp8x2_e4m3, Vec<e4m3, 2>> = true;
template <> inline constexpr bool cuda_twins<__nv_fp8x2_e5m2, Vec<e5m2, 2>> = true;
template <> inline constexpr bool cuda_twins<__nv_fp8x4_e4m3, Vec<e4m3, 4>> = true;
template <> inline constexpr bool cuda_twins<__nv_fp8x4_e5m2, Vec<e5m2, 4>> = true;
// clang-format on

/// CUDA's type with the bits of a T.
template <class C, class T>
concept CudaTwinOf = cuda_twins<C, T>;

template <class M, class T>
concept HoldsLane = std::is_same_v<M, T> || CudaTwinOf<M, T> ||
    (std::is_integral_v<M>&& std::is_integral_v<T> && sizeof(M) == sizeof(T) &&
     std::is_signed_v<M> == std::is_signed_v<T>);

/// A struct of exactly N lanes named x, y, z and w, such as `float4` or `__half2`.
template <class C, class T, int N>
concept LaneStruct =
    N >= 2 && N <= 4 && !is_vec<C> && HoldsLane<decltype(C::x), T> && HoldsLane<decltype(C::y), T> &&
    (N < 3 || HoldsLane<decltype(C::z), T>)&&(N < 4 || HoldsLane<decltype(C::w), T>)&&sizeof(C) == N * sizeof(T);

}  // namespace TEGEL_NAMESPACE::detail
