#pragma once

// Arithmetic on several lanes at once.
//
//   has_half_op<Format, op>                  whether the target computes `op` in a 16-bit format; if so,
//   half_op<Format, op>(a, b, c)             on one value (std::uint16_t) or on a pair (std::uint32_t)
//   pair_of(low, high), unpair(pair, low, high)
//   has_simd_op<T, N, op>                    whether the target computes `op` on N lanes of a built-in type; if so,
//   simd_op<T, N, op>(result, a, b)          on pointers to lanes that are aligned to their total size
//   copy_aligned<Bytes>(to, from)            copies with the widest accesses; both are aligned to Bytes, a power of two

#include "tegel/arch/float_format.hpp"
#include "tegel/arch/target.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

enum class Op : std::uint8_t { add, subtract, multiply, divide, fma, min, max, other };

}  // namespace TEGEL_NAMESPACE::detail::arch

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/packed.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/packed.hpp"
#else
#include "tegel/arch/cpu/packed.hpp"
#endif
