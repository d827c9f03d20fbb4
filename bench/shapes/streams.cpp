// What rows.py times that tegel.ops lacks.
#include <tegel/export.hpp>

using namespace tegel;

void sum_float32(Queue& q, AnyTensor<const float> x, AnyTensor<float> out, Index axis) {
  reduce(q, x, out, along(axis));
}
TEGEL_EXPORT(sum_float32, x, out, axis);

void sum_bfloat16(Queue& q, AnyTensor<const bf16> x, AnyTensor<bf16> out, Index axis) {
  reduce(q, x, out, along(axis));
}
TEGEL_EXPORT(sum_bfloat16, x, out, axis);

void scan_float32(Queue& q, AnyTensor<const float> x, AnyTensor<float> out, Index axis) {
  scan(q, x, out, along(axis));
}
TEGEL_EXPORT(scan_float32, x, out, axis);

void scan_bfloat16(Queue& q, AnyTensor<const bf16> x, AnyTensor<bf16> out, Index axis) { scan(q, x, out, along(axis)); }
TEGEL_EXPORT(scan_bfloat16, x, out, axis);

void sort(Queue& q, Span<const float> x, Span<float> out, Span<Index> indices) { ops::sort(q, x, out, indices); }
TEGEL_EXPORT(sort, x, out, indices);

void top_k(Queue& q, Matrix<const float> x, Matrix<float> out, Matrix<Index> indices) {
  ops::top_k(q, x, out, indices);
}
TEGEL_EXPORT(top_k, x, out, indices);
