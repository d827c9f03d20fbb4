// Vector types, small floats, math and bit intrinsics.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <math_constants.h>
#include <stdio.h>

__global__ void vectors(const float4* in, float2* out, uchar4* bytes) {
  const float4 v = __ldg(in + threadIdx.x);
  float3 w;
  w.x = v.x + v.w, w.y = v.y, w.z = v.z;
  out[threadIdx.x] = make_float2(w.x * w.y, w.z);
  bytes[threadIdx.x] = make_uchar4(v.x, v.y, v.z, 255);
}

__global__ void halves(float* out, float x, __half* sum) {
  const half h = __float2half(x), third = __float2half_rn(1.0F) / __int2half_rn(3);
  const half2 pair = __hfma2(__floats2half2_rn(x, -x), __half2half2(third), __float2half2_rn(0.1F));
  const __nv_bfloat16 b = __float2bfloat16(x);
  const float2 wide = __bfloat1622float2(__hmul2(__floats2bfloat162_rn(x, 3), __bfloat162bfloat162(b)));
  const float all[] = {h,
                       __hadd(h, third),
                       __hmul(h, h),
                       __hfma(h, third, h),
                       __hmax(h, -h),
                       __low2float(pair),
                       __high2float(pair),
                       b,
                       b * b,
                       wide.x,
                       wide.y,
                       __float2half_rz(x),
                       __float2half_ru(x),
                       __float2half_rd(-x),
                       __float2half(70000.0F),
                       float(__half2int_rn(h)),
                       float(__half_as_ushort(third)),
                       float(h > third),
                       __shfl_sync(1, h, 0)};
  for (int i = 0; i < 19; ++i) out[i] = all[i];
  atomicAdd(sum, h);
}

__global__ void math(float* out, float x) {
  float sine, cosine;
  __sincosf(x, &sine, &cosine);
  const float all[] = {rsqrtf(x), __expf(x),   __logf(x),    __powf(x, 1.5F),       sine,
                       cosine,    sinpif(x),   cospif(x),    __fdividef(1, x),      __saturatef(x),
                       erff(x),   normcdff(x), min(x, 2.0F), max(-x, CUDART_NAN_F), norm3df(x, 1, 2),
                       exp10f(x), rcbrtf(x),   abs(-x),      __fmaf_rn(x, x, 1),    __fadd_rn(__fmul_rn(x, x), 1)};
  for (int i = 0; i < 20; ++i) out[i] = all[i];
}

__global__ void bits(unsigned* out, unsigned u, float x) {
  const int s = -static_cast<int>(u >> 4);
  const long long all[] = {__popc(u),
                           __clz(u),
                           __clz(0),
                           __ffs(u),
                           __brev(u),
                           __byte_perm(u, ~u, 0x7250),
                           __funnelshift_l(u, ~u, 37),
                           __funnelshift_r(u, ~u, 5),
                           __umulhi(u, u),
                           __mulhi(s, 99999),
                           __mul24(s, 77),
                           __sad(s, 5, 1),
                           __dp4a(s, s, 3),
                           __float2int_rn(x),
                           __float2int_rd(-x),
                           __float2uint_rz(-x),
                           __float2int_rn(x * 1e30F),
                           __float_as_uint(x),
                           min(s, u),
                           __hadd(s, 8),
                           __double2hiint(x),
                           __popcll(~0ULL)};
  for (int i = 0; i < 22; ++i) out[i] = all[i];
}

int main() {
  float *in, *out;
  cudaMallocManaged(&in, 256);
  cudaMallocManaged(&out, 256);
  for (int i = 0; i < 64; ++i) in[i] = i, out[i] = 0;
  vectors<<<1, 4>>>(reinterpret_cast<float4*>(in), reinterpret_cast<float2*>(out), reinterpret_cast<uchar4*>(out + 8));
  cudaDeviceSynchronize();
  printf("%g %g %x %zu %zu %zu\n", out[6], out[7], reinterpret_cast<unsigned*>(out)[10], alignof(float2), sizeof(int3),
         alignof(double2));
  halves<<<1, 1>>>(out, 2.7183F, reinterpret_cast<half*>(in));
  cudaDeviceSynchronize();
  for (int i = 0; i < 19; ++i) printf("%.9g ", out[i]);
  printf("%g\n", __half2float(*reinterpret_cast<half*>(in)));
  math<<<1, 1>>>(out, 1.3F);
  cudaDeviceSynchronize();
  for (int i = 0; i < 20; ++i) printf("%.4g%c", out[i], i < 19 ? ' ' : '\n');
  bits<<<1, 1>>>(reinterpret_cast<unsigned*>(out), 0x1234abc8, 2.5F);
  cudaDeviceSynchronize();
  for (int i = 0; i < 22; ++i) printf("%x%c", reinterpret_cast<unsigned*>(out)[i], i < 21 ? ' ' : '\n');
}
