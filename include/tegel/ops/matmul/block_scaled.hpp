#pragma once

#include "tegel/ops/elementwise/elementwise.hpp"
#include "tegel/ops/matmul/block_scaled_kernels.hpp"
#include "tegel/ops/matmul/matmul.hpp"

namespace TEGEL_NAMESPACE::ops {

namespace detail {
template <BlockFormat Format>
struct TransposedBlocks;
}

/// A matrix whose rows are cut into blocks with a scale each. Both tensors hold bytes, with no gaps.
template <BlockFormat Format>
struct BlockScaled {
  /// (rows, bytes). Of two 4-bit values, the first is the low half.
  kit::AnyOperand values;
  /// In any shape: one for each block, row by row; or if `swizzled`, in tiles of 128 rows and 4 blocks.
  kit::AnyOperand scales;
  bool swizzled = false;
  /// For nvfp4: what the matrix is multiplied by before it is rounded.
  float global_scale = 1;

  /// Its blocks run down the columns, as those of a product's right operand must.
  friend detail::TransposedBlocks<Format> transposed(const BlockScaled& matrix) { return {matrix}; }
};

namespace detail {

template <BlockFormat Format>
struct TransposedBlocks {
  BlockScaled<Format> stored;
};

/// The same for any format.
struct BlockOperands {
  BlockFormat format;
  AnyOperand values, scales;
  bool swizzled;
  float global_scale;

  template <BlockFormat Format>
  BlockOperands(const BlockScaled<Format>& given)
      : format(Format),
        values(given.values),
        scales(given.scales),
        swizzled(given.swizzled),
        global_scale(given.global_scale) {}
};

TEGEL_PLAN void plan_block_coding(Plan& plan, const AnyOperand& matrix, const BlockOperands& blocks, bool decodes);
TEGEL_PLAN void plan_block_matmul(Plan& plan, const BlockOperands& a, const BlockOperands& b, const AnyOperand& c);

template <class T, template <class, int> class Kernel, BlockFormat Format>
struct CodingKernels {
  static_assert(std::is_same_v<T, float> || Half<T>, "block-scaled formats convert from and to float, f16 and bf16");
  using type = Kernels<Kernel<T, static_cast<int>(Format)>, MapKernels<T, T>, MapKernels<std::uint8_t, std::uint8_t>>;
};

}  // namespace detail

/// Rounds to nearest, and saturates. The rows of `in` are whole blocks.
template <TensorLike In, BlockFormat Format>
TEGEL_LAUNCHES void quantize(Queue& q, const In& in, const BlockScaled<Format>& out) {
  using namespace detail;
  run_plan<typename CodingKernels<typename In::value_type, EncodeBlocks, Format>::type>(
      q, "quantize", machine_of(q), [&](Plan& plan) { plan_block_coding(plan, in, out, false); });
}

template <BlockFormat Format, TensorLike Out>
TEGEL_LAUNCHES void dequantize(Queue& q, const BlockScaled<Format>& in, const Out& out) {
  using namespace detail;
  run_plan<typename CodingKernels<typename Out::value_type, DecodeBlocks, Format>::type>(
      q, "dequantize", machine_of(q), [&](Plan& plan) { plan_block_coding(plan, output_operand(out), in, true); });
}

/// c = a b. The blocks of both run along k, and so b is `transposed(x)` for an x of (n, k).
/// Both become bf16 in scratch memory, which is exact within that type's range.
template <BlockFormat Left, BlockFormat Right, TensorLike C>
TEGEL_LAUNCHES void block_scaled_matmul(Queue& q, const BlockScaled<Left>& a, const detail::TransposedBlocks<Right>& b,
                                        const C& c) {
  using namespace detail;
  constexpr bool warpgroups = builds_mma_async && !is_checked;
  using All = Kernels<
      typename CodingKernels<bf16, DecodeBlocks, Left>::type, DecodeBlocks<bf16, static_cast<int>(Right)>,
      typename MatmulKernels<Precision::full, warpgroups, bf16, typename C::value_type, ScaleSums, true, false>::type>;
  run_plan<All>(
      q, "block_scaled_matmul", machine_of<warpgroups>(q),
      [&](Plan& plan) { plan_block_matmul(plan, a, b.stored, output_operand(c)); },
      ScaleSums{1 / a.global_scale / b.stored.global_scale});
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/matmul/block_scaled_plan.hpp"
#endif
