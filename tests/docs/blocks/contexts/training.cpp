#include <tegel/tegel.hpp>

using namespace tegel;

#include "masks_2.inc"

void attend(Queue& q, AnyTensor<const float> query, AnyTensor<const float> key, AnyTensor<const float> value,
            AnyTensor<float> out, Span<const int> lengths, Matrix<const int> pages, AnyTensor<float> sums,
            AnyTensor<const float> grad_out, AnyTensor<float> grad_query, AnyTensor<float> grad_key,
            AnyTensor<float> grad_value) {
#include "gradients.inc"
#include "masks.inc"
}

void layers(Queue& q, Matrix<const bf16> x, Matrix<const bf16> weight, Span<const bf16> bias, Span<const bf16> gain,
            Matrix<bf16> residual, Matrix<bf16> out, Matrix<bf16> logits, Span<const int> labels, Span<float> losses,
            AnyTensor<const bf16> experts, Span<const int> sizes, Matrix<std::uint8_t> packed, Matrix<bf16> scales) {
#include "fused_layers_and_the_loss.inc"
#include "groups_and_packed_weights.inc"
}
