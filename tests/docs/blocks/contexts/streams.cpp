#include <tegel/tegel.hpp>

using namespace tegel;

void overview(Queue& q, Matrix<float> out, Matrix<const float> x, Matrix<const float> y, Span<float> sums,
              Span<const float> values, Span<const int> indices, Matrix<float> image) {
#include "streams.inc"
}

void blur(Queue& q, Matrix<float> out, Matrix<const float> image) {
#include "map.inc"
}

void split_up(Queue& q, Span<const float> lengths, Span<float> out, Span<int> count) {
#include "compact.inc"
}

void centre(Queue& q, float* data, Index rows, Index cols) {
#include "for_each_line.inc"
}
