#include "tegel/tegel.hpp"

using namespace tegel;

using Blocked = decltype(blocked_product(RowMajor<4, 8>(), ColMajor<4, 4>()));

// Static algebra leaves only its result: with constant coordinates, one load at a fixed offset.
// ptx sm_80 folded has ld\.global(\.nc)?\.[fub]32[^;]*\+660\]
// ptx sm_80 folded lacks mul\.|mad\.|div\.|rem\.|shl\.|add\.|bra|call|\.local
__global__ void folded(Tensor<const float, Blocked> in, float* out) {
  *out = slice(zipped_divide(in, by_mode<4, 8>()), whole, 5)(20);
}

// ptx sm_80 static_nested lacks div\.|rem\.|bra|call|\.local
__global__ void static_nested(Tensor<const float, Blocked> in, float* out, int row, int col) { *out = in(row, col); }

// Static tiles of a run-time matrix cost a few products, and no pass through the algebra.
// ptx sm_80 run_time_tiles lacks div\.|rem\.|bra|call|\.local
__global__ void run_time_tiles(Matrix<const float> in, float* out, int row, int col) {
  *out = flat_divide(in, by_mode<16, 32>())(3, 5, row, col);
}

// ptx sm_80 small_sum lacks div\.|rem\.|bra|call|\.local
__global__ void small_sum(Tensor<float, RowMajor<4, 4>> a, Tensor<const float, ColMajor<4, 4>> b) { a += b * 0.5; }

// ptx sm_80 nested_threads lacks div\.|rem\.|bra|call|\.local
__global__ void nested_threads(Tensor<float, RowMajor<32, 32>> a) {
  assign(distribute<Blocked>(a, static_cast<int>(threadIdx.x)), 1);
}

// ptx sm_80 nested_copy has ld\.global(\.nc)?\.v4\.[fub]32
// ptx sm_80 nested_copy lacks ld\.global(\.nc)?\.[fub]32
__global__ void nested_copy(Tensor<const float, Blocked, 16> in, Tensor<float, RowMajor<16, 32>, 16> out) {
  copy(Block<128>::current(), in, out);
}
