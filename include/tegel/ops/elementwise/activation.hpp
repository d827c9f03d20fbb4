#pragma once

#include "tegel/numeric/numeric.hpp"

namespace TEGEL_NAMESPACE::ops {

/// `gelu` is exact, and `gelu_tanh` the approximation that GPT-2 has.
enum class Activation { none, relu, gelu, gelu_tanh, silu };

namespace detail {

template <class W>
TEGEL_FN W logistic(W x) {
  return fast_recip(1 + fast_exp(-x));
}

/// Each activation is x times a gate.
template <Activation Kind, class W>
TEGEL_FN W gate_of([[maybe_unused]] W x) {
  if constexpr (Kind == Activation::gelu) return tegel::erfc(x * W(-0.7071067811865476)) / 2;
  if constexpr (Kind == Activation::gelu_tanh)
    return logistic(x * (W(1.5957691216057308) + W(0.07135481627260025) * x * x));
  if constexpr (Kind == Activation::silu) return logistic(x);
  return Kind == Activation::relu && x <= 0 ? 0 : 1;
}

template <Activation Kind, class W>
TEGEL_FN W activated(W x) {
  return Kind == Activation::relu && x <= 0 ? 0 : x * gate_of<Kind>(x);
}

template <Activation Kind, class W>
TEGEL_FN W activation_slope(W x) {
  const W gate = gate_of<Kind>(x);
  if constexpr (Kind == Activation::gelu) return gate + x * W(0.3989422804014327) * tegel::exp(x * x / -2);
  const W opening = x * gate * (1 - gate);
  if constexpr (Kind == Activation::gelu_tanh)
    return gate + opening * W(1.5957691216057308) + opening * x * x * W(0.21406444881780074);
  return Kind == Activation::silu ? gate + opening : gate;
}

}  // namespace detail
}  // namespace TEGEL_NAMESPACE::ops
