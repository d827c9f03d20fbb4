#pragma once

#include "tegel/ops/matmul/block_scaled.hpp"
#include "tegel/ops/matmul/plan.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

/// The shape of the matrix, once the tensors are checked.
inline Coord<2> checked_blocks(Plan& plan, const char* op, const BlockOperands& given) {
  const AnyOperand& values = given.values;
  const Index bytes = block_length(given.format) * value_bits(given.format) / 8;
  if (values.dtype != Dtype::u8 || values.rank() != 2 || values.extent(1) % bytes != 0 || !values.is_row_major())
    refuse(op, ": the values hold ", values.dtype, " in shape ", values.shape(),
           ", but need a row-major matrix of uint8 in blocks of ", bytes);
  const Index blocks = values.extent(1) / bytes;
  const Index count =
      given.swizzled ? round_up(values.extent(0), 128) * round_up(blocks, 4) : values.extent(0) * blocks;
  if (given.scales.element_bytes != 1 || given.scales.size() != count || !given.scales.is_row_major())
    refuse(op, ": the scales hold ", given.scales.dtype, " in shape ", given.scales.shape(), ", but need ", count,
           " bytes with no gaps");
  if (given.format == BlockFormat::nvfp4 ? !(given.global_scale > 0) || !tegel::isfinite(given.global_scale)
                                         : given.global_scale != 1)
    refuse(op, ": the global scale is ", std::to_string(given.global_scale),
           ", but must be positive and finite for nvfp4, and otherwise 1");
  plan.check_input(op, "the values", values);
  plan.check_input(op, "the scales", given.scales);
  return {values.extent(0), blocks * block_length(given.format)};
}

/// What is not row-major and aligned passes through a copy.
inline void add_block_coding(Plan& plan, const AnyOperand& matrix, const BlockOperands& given, bool decodes) {
  if (matrix.size() == 0) return;
  const auto packed = [&](const AnyOperand& t) {
    return t.is_row_major() && t.address() % 16 == 0 ? t : scratch_like(plan, t);
  };
  const AnyOperand from = decodes ? given.values : realigned(plan, matrix);
  const AnyOperand& to = decodes ? matrix : given.values;
  const AnyOperand read = packed(from);
  const AnyOperand written = packed(to);
  if (read.data != from.data) add_copy(plan, from, read);
  const ScaledBlocks blocks{static_cast<std::uint8_t*>((decodes ? read : written).data),
                            static_cast<std::uint8_t*>(given.scales.data),
                            matrix.extent(0),
                            matrix.extent(1) / block_length(given.format),
                            given.swizzled,
                            given.global_scale};
  if (decodes) {
    plan.launch(decode_blocks(matrix.dtype, given.format),
                Grid::over(blocks.rows, matrix.extent(1) * matrix.element_bytes / 16), blocks, written.data);
  } else {
    const Grid grid = given.swizzled ? Grid::over(round_up(blocks.rows, 128), round_up(blocks.blocks, 4))
                                     : Grid::over(blocks.rows, blocks.blocks);
    plan.launch(encode_blocks(matrix.dtype, given.format), grid, static_cast<const void*>(read.data), blocks);
  }
  if (written.data != to.data) add_copy(plan, written, to);
}

TEGEL_PLAN void plan_block_coding(Plan& plan, const AnyOperand& matrix, const BlockOperands& blocks, bool decodes) {
  const char* const op = decodes ? "dequantize" : "quantize";
  const Coord<2> shape = checked_blocks(plan, op, blocks);
  if (matrix.shape() != Dims(shape[0], shape[1]))
    refuse(op, ": the matrix has shape ", matrix.shape(), ", but the values stand for ", shape);
  decodes ? plan.check_output(op, "the matrix", matrix) : plan.check_input(op, "the matrix", matrix);
  for (const AnyOperand* part : {&blocks.values, &blocks.scales}) {
    if (!decodes) plan.check_output(op, part == &blocks.values ? "the values" : "the scales", *part);
    demand_apart(op, decodes ? matrix : *part, "the input", decodes ? *part : matrix);
  }
  if (!decodes) demand_apart(op, blocks.values, "the scales", blocks.scales);
  add_block_coding(plan, matrix, blocks, decodes);
}

TEGEL_PLAN void plan_block_matmul(Plan& plan, const BlockOperands& a, const BlockOperands& b, const AnyOperand& c) {
  const char* const op = "block_scaled_matmul";
  const Coord<2> left = checked_blocks(plan, op, a);
  const Coord<2> right = checked_blocks(plan, op, b);
  if (left[1] != right[1] || c.shape() != Dims(left[0], right[0]))
    refuse(op, ": a stands for shape ", left, ", b for ", Coord{right[1], right[0]}, " and c has ", c.shape(),
           ", but they must be (m, k), (k, n) and (m, n)");
  plan.check_output(op, "c", c);
  if (c.size() == 0) return;
  const auto decoded = [&](BlockOperands given, const Coord<2>& shape) {
    const AnyOperand matrix = scratch_like(plan, {AnyLayout(Dims(shape[0], shape[1])), nullptr, Dtype::bf16});
    given.global_scale = 1;  // it would round the values, and so is left to the sums
    add_block_coding(plan, matrix, given, true);
    return matrix;
  };
  add_matmul(plan, {{decoded(a, left)}, mirror_of({decoded(b, right)}), c, true, false}, Precision::full);
}

}  // namespace TEGEL_NAMESPACE::ops::detail
