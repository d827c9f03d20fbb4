// Evaluates the same expressions in OpenCL C and on Vec, and demands the same bits wherever OpenCL defines them.
#include <gtest/gtest.h>

#include <cstring>
#include <regex>

#include "numeric/opencl/opencl_program.hpp"
#include "numeric/values.hpp"

namespace numeric_test {
namespace {

using namespace tegel;

template <class T>
std::string opencl_name() {
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? "float" : "double";
  const char* names[] = {"", "char", "short", "", "int", "", "", "", "long"};
  return std::string(std::is_signed_v<T> ? "" : "u") + names[sizeof(T)];
}

/// What the comparison needs to know of a lane type.
struct LaneType {
  std::string name;
  std::size_t size;
  Exact (*read)(const void*);
};

template <class T>
LaneType lane_type() {
  return {opencl_name<T>(), sizeof(T), [](const void* p) { return exact(*static_cast<const T*>(p)); }};
}

// Each result has a slot that holds the widest vector.
using Slot = Vec<double, 16>;

struct Case {
  std::string expression;
  LaneType lane;
  int width;
  void (*ours)(const void* a, const void* b, const void* c, Slot& result);
};

template <class T, int N>
void keep(const Vec<T, N>& v, Slot& slot) {
  std::memcpy(static_cast<void*>(&slot), &v, N * sizeof(T));
}

template <class T, int N>
Vec<T, N> as_opencl(const Vec<T, N>& v) {
  return v;
}
template <int N, int Bytes>
Vec<detail::SignedOfSize<Bytes>, N> as_opencl(const Mask<N, Bytes>& mask) {
  return mask;
}
template <detail::Scalar T>
Vec<T, 1> as_opencl(T x) {
  return x;
}

template <class V, class F>
Case make_case(const std::string& expression, F /*stateless*/) {
  using R = decltype(as_opencl(F{}(V{}, V{}, V{})));
  return {expression, lane_type<typename R::lane_type>(), R::width,
          [](const void* a, const void* b, const void* c, Slot& result) {
            V operands[3];
            std::memcpy(static_cast<void*>(operands), a, V::width * sizeof(typename V::lane_type));
            std::memcpy(static_cast<void*>(operands + 1), b, V::width * sizeof(typename V::lane_type));
            std::memcpy(static_cast<void*>(operands + 2), c, V::width * sizeof(typename V::lane_type));
            keep(as_opencl(F{}(operands[0], operands[1], operands[2])), result);
          }};
}

/// In an expression, `T` is the lane type, `V` the vector type and `#` the width.
void compare(const LaneType& in, int width, std::vector<Bytes> operands, const std::vector<Case>& cases) {
  const std::size_t count = operands[0].size / in.size / width;
  const std::string n = std::to_string(width);
  std::ostringstream source;
  source << "#pragma OPENCL FP_CONTRACT OFF\ntypedef " << in.name << " T; typedef " << in.name << n << " V;\n"
         << "kernel void run(global T* as, global T* bs, global T* cs, global double16* out) {\n"
         << "for (int i = 0; i < " << count << "; ++i) {\n"
         << std::regex_replace("V a = vload#(i, as), b = vload#(i, bs), c = vload#(i, cs), t;\n", std::regex("#"), n);
  for (const Case& c : cases) {
    source << "*(global " << c.lane.name << (c.width > 1 ? std::to_string(c.width) : "")
           << "*)out++ = " << std::regex_replace(c.expression, std::regex("#"), n) << ";\n";
  }
  source << "}}\n";
  std::vector<Slot> theirs(count * cases.size());
  operands.emplace_back(theirs);
  run_opencl(source.str(), operands);

  for (std::size_t k = 0; k < cases.size(); ++k) {
    const Case& c = cases[k];
    int wrong = 0;
    for (std::size_t i = 0; i < count && wrong == 0; ++i) {
      const auto at = [&](int column, int lane) {
        return static_cast<char*>(operands[column].data) + (i * width + lane) * in.size;
      };
      Slot ours;
      c.ours(at(0, 0), at(1, 0), at(2, 0), ours);
      for (int lane = 0; lane < c.width && wrong == 0; ++lane) {
        const Exact got = c.lane.read(reinterpret_cast<char*>(&ours) + lane * c.lane.size);
        const Exact want = c.lane.read(reinterpret_cast<char*>(&theirs[i * cases.size() + k]) + lane * c.lane.size);
        if (same(got, want)) continue;
        ++wrong;
        ADD_FAILURE() << in.name << n << ": " << c.expression << " gives " << show(got) << ", not " << show(want)
                      << ", in lane " << lane << ", where a, b and c hold " << show(in.read(at(0, lane % width)))
                      << ", " << show(in.read(at(1, lane % width))) << " and " << show(in.read(at(2, lane % width)));
      }
    }
  }
}

#define DIFFERS(opencl, ...) \
  make_case<V>(opencl, []([[maybe_unused]] V a, [[maybe_unused]] V b, [[maybe_unused]] V c) { return __VA_ARGS__; })
#define SAME(...) DIFFERS(#__VA_ARGS__, __VA_ARGS__)

template <class T, int N>
void compare_operations() {
  using V = Vec<T, N>;
  std::vector<Case> cases = {SAME(a + b),
                             SAME(a - b),
                             SAME(a * b),
                             SAME(-a),
                             SAME(a * b.y),
                             SAME((T)3 - a),
                             SAME(a == b),
                             SAME(a != b),
                             SAME(a < b),
                             SAME(a <= b),
                             SAME(a > b),
                             SAME(a >= b),
                             SAME(a && b),
                             SAME(a || b),
                             SAME(!a),
                             DIFFERS("select(c, a, a < b)", select(a < b, a, c)),
                             DIFFERS("any(a < b)", int{any(a < b)}),
                             DIFFERS("all(a < b)", int{all(a < b)})};
  const auto add = [&](std::initializer_list<Case> more) { cases.insert(cases.end(), more); };
  if constexpr (std::is_integral_v<T>) {
    // OpenCL leaves a division by 0, or one that overflows, unspecified.
    add({DIFFERS("a / select(b, (V)5, b == (T)0 || b == (T)-1)", a / select(b == 0 || b == -1, 5, b)),
         DIFFERS("a % select(b, (V)5, b == (T)0 || b == (T)-1)", a % select(b == 0 || b == -1, 5, b)),
         SAME(a & b),
         SAME(a | b),
         SAME(a ^ b),
         SAME(~a),
         SAME(a << b),
         SAME(a >> b),
         SAME(a >> 35),
         SAME(min(a, b)),
         SAME(max(a, b)),
         SAME(clamp(a, min(b, c), max(b, c))),
         SAME(abs_diff(a, b)),
         SAME(add_sat(a, b)),
         SAME(sub_sat(a, b)),
         SAME(hadd(a, b)),
         SAME(rhadd(a, b)),
         SAME(mul_hi(a, b)),
         SAME(mad_sat(a, b, c)),
         SAME(clz(a)),
         SAME(popcount(a)),
         DIFFERS("abs(a)", convert<std::make_unsigned_t<T>>(abs(a))),
         DIFFERS("rotate(a, b)", rotate_bits(a, b)),
         DIFFERS("select(a, b, c)", select(Mask(c), b, a)),
         DIFFERS("bitselect(a, b, c)", select_bits(c, b, a))});
  } else {
    // Adding 0 hides the sign of a zero, which OpenCL leaves open for fmin and fmax, and which PoCL's fract loses.
    add({SAME(a / b),
         SAME(sqrt(a)),
         SAME(fma(a, b, c)),
         SAME(fabs(a)),
         SAME(floor(a)),
         SAME(ceil(a)),
         SAME(trunc(a)),
         SAME(round(a)),
         SAME(rint(a)),
         SAME(copysign(a, b)),
         SAME(fmin(a, b) + 0),
         SAME(fmax(a, b) + 0),
         SAME(fdim(a, b)),
         SAME(fmod(a, b)),
         SAME(nextafter(a, b)),
         SAME(sign(a)),
         SAME(step(a, b)),
         SAME(isnan(a)),
         SAME(isinf(a)),
         SAME(isfinite(a)),
         SAME(isnormal(a)),
         SAME(signbit(a)),
         DIFFERS("fract(a, &t) + 0", fract(a) + 0)});
  }
  Operands<T> in;
  compare(lane_type<T>(), N, {in.a, in.b, in.c}, cases);
}

template <class T, class U>
void add_conversions(std::vector<Case>& cases) {
  using V = Vec<T, 4>;
  const std::string name = "convert_" + opencl_name<U>() + "#";
  if constexpr (std::is_integral_v<T> && std::is_integral_v<U>) {
    cases.insert(cases.end(), {DIFFERS(name + "(a)", convert<U>(a)), DIFFERS(name + "_sat(a)", convert_sat<U>(a))});
  } else {
    // Without _sat, OpenCL leaves a floating value outside an integer's range to the implementation.
    const std::string prefix = name + (std::is_integral_v<U> ? "_sat" : "");
    cases.insert(cases.end(), {DIFFERS(prefix + "(a)", convert<U>(a)),
                               DIFFERS(prefix + "_rte(a)", convert<U, Rounding::nearest_even>(a)),
                               DIFFERS(prefix + "_rtz(a)", convert<U, Rounding::toward_zero>(a)),
                               DIFFERS(prefix + "_rtp(a)", convert<U, Rounding::up>(a)),
                               DIFFERS(prefix + "_rtn(a)", convert<U, Rounding::down>(a))});
  }
}

template <class T>
void compare_conversions() {
  std::vector<Case> cases;
  [&]<class... U>(U...) { (add_conversions<T, U>(cases), ...); }(
      std::int8_t{}, std::uint8_t{}, std::int16_t{}, std::uint16_t{}, 0, 0U, std::int64_t{}, std::uint64_t{}, 0.F, 0.);
  std::vector<T> in = sizeof(T) == 2 ? Operands<T>().b : conversion_inputs<T>();
  compare(lane_type<T>(), 4, {in, in, in}, cases);
}

class OpenCl : public testing::Test {
  void SetUp() override {
    if (opencl_cpu() == nullptr) GTEST_SKIP() << "no OpenCL device on the CPU; install PoCL";
  }
};

TEST_F(OpenCl, SignedOperations) {
  compare_operations<std::int8_t, 16>();
  compare_operations<std::int16_t, 3>();
  compare_operations<std::int32_t, 4>();
  compare_operations<std::int64_t, 2>();
}

TEST_F(OpenCl, UnsignedOperations) {
  compare_operations<std::uint8_t, 2>();
  compare_operations<std::uint16_t, 8>();
  compare_operations<std::uint32_t, 3>();
  compare_operations<std::uint64_t, 4>();
}

TEST_F(OpenCl, FloatingOperations) {
  compare_operations<float, 8>();
  compare_operations<double, 3>();
}

TEST_F(OpenCl, Conversions) {
  compare_conversions<std::int8_t>();
  compare_conversions<std::uint16_t>();
  compare_conversions<std::int32_t>();
  compare_conversions<std::uint32_t>();
  compare_conversions<std::int64_t>();
  compare_conversions<std::uint64_t>();
  compare_conversions<float>();
  compare_conversions<double>();
}

TEST_F(OpenCl, SwizzlesAndShuffles) {
  using V = Vec<std::uint32_t, 16>;
  Operands<std::uint32_t> in;
  compare(lane_type<std::uint32_t>(), 16, {in.a, in.b, in.c},
          {DIFFERS("a.lo", a.lo()), DIFFERS("a.hi.odd", a.hi().odd()), DIFFERS("a.even.hi.lo", a.even().hi().lo()),
           DIFFERS("a.s0F", lanes<"s0F">(a)), DIFFERS("a.sa3c", lanes<"sa3c">(a)),
           DIFFERS("a.lo.lo.wzyx", lanes<"wzyx">(a.lo().lo())),
           DIFFERS("(V)(a.s01, b.s9, c.lo, a.s7, b.s3210)", V(a.xy(), b[9], c.lo(), a[7], lanes<"s3210">(b))),
           DIFFERS("(t = a, t.s5E2 = b.s012, t)", (lanes<"s5E2">(a) = b.xyz(), a)),
           DIFFERS("(t = a, t.odd.hi += b.s4567, t)", (a.odd().hi() += lanes<4, 4>(b), a)), SAME(shuffle(a, b)),
           DIFFERS("shuffle2(a, b, c.lo)", shuffle(a, b, c.lo())), DIFFERS("upsample(a, b)", upsample(a, b)),
           DIFFERS("as_ushort16(a.lo)", bit_cast<Vec<std::uint16_t, 16>>(a.lo()))});
}

}  // namespace
}  // namespace numeric_test
