// Worked examples of construction, swizzles, masks and shuffles. They run as kernels, on values the compiler cannot
// see.
#include <math.h>  // NOLINT(modernize-deprecated-headers): puts every standard overload in the global namespace

#include <algorithm>

#include "numeric/on_device.hpp"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#endif

using namespace tegel;

namespace numeric_test {
namespace {

using F2 = Vec<float, 2>;
using F3 = Vec<float, 3>;
using F4 = Vec<float, 4>;
using I4 = Vec<int, 4>;
using H4 = Vec<f16, 4>;

/// Keeps the line of the first example that fails.
struct Examples {
  int& failed_line;
  F4 v;  // 1, 2, 3, 4

  TEGEL_FN void expect(bool holds, int line) const {
    if (!holds && failed_line == 0) failed_line = line;
  }
};

#define HOLDS(...) expect(__VA_ARGS__, __LINE__)
#define LANES(...) HOLDS(all(__VA_ARGS__))

template <class Body>
TEGEL_FN void run_examples(Thread /*unused*/, Span<const float> in, Span<int> line) {
  Body{{line(0), load_vector<4>(in, 0)}}.run();
}

template <class Body>
int first_failing_line() {
  Queue q;
  auto in = q.upload(std::vector<float>{1, 2, 3, 4});
  auto line = q.upload(std::vector<int>{0});
  launch<run_examples<Body>>(q, Grid::over(1), in, line);
  return q.download(line)[0];
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define EXAMPLES(Name)                                          \
  struct Name : Examples {                                      \
    TEGEL_FN void run();                                        \
  };                                                            \
  TEST(Vec, Name) { EXPECT_EQ(first_failing_line<Name>(), 0); } \
  TEGEL_FN void Name::run()
// NOLINTEND(bugprone-macro-parentheses)

constexpr float at_namespace_scope = 2;

EXAMPLES(Construction) {
  HOLDS(v.x == 1 && v.y == 2 && v.z == 3 && v.w == 4 && v[2] == 3);
  HOLDS(!all(v == F4(1, 2, 3, 5)) && any(v == 3) && !any(v == 5));
  LANES(F4(v.w, v.xy(), 0.5) == F4(4, 1, 2, 0.5));
  LANES(Vec<float, 8>(v.xyz(), v, 9) == Vec<float, 8>(1, 2, 3, 1, 2, 3, 4, 9));
  LANES(Vec(v.zw(), 7) == F3(3, 4, 7));
  F4 filled{};
  LANES(filled == 0);
  filled = Index{3};
  LANES(filled == F4(3, 3, 3, 3));
  LANES(max(v * at_namespace_scope, at_namespace_scope) == F4(2, 4, 6, 8));
  LANES(I4(v * 1.5) == I4(1, 3, 4, 6));
  LANES(bit_cast<Vec<std::uint16_t, 4>>(v.xy()) == Vec<std::uint16_t, 4>(0, 0x3F80, 0, 0x4000));
}

EXAMPLES(ReadingSwizzles) {
  const Vec<float, 16> wide(v, v + 4, v + 8, v + 12);
  LANES(lanes<"wzyx">(v) == F4(4, 3, 2, 1));
  LANES(lanes<"bgr">(v) == F3(3, 2, 1));
  LANES(lanes<"xxyy">(v.zw()) == F4(3, 3, 4, 4));
  LANES(lanes<"s0F">(wide) == F2(1, 16));
  LANES(lanes<5, 3>(wide) == F3(6, 7, 8));
  LANES(wide.hi().odd() == F4(10, 12, 14, 16));
  LANES(wide.even().lo() == F4(1, 3, 5, 7));
  LANES(v.xyz().hi() == F2(3, 0));
  HOLDS(lanes<"z">(v) == 3 && v.xy().hi() == 2);
}

EXAMPLES(WritingSwizzles) {
  F4 a = v;
  lanes<"xy">(a) = lanes<"yx">(a);
  LANES(a == F4(2, 1, 3, 4));
  F4 b = v * 10;
  a.zw() = b.zw();
  LANES(a == F4(2, 1, 30, 40));
  lanes<"wzyx">(a) = a;
  LANES(a == F4(40, 30, 1, 2));
  a.odd() = 0;
  a.even() += v.xy();
  LANES(a == F4(41, 0, 3, 0));
  a.hi().hi() = 7;
  lanes<"yx">(a.xyz()) = b.lo() = F2(5, 6);
  ++a.zw();
  LANES(join(a, b) == Vec<float, 8>(6, 5, 4, 8, 5, 6, 30, 40));
  a.xyz().hi() = F2(0, 9);
  LANES(a == F4(6, 5, 0, 8));
  Vec<std::uint8_t, 16> bytes = convert<std::uint8_t>(v.x);
  lanes<"s1234567C">(bytes) = iota<std::uint8_t, 8>();
  LANES(bytes == Vec<std::uint8_t, 16>(1, 0, 1, 2, 3, 4, 5, 6, 1, 1, 1, 1, 7, 1, 1, 1));
}

EXAMPLES(ANamedSwizzleIsACopy) {
  F4 source = v;
  auto copy = source.xy();
  source.x = 9;
  LANES(copy == F2(1, 2));
  copy = F2(5, 6);
  copy += 1;
  copy.y = 0;
  copy = source.xy();
  lanes<"yx">(copy) = F2(7, 8);
  LANES(copy == F2(8, 7));
  LANES(source == F4(9, 2, 3, 4));
}

EXAMPLES(Masks) {
  const I4 as_opencl = v > 2;
  LANES(as_opencl == I4(0, 0, -1, -1));
  LANES(convert<std::uint8_t>(v > 2) == Vec<std::uint8_t, 4>(0, 0, 255, 255));
  LANES(Mask(I4(1, -1, 0, -5)) == Mask<4>(false, true, false, true));
  Mask<4> mask = H4(v) > 1;
  mask &= v < 4;
  mask.set(0, true);
  HOLDS(popcount(mask) == 3 && mask[2] && !mask[3] && popcount(~mask ^ (v == 1)) == 2);
  LANES(select(mask, H4(v), 0.5) == F4(1, 2, 3, 0.5));
  HOLDS(select(v.x > 1, f16(v.x), 0) == 0);
  LANES(select(v.x > 0, v.xy(), v.zw()) == F2(1, 2));
}

EXAMPLES(Shuffles) {
  LANES(shuffle<3, 0, 0>(v) == F3(4, 1, 1));
  LANES(shuffle<7, 0>(v, v * 10) == F2(40, 1));
  LANES(shuffle(v, I4(v) * -3) == F4(2, 3, 4, 1));
  LANES(shuffle(v, v * 10, I4(v) * 3) == F4(4, 30, 2, 10));
  LANES(shuffle(v.xyz(), I4(v)) == F4(2, 3, 1, 2));
  const auto [low, high] = split(v);
  LANES(join(high, low) == rotate<2>(v));
  LANES(interleave(low, high) == F4(1, 3, 2, 4));
  LANES(deinterleave(v).second == F2(2, 4));
  LANES(rotate<-1>(v) == F4(4, 1, 2, 3));
  LANES(shift<1>(v) == F4(2, 3, 4, 0) && shift<-2>(v) == F4(0, 0, 1, 2));
  LANES(reverse(v) == 4 - iota<float, 4>());
}

EXAMPLES(Reductions) {
  const I4 i(v);
  HOLDS(reduce_add(v) == 10 && reduce_mul(v.xyz()) == 6 && reduce_min(-v) == -4 && reduce_max(H4(v)) == 4);
  HOLDS(reduce_and(i | 8) == 8 && reduce_or(i) == 7 && reduce_xor(i) == 4);
  HOLDS(reduce_add(F4(1e30, v.x, -1e30, v.x)) == 2);
  HOLDS(reduce_add(convert<std::uint8_t>(v * 60)) == 600 % 256);
}

EXAMPLES(Geometric) {
  const float inf = NumericLimits<float>::infinity();
  HOLDS(dot(v, v) == 30 && dot(I4(v), 2) == 20 && length(v.zw()) == 5 && distance(v.x, v.w) == 3);
  HOLDS(dot(H4(v) * 300, H4(300, -150, 0, 1)) == 1200);
  LANES(cross(v.xyz(), F3(4, 5, 6)) == F3(-3, 6, -3));
  LANES(cross(v, F4(4, 5, 6, 7)) == F4(-3, 6, -3, 0));
  LANES(normalize(v * 0) == 0 && normalize(F4(v.xyz(), -inf)) == F4(0, 0, 0, -1));
  HOLDS(abs(fast_length(v.zw()) - 5) < 1e-5F && normalize(-v.w) == -1);
  LANES(abs(fast_normalize(v.zw()) - F2(0.6, 0.8)) < 1e-6);
}

EXAMPLES(MixedArguments) {
  const int i = static_cast<int>(v.x);
  HOLDS(max(i - 2, 0) == 0 && max(i, Index{1} << 40) == Index{1} << 40 &&
        clamp(Index{-5}, short{-1}, Const<4>{}) == -1);
  LANES(min(Vec<std::int8_t, 2>(i, -i), 1000) == Vec<std::int8_t, 2>(1, -1));
  LANES(max(I4(v), Vec<Index, 4>(Index{1} << 40)) == Index{1} << 40);
  HOLDS(abs(pow(v.y, 3) - 8) < 1e-5F && sqrt(i * 4) == 2 && fma(v.y, 2, 1) == 5 && max(v.x, 2) == 2 && abs(-i) == 1);
  HOLDS(isnan(f16(v.x) * 0 / 0) && isinf(v.x / (v.x - 1)) && isfinite(v.x) && signbit(-v.x) && isnormal(bf16(v.x)));
  HOLDS(popcount(i * 7) == 3 && clz(i) == 31 && ctz(i * 8) == 3 && hadd(i, 4) == 2 && rhadd(i, 4) == 3 &&
        mul_hi(i << 30, 8) == 2);
  HOLDS(upsample(static_cast<std::int8_t>(-i), std::uint8_t{2}) == -254 && e4m3(v.z) * e5m2(v.w) == 12);
  HOLDS(abs(cbrt(v.w * 2) - 2) < 1e-5F && all(abs(cbrt(v * v * v) - v) < 1e-5));
  HOLDS(abs(pow(i + 1, 3) - 8) < 1e-12 && abs(log2(Index{8} * i) - 3) < 1e-12);
  HOLDS(abs(static_cast<std::int8_t>(-128 * i)) == 128);
  I4 exponents;
  LANES(frexp(v, &exponents) == F4(0.5, 0.5, 0.75, 0.5));
  LANES(exponents == I4(1, 2, 2, 3) && ldexp(v, exponents) == F4(2, 8, 12, 32));
  H4 halves(v);
  halves *= 0.5F;
  LANES(halves++ == v / 2 && Vec<e4m3, 4>(v) + 1 == v + 1);
  LANES(halves == v / 2 + 1);
}

EXAMPLES(SmallFloatsWithIntegersAndDoubles) {
  const f16 one = v.x;
  const f16 large = 50000 * v.x;  // 49984
  const auto count = static_cast<Index>(v.x) * 199936;
  HOLDS(large / count == 0.25F && large * 0x1p-26 == 49984 * 0x1p-26F && 2049 - one * 2048 == 1);
  HOLDS(one * 2048 != 2049 && one * 2048 < 2049 && one < 1.0000000001 && bf16(v.x * 0x1p40F) < (Index{1} << 40) + 1);
  double total = 4096;
  total = total + one + one;
  total = e4m3(v.x) + (one + total) - 1;
  HOLDS(total == 4099 && max(one, total) == 4099 && min(total, large * 2) == 4099 && clamp(one, total, 5000) == 4099);
  f16 scaled = large;
  scaled /= count;
  scaled *= 131072.0;
  HOLDS(scaled == 32768 && pow(-one, 2049) == -1 && fma(one / 1024, 131072, -one) == 127 &&
        step(2049, one * 2048) == 0);
  HOLDS(nextafter(one, 1.0000001).bits == one.bits + 1 && dot(one / 4, 131072) == 32768);
  LANES(H4(large) / count == 0.25F && H4(large) * 0x1p-26 == large / (1 << 26) &&
        fma(H4(one / 1024), 131072, 1) == 129);
  HOLDS(reduce_add(H4(large, -large, large, -large)) == 0 &&
        reduce_mul(H4(large, one / 1024, 4, one / 4)) == large / 1024);
  HOLDS(isinf(e5m2(v.x / (v.x - 1))) && e5m2(v.x * 1e9F) == 57344);
}

EXAMPLES(BesideTheStandardNames) {
  using std::clamp, std::max, std::min;
  LANES(clamp(v, F4(2), F4(3)) == min(max(v, F4(2)), F4(3)));
}

#ifdef __CUDACC__
EXAMPLES(CudaTypes) {
  const float4 theirs = v;
  HOLDS(theirs.x == 1 && theirs.w == 4);
  LANES(F4(theirs) == v);
  const float3 three = v.xyz();
  const longlong2 wide = convert<std::int64_t>(v.zw());
  HOLDS(three.z == 3 && wide.y == 4);
  F4 ours = make_float4(5, 6, 7, 8);
  ours.xy() = make_float2(0, 1);
  LANES(ours == F4(0, 1, 7, 8));

  const __half half = f16(v.z);
  const __nv_bfloat16 brain = bf16(v.w);
  const f16 sum = __hadd(half, f16(v.x));
  HOLDS(sum == 4 && bf16(brain) == 4 && __half2float(__half(sum)) == 4);
  __half2 pair = convert<f16>(v.xy());
  HOLDS(__low2float(pair) == 1 && __high2float(pair) == 2);
  pair = convert<f16>(v.zw());
  LANES(Vec<f16, 2>(pair) == v.zw());
  LANES(Vec<bf16, 2>(__floats2bfloat162_rn(v.x, v.y)) == v.xy());
  const __nv_fp8_e4m3 byte = e4m3(v.z);
  HOLDS(float(byte) == 3 && e5m2(__nv_fp8_e5m2(v.z)) == 3);
  LANES(Vec<e4m3, 4>(__nv_fp8x4_e4m3(theirs)) == v);
}
#endif

template <class T, int N>
constexpr bool laid_out_as_in_opencl = std::is_trivial_v<Vec<T, N>>&& std::is_standard_layout_v<Vec<T, N>> &&
                                       sizeof(Vec<T, N>) == sizeof(T) * (N == 3 ? 4 : N) &&
                                       alignof(Vec<T, N>) == sizeof(Vec<T, N>);
template <class... T>
constexpr bool in_every_width = ((laid_out_as_in_opencl<T, 2> && laid_out_as_in_opencl<T, 3> &&
                                  laid_out_as_in_opencl<T, 4> && laid_out_as_in_opencl<T, 8> &&
                                  laid_out_as_in_opencl<T, 16>)&&...);
static_assert(in_every_width<std::int8_t, std::uint16_t, int, std::uint64_t, e4m3, f16, bf16, float, double>);

#define HAS_TYPE(Type, ...) static_assert(std::is_same_v<decltype(__VA_ARGS__), Type>)
HAS_TYPE(F4, F4{} * 0.5);
HAS_TYPE(H4, 0.5 * H4{});
HAS_TYPE(F4, H4{} * 0.5F);
HAS_TYPE(F4, H4{} + Vec<bf16, 4>{});
HAS_TYPE(I4, I4{} + Index{1});
HAS_TYPE(f16, f16{} + 0.0);
HAS_TYPE(bf16, 2 * bf16{});
HAS_TYPE(float, bf16{} + 1.0F);
HAS_TYPE(float, f16{} * bf16{});
HAS_TYPE(float, e4m3{} * 0.5);
HAS_TYPE(f16, clamp(f16{}, 0, 1));
HAS_TYPE(double, clamp(f16{}, 0.0, 1));
HAS_TYPE(double, f16{} - std::declval<double&>());
HAS_TYPE(H4, select(H4{} > 0, f16{}, 0.5));
HAS_TYPE(H4, fma(2.0, 1, H4{}));
HAS_TYPE(float, pow(1.0F, 2));
HAS_TYPE(Index, max(1, Index{2}));
HAS_TYPE(Const<2>, min(Const<2>{}, Const<3>{}));

// A write that would land in a temporary copy does not compile.
template <class V, class Value>
constexpr bool takes_xy = requires(V v, Value value) {
  static_cast<V&&>(v).xy() = value;
};
template <class V>
constexpr bool takes_x_of_xy = requires(V v) {
  v.xy().x = v.w;
};
template <class V>
constexpr bool takes_first_of_xy = requires(V v) {
  v.xy()[0] = v.w;
};
static_assert(takes_xy<F4&, F2> && !takes_xy<F4, F2> && !takes_xy<const F4&, F2> && !takes_xy<F4&, F3>);
static_assert(!takes_x_of_xy<H4> && !takes_first_of_xy<H4> && !takes_first_of_xy<F4>);

static_assert([] {
  Vec<float, 8> v(F4(1, 2, 3, 4) * 0.5, 0, 0, F2(1));
  v.hi().xy() += 3;
  return reduce_add(tegel::max(v, 1)) == 13.5F;
}());

}  // namespace
}  // namespace numeric_test
