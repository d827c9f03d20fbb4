#pragma once

#include "pin.hpp"

namespace pin {

static_assert(ops::Padding().before == 0 && ops::Padding(1).after == 1);
static_assert(ops::Padding(1, 2).before == 1 && ops::Padding(1, 2).after == 2);
static_assert(!ops::Attention{}.causal && !ops::Attention{}.scale);
static_assert(!ops::Norm{}.axes && ops::Norm{}.epsilon == 1e-5);

constexpr ops::Pool1d pool1{};
constexpr ops::Pool2d pool2{};
constexpr ops::Conv1d conv1{};
constexpr ops::Conv2d conv2{};
static_assert(pool1.size == 1 && pool1.stride == 1 && pool1.padding.after == 0);
static_assert(pool1.kind == ops::PoolKind::average && pool2.kind == ops::PoolKind::average);
static_assert(conv1.stride == 1 && conv1.padding.after == 0 && conv1.dilation == 1);
static_assert(conv1.groups == 1 && conv2.groups == 1);

inline void ready_operations(Queue& q, Matrix<const float> in, AnyTensor<const float> weight, Matrix<float> out) {
  ops::fill(q, out, 0);
  ops::copy(q, in, out);
  ops::leaky_relu(q, in, out);
  ops::leaky_relu(q, in, out, 0.1);
  const auto epilogue = [](float sum) { return sum; };
  ops::matmul(q, in, weight, out);
  ops::matmul<Precision::full>(q, in, weight, out, epilogue);
  ops::matmul<Precision::split>(q, in, weight, out);
  ops::matmul<Precision::bf16x3>(q, in, weight, out);
  const Matrix<const e4m3> bytes;
  ops::scaled_matmul(q, bytes, in, transposed(bytes), in, out);
  ops::attention(q, in, in, in, out);
  ops::attention(q, in, in, in, out, {.causal = true, .scale = 0.125});
  ops::softmax(q, in, out);
  ops::log_softmax(q, in, out, 0);
  ops::layer_norm(q, in, out);
  ops::layer_norm(q, in, weight, weight, out, {.axes = 2, .epsilon = 1e-6});
  ops::rms_norm(q, in, out, {.epsilon = 1e-6});
  ops::rms_norm(q, in, weight, out);
  ops::transpose(q, in, out);
  ops::transpose(q, in, out, 0, 1);
  ops::permute(q, in, out, {1, 0});

  ops::pool1d(q, in, out, {.size = 3, .stride = 2, .padding = {1, 0}, .kind = ops::PoolKind::sum});
  ops::pool2d(q, in, out, {.size = {3, 2}, .stride = 2, .padding = 1, .kind = ops::PoolKind::max, .dilation = 2});
  ops::conv1d(q, in, weight, out);
  ops::conv1d(q, in, weight, out, {.stride = 2, .padding = 1, .dilation = 2, .groups = 4});
  ops::conv2d(q, in, weight, out);
  ops::conv2d(q, in, weight, out, {.stride = {2, 1}, .padding = {{1, 0}, {2, 3}}, .dilation = 2, .groups = 4});
  is<Index>(pool1.output_length(9), conv1.output_length(9, 3));
  is<Coord<2>>(pool2.output_shape({9, 9}), conv2.output_shape({9, 9}, {3, 3}));
}

static_assert(ops::Sort{}.axis == -1 && !ops::Sort{}.descending && ops::TopK{}.axis == -1 && ops::TopK{}.largest);
static_assert(pool1.dilation == 1 && ops::Pool3d{}.kind == ops::PoolKind::average && ops::Conv3d{}.groups == 1);
#ifndef __clang__  // it takes no optional operand in a constant expression
static_assert(ops::BatchNorm{}.training && ops::BatchNorm{}.epsilon == 1e-5);
#endif

inline void sorting_and_volumes(Queue& q, AnyTensor<float> x, Matrix<float> in, Span<float> line, Matrix<int> indices,
                                Matrix<std::uint8_t> bytes) {
  ops::sort(q, in, in);
  ops::sort(q, in, in, indices, {.axis = std::nullopt, .descending = true});
  ops::sort_by_key(q, in, indices, in, indices);
  ops::top_k(q, in, in, indices, {.axis = 0, .largest = false});
  ops::batch_norm(q, in, line, line, in,
                  ops::BatchNorm{.mean = line, .variance = line, .training = false, .epsilon = 1});
  ops::batch_norm(q, in, in);
  const ops::Conv3d conv{.stride = {1, 2, 3}, .padding = 1, .dilation = 2, .groups = 1};
  const ops::Pool3d pool{.size = 3, .stride = 2, .padding = 1, .kind = ops::PoolKind::max, .dilation = 2};
  ops::conv3d(q, x, x, x, conv);
  ops::pool3d(q, x, x, pool);
  is<Coord<3>>(conv.output_shape({9, 9, 9}, {3, 3, 3}), pool.output_shape({9, 9, 9}));
  const ops::BlockScaled<ops::BlockFormat::nvfp4> packed{
      .values = bytes, .scales = bytes, .swizzled = true, .global_scale = 2};
  is<ops::BlockFormat>(ops::BlockFormat::mxfp4, ops::BlockFormat::mxfp8);
  ops::quantize(q, in, packed);
  ops::dequantize(q, packed, in);
  ops::block_scaled_matmul(q, packed, transposed(packed), in);
}

}  // namespace pin
