#include "tegel/numeric/numeric.hpp"
#include "tegel/tensor/vector_access.hpp"

using namespace tegel;

// ptx sm_80 four_floats has ld\.global(\.nc)?\.v4\.[fub]32
// ptx sm_80 four_floats lacks ld\.global.*ld\.global
// ptx sm_80 four_floats has st\.global\.v4\.[fub]32
// ptx sm_80 four_floats lacks f64
__global__ void four_floats(const Vec<float, 4>* in, Vec<float, 4>* out) { *out = *in * 0.1; }

// ptx sm_80 aligned_halves has ld\.global(\.nc)?\.v4\.[ub]32
// ptx sm_80 aligned_halves lacks global(\.nc)?\.[fub](16|32)|\.local
__global__ void aligned_halves(Span<const f16> in, Span<float> out, Index i) {
  store_aligned(out, i, load_aligned<8, float>(in, i));
}

// ptx sm_80 any_address has ld\.global(\.nc)?\.v4\.[fub]32
// ptx sm_80 any_address has ld\.global(\.nc)?\.[fub]32
// ptx sm_80 any_address lacks \.local
__global__ void any_address(Span<const float> in, Span<float> out, Index i) {
  store_clipped(out, i, load_vector<4>(in, i, fill(0)));
}

// ptx sm_80 two_lanes has st\.global\.v2\.[fub]32
// ptx sm_80 two_lanes lacks ld\.global|st\.global.*st\.global
__global__ void two_lanes(Vec<float, 4>* out, Vec<float, 2> value) { lanes<"wz">(*out) = value; }

// ptx sm_80 three_lanes has st\.global\.v2\.[fub]32
// ptx sm_80 three_lanes lacks ld\.global|\.v4|st\.global.*st\.global.*st\.global
__global__ void three_lanes(Vec<float, 4>* out, float value) { out->xyz() = value; }

// ptx sm_75 f16_pairs has mul\.rn\.f16x2
// ptx sm_80 f16_pairs has mul\.rn\.f16x2.*add\.rn\.f16x2.*fma\.rn\.f16x2.*max\.f16x2
// ptx sm_80 f16_pairs lacks cvt\.f32\.f16|f64
__global__ void f16_pairs(Vec<f16, 8>* v) { v[0] = max(fma(v[1] * v[2] + 0.1, v[3], v[4]), 0); }

// ptx sm_80 bf16_twos has fma\.rn\.bf16x2.*min\.bf16x2
// ptx sm_80 bf16_twos lacks cvt\.|\.f32
// ptx sm_90a bf16_twos has mul\.rn\.bf16x2.*sub\.rn\.bf16x2
__global__ void bf16_twos(Vec<bf16, 8>* v) { v[0] = min(v[1] * v[2] - v[3], v[4]); }

// ptx sm_80 narrowing has cvt\.rn\.f16x2\.f32.*cvt\.rn\.bf16x2\.f32
// ptx sm_80 narrowing lacks cvt\.rn\.b?f16\.f32
// ptx sm_90a narrowing has cvt\.rn\.satfinite\.e4m3x2\.f32
__global__ void narrowing(Vec<float, 4> v, Vec<f16, 4>* half, Vec<bf16, 4>* brain, Vec<e4m3, 4>* bytes) {
  *half = convert<f16>(v);
  *brain = convert<bf16>(v);
  *bytes = convert<e4m3>(v);
}

// ptx sm_80 any_lanes lacks \.local
__global__ void any_lanes(Vec<float, 8>* v, const Vec<int, 8>* indices) { *v = shuffle(*v * 2, *indices); }

// ptx sm_80 quick has ex2\.approx\.ftz\.f32.*tanh\.approx\.f32
__global__ void quick(float* x) { *x = fast_tanh(fast_exp(*x)); }
