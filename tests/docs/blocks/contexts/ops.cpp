#include <tegel/tegel.hpp>

using namespace tegel;

#include "matmul_2.inc"

void products(Queue& q, Matrix<const float> a, Matrix<const float> b, Matrix<float> c, AddBias epilogue) {
#include "matmul.inc"
}

void scaled(Queue& q, Matrix<const e4m3> a, Matrix<const float> a_scales, Matrix<const e4m3> b,
            Matrix<const float> b_scales, Matrix<float> c) {
#include "scaled_matmul.inc"
}

void attend(Queue& q, Matrix<const float> query, Matrix<const float> key, Matrix<const float> value,
            Matrix<float> out) {
#include "attention.inc"
}

void pool_rows(Queue& q, Matrix<const float> in, Index rows, Index length) {
#include "pool1d.inc"
}

void pool_images(Queue& q, AnyTensor<const float> in, Index images, Index rows, Index cols) {
#include "pool2d.inc"
}

void convolve(Queue& q, AnyTensor<const float> image, AnyTensor<const float> filter, AnyTensor<const float> batch,
              AnyTensor<const float> filters, AnyTensor<const float> signal, AnyTensor<const float> taps,
              AnyTensor<float> out, Index kh, Index kw, Index k) {
#include "conv1d_and_conv2d.inc"
}

void unary(Queue& q, AnyTensor<const float> in, AnyTensor<float> out) {
#include "softmax_and_log_softmax.inc"
#include "transpose_and_permute.inc"
}

void blocks(Queue& q, Matrix<const float> a, Matrix<std::uint8_t> values, Matrix<std::uint8_t> scales,
            Matrix<float> c) {
#include "block_scaled_formats.inc"
}

void sorting(Queue& q, Matrix<const float> in, Matrix<float> out, Matrix<int> indices, Matrix<float> best,
             Matrix<int> places) {
#include "sort_and_top_k.inc"
}
