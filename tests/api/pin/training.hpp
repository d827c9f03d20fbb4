#pragma once

#include "pin.hpp"

namespace pin {

#ifndef __clang__  // it takes no optional operand in a constant expression
static_assert(!ops::AttentionMask{}.bottom_right && ops::CrossEntropy{}.ignore_index == -100);
#endif
static_assert(same<ops::Fused<float>, ops::Fused<float, ops::Activation::none>>);

struct ScoreRule {
  TEGEL_FN bool sees(Index /*query*/, Index /*key*/) const { return true; }
  TEGEL_FN float operator()(float score, Index, Index, Index, Index) const { return score; }
  TEGEL_FN float derivative(float /*score*/, Index, Index, Index, Index) const { return 1; }
};

struct MaskByHead {
  TEGEL_FN bool sees(Index /*batch*/, Index /*head*/, Index /*query*/, Index /*key*/) const { return true; }
};

inline void score_rules(Queue& q, Matrix<float> x) {
  ops::attention(q, x, x, x, x, {}, {}, MaskByHead{});
  ops::attention_backward(q, x, x, x, x, x, {x, x, x}, {}, {}, ScoreRule{});
}

inline void training(Queue& q, Matrix<float> x, Span<float> line, Span<const int> numbers, Matrix<std::int8_t> packed) {
  const ops::AttentionMask mask{.bottom_right = true,
                                .window = ops::AttentionWindow{.before = 1, .after = 2},
                                .bias = x,
                                .query_lengths = numbers,
                                .key_lengths = numbers,
                                .query_starts = numbers,
                                .key_starts = numbers,
                                .page_table = numbers,
                                .log_sum_exp = line};
  ops::attention(q, x, x, x, x, {}, mask);
  ops::attention_backward(q, x, x, x, x, x,
                          ops::AttentionGradients<float>{
                              .query = x, .key = x, .value = x, .bias = x, .log_sum_exp = line, .deterministic = true},
                          {}, mask);
  is<ops::Activation>(ops::Activation::none, ops::Activation::gelu, ops::Activation::gelu_tanh, ops::Activation::silu);
  ops::activate<ops::Activation::relu>(q, x, x);
  ops::activate_backward<ops::Activation::relu>(q, x, x, x);
  is<float>(ops::Fused<float>{.bias = line, .residual = x}(1, 0, 0));
  ops::add_layer_norm(q, x, x, line, line, x, x);
  ops::add_rms_norm(q, x, x, line, x, x, {.epsilon = 1e-6});
  ops::layer_norm_backward(q, x, line, x, x, line, line);
  ops::rms_norm_backward(q, x, line, x, x, line);
  ops::softmax_backward(q, x, x, x);
  ops::log_softmax_backward(q, x, x, x, 0);
  ops::cross_entropy(q, x, numbers, line);
  ops::cross_entropy(q, x, numbers, line, x, ops::CrossEntropy{.ignore_index = 0, .grad_losses = line});
  ops::grouped_matmul(q, x, x, numbers, x);
  ops::grouped_matmul_backward(q, x, x, numbers, x);
  ops::quantize_weight(q, x, packed, x);
  ops::dequantize_weight(q, packed, x, x, 32);
  ops::quantized_linear(q, x, packed, x, x);
}

inline TileRows<2> tile_rows() { return {.first = {3, 0}, .count = 5}; }

}  // namespace pin
