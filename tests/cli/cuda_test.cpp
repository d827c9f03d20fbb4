#include "workspace.hpp"

namespace tegel::cli {
namespace {

/// Needs nvcc, but no GPU.
class Nvcc : public Workspace {
 protected:
  void SetUp() override {
    if (!find_nvcc()) GTEST_SKIP() << "no nvcc";
  }

  /// Variables under which a stand-in for the driver reports one GPU of the given capability.
  Words with_gpu(int sm) const {
    write("driver/driver.cpp", R"(
#include <stdlib.h>
extern "C" {
int cuInit(unsigned) { return 0; }
int cuDeviceGetCount(int* count) { return *count = 1, 0; }
int cuDeviceGet(int* device, int) { return *device = 0, 0; }
int cuDeviceGetAttribute(int* value, int which, int) {
  const int sm = atoi(getenv("SM"));
  return *value = which == 75 ? sm / 10 : sm % 10, 0;
}
})");
    Words command = host_compiler();
    append(command, {"-shared", "-fPIC", "driver/driver.cpp", "-o", "driver/libcuda.so.1"});
    EXPECT_EQ(call(command).status, 0);
    return {"TEGEL_DEVICE=", "LD_LIBRARY_PATH=" + fs::absolute("driver").string(), "SM=" + std::to_string(sm)};
  }
};

TEST_F(Nvcc, ChoosesTheBestDeviceAndItsArchitecture) {
  write("a.cpp", R"(
#include <stdio.h>
#include <stdlib.h>
int main() {
  fputs(getenv("TEGEL_DEVICE"), stdout);
#ifdef __CUDACC_EXTENDED_LAMBDA__
  printf(" by nvcc for %d", __CUDA_ARCH_LIST__);
#endif
})");
  EXPECT_EQ(output({"a.cpp"}, with_gpu(86)), "cuda by nvcc for 860");
  EXPECT_EQ(output({"a.cpp", "--device", "cuda:0"}, with_gpu(86)), "cuda:0 by nvcc for 860");
  EXPECT_EQ(output({"a.cpp", "--device", "cpu"}, with_gpu(86)), "cpu");
  EXPECT_EQ(output({"a.cpp", "-g"}, with_gpu(86)), "cpu");
  EXPECT_EQ(output({"a.cpp"}, with_gpu(61)), "cpu");
  EXPECT_TRUE(refused(run({"a.cpp", "--device", "cuda"}, with_gpu(61)), "no CUDA device"));
  EXPECT_TRUE(holds(output({"a.cpp", "--ptx"}, with_gpu(90)), ".target sm_90a"));
}

TEST_F(Nvcc, TakesAnyPathAndSeesDeviceOnlyHeaders) {
  const std::string source = awkward + "/" + awkward + ".cpp";
  write(source,
        "\xef\xbb\xbf#ifdef __CUDA_ARCH__\r\n#include \"beside.hpp\"\r\n#include <far.hpp>\r\n#endif\r\n"
        "__global__ void kernel(int* x) {\r\n#ifdef __CUDA_ARCH__\r\n*x = SUM(BESIDE, FAR);\r\n#endif\r\n}\r\n");
  write(awkward + "/beside.hpp", "#define BESIDE 12000");
  write("-" + awkward + "/far.hpp", "#define FAR 345");
  const Words arguments{source, "--ptx", "-I-" + awkward, "-DSUM(a, b)=(a + b)", "-DUNUSED=\"`exit 1` $x\""};
  EXPECT_TRUE(holds(output(arguments), "12345"));
  write(awkward + "/beside.hpp", "#define BESIDE 54000");
  EXPECT_TRUE(holds(output(arguments), "54345"));

  write(source, "int main() {}");
  EXPECT_EQ(output({source, "--device", "cuda", "--build-only"}), "");
  write(source, "\n\nint x = missing;");
  EXPECT_TRUE(refused(run({source, "--ptx"}), source + "(3)"));
}

TEST_F(Nvcc, BothSidesAgreeOnTheNamesOfPrivateKernels) {
  write("a.cpp", R"(#include <stdio.h>
namespace {
struct One { int value = 1; };
template <class F> __global__ void apply(F f, One one, int* x) { *x = f(one.value); }
}
static __global__ void clear(int* x) { *x = 0; }
int main(int argc, char**) {
  int* x = nullptr;
  if (cudaMallocManaged(&x, sizeof *x) != cudaSuccess) return 1;
  clear<<<1, 1>>>(x);
  apply<<<1, 1>>>([argc] __device__(int n) { return 39 + n + argc; }, One{}, x);
  return cudaDeviceSynchronize() != cudaSuccess || printf("%d\n", *x) < 0;
})");
  EXPECT_EQ(output({"a.cpp", "--device", "cuda", "--build-only", "-o", "program"}), "");
  if (gpu_architectures().empty()) return;
  EXPECT_EQ(call({"./program"}).output, "41\n");
}

TEST_F(Nvcc, LeavesTheHostsSideToTheHostCompilerWhereThatMeansTheSame) {
  const auto program = [](const std::string& more) {
    return R"(#include <tegel/tegel.hpp>
using namespace tegel;
static TEGEL_FN void ones(Thread t, Span<int> x) { x(t.global.x) = 1; }
namespace {
template <int N> TEGEL_FN void add(Block<32> blk, Span<int> x) { for_each(blk, x.size(), [&](Index i) { x(i) += N; }); }
struct Times {
  char unused;
  long factor;
  TEGEL_FN void operator()(Thread t, Span<int> x) const { x(t.global.x) *= static_cast<int>(factor); }
};
}
int main() {
  Queue q;
  auto x = q.allocate<int>(7);
  launch<ones>(q, Grid::over(7), x);
  launch<add<2>>(q, Grid{}, x);
  launch<add<3>>(q, Grid{}, x);
  launch(q, Grid::over(7), Times{0, 7}, x);
  )" + more +
           R"(
  return printf("%d\n", q.download(x)[6]) < 0;
})";
  };
  const auto is_split = [&](const std::string& more) {
    write("a.cpp", program(more));
    EXPECT_EQ(output({"a.cpp", "--device", "cuda", "--build-only", "-o", "program"}), "");
    EXPECT_EQ(call({"./program"}, {"TEGEL_DEVICE="}).output, "42\n") << more;
    return read_file("program").find("tegel_kernel_names") != std::string::npos;
  };
  EXPECT_TRUE(is_split(""));
  EXPECT_FALSE(is_split("map(q, x, [] TEGEL_LAMBDA(int n) { return n; }, x);"));
  EXPECT_FALSE(is_split("if (float4{}.x != 0) return 1;"));
}

TEST_F(Nvcc, RefusesAKernelThatCallsAHostFunction) {
  write("a.cpp", R"(constexpr int on_host(int x) { return x; }
__host__ __device__ int both(int x) { return on_host(x); }
__global__ void kernel(int* x) { *x = both(*x); })");
  const Finished finished = run({"a.cpp", "--resources"});
  EXPECT_TRUE(refused(finished, "a.cpp(2): error"));
  EXPECT_FALSE(holds(finished.output, "source.cu"));
}

}  // namespace
}  // namespace tegel::cli
