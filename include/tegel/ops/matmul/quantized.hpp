#pragma once

#include "tegel/ops/elementwise/elementwise.hpp"
#include "tegel/ops/matmul/matmul.hpp"
#include "tegel/ops/matmul/quantized_kernels.hpp"

// A weight of shape (n, k) packs into int8 of that shape, or into 4 bits as uint8 of shape (n, 32 ceil(k / 64)). Its
// scales have its own type, float, f16 or bf16, in shape (n, ceil(k / group)). A group is a multiple of 32.
namespace TEGEL_NAMESPACE::ops {
namespace detail {

TEGEL_PLAN void plan_packing(Plan& plan, const AnyOperand& weight, const AnyOperand& packed, const AnyOperand& scales,
                             Index group_size, bool unpacks);
TEGEL_PLAN void plan_quantized_linear(Plan& plan, const AnyOperand& x, const AnyOperand& packed,
                                      const AnyOperand& scales, const AnyOperand& out, Index group_size);

template <class T, Packing Stage>
using PackingKernel = PackWeight<T, static_cast<int>(Stage)>;

}  // namespace detail

/// Rounds to nearest. A group's scale is its greatest magnitude over 127, or over 7.
template <TensorLike Weight, TensorLike Packed, TensorLike Scales>
TEGEL_LAUNCHES void quantize_weight(Queue& q, const Weight& weight, const Packed& packed, const Scales& scales,
                                    Index group_size = 128) {
  using namespace detail;
  using T = typename Weight::value_type;
  run_plan<Kernels<PackingKernel<T, Packing::find_scales>, PackingKernel<T, Packing::pack>>>(
      q, "quantize_weight", machine_of(q), [&](Plan& plan) {
        plan_packing(plan, weight, output_operand(packed), output_operand(scales), group_size, false);
      });
}

template <TensorLike Packed, TensorLike Scales, TensorLike Weight>
TEGEL_LAUNCHES void dequantize_weight(Queue& q, const Packed& packed, const Scales& scales, const Weight& weight,
                                      Index group_size = 128) {
  using namespace detail;
  run_plan<PackingKernel<typename Weight::value_type, Packing::unpack>>(
      q, "dequantize_weight", machine_of(q),
      [&](Plan& plan) { plan_packing(plan, output_operand(weight), packed, scales, group_size, true); });
}

/// out = x weight^T, for matrices of the scales' type.
template <TensorLike X, TensorLike Packed, TensorLike Scales, TensorLike Out>
TEGEL_LAUNCHES void quantized_linear(Queue& q, const X& x, const Packed& packed, const Scales& scales, const Out& out,
                                     Index group_size = 128) {
  using namespace detail;
  using T = typename X::value_type;
  constexpr bool warpgroups = builds_mma_async && Half<T> && !is_checked;
  constexpr int bits = std::is_signed_v<typename Packed::value_type> ? 8 : 4;
  using All =
      Kernels<KernelsIf<Half<T>, QuantizedProduct<T, bits>>, PackingKernel<T, Packing::unpack>, MapKernels<T, T>,
              typename MatmulKernels<Precision::full, warpgroups, T, T, NoEpilogue, true, false>::type>;
  run_plan<All>(q, "quantized_linear", machine_of<warpgroups>(q),
                [&](Plan& plan) { plan_quantized_linear(plan, x, packed, scales, output_operand(out), group_size); });
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/matmul/quantized_plan.hpp"
#endif
