#include <regex>

#include "workspace.hpp"

namespace tegel::cli {
namespace {

using Kernels = WarmWorkspace;

testing::AssertionResult matches(const std::string& text, const std::string& pattern) {
  return testing::AssertionResult(std::regex_search(text, std::regex(pattern))) << pattern << " in:\n" << text;
}

// Debuggers stop at lines 4 and 7.
constexpr const char* mirror = R"(#include <tegel/tegel.hpp>
TEGEL_FN void mirror(tegel::Thread t, tegel::Span<int> out, tegel::Shared<int, 8> cells) {
  const int mine = 100 + t.local.x;
  cells(t.local.x) = mine;
  t.barrier();
  const int theirs = cells(7 - t.local.x);
  out(t.global.x) = theirs;
}
int main(int argc, char**) {
  tegel::Queue q;
  auto out = q.allocate<int>(16);
  q.launch<mirror>(tegel::Grid{.blocks = 2, .threads = 8}, out);
  return q.download(out)[9] + argc;
}
)";

TEST_F(Kernels, RunOnTheBestDevice) {
  write("my kernel.cpp", mirror);
  const Finished finished = run({"my kernel.cpp"}, {"TEGEL_DEVICE="});
  EXPECT_EQ(finished.status, 107);
  EXPECT_EQ(finished.output, "");
}

TEST_F(Kernels, TakeOneLetterMacros) {
  write("a.cpp", "#include <tegel/tegel.hpp>\nint main() { return tegel::ceil_div(N, 2) + T; }");
  EXPECT_EQ(run({"a.cpp", "-DN=20", "-DT"}).status, 11);
  if (!find_nvcc()) return;
  EXPECT_EQ(output({"a.cpp", "-DN=20", "-DT", "--device", "cuda", "--build-only", "-o", "a"}), "");
  EXPECT_EQ(call({"./a"}).status, 11);
}

TEST_F(Kernels, StopInGdbBeforeAndAfterABarrier) {
  if (!find_program("gdb")) GTEST_SKIP() << "no gdb";
  write("my kernel.cpp", mirror);
  const std::string said = output({"my kernel.cpp", "--debugger",
                                   "gdb -nx -batch -ex 'tbreak 4 if t.local.x == 3' -ex run -ex 'p mine' "
                                   "-ex 'tbreak 7 if t.local.x == 5 && t.block.x == 1' -ex continue "
                                   "-ex 'p t.local' -ex 'p mine' -ex 'p theirs' -ex continue -ex 'p $_exitcode'",
                                   "--", "one argument"});
  EXPECT_TRUE(holds(said, "$1 = 103"));
  EXPECT_TRUE(holds(said, "my kernel.cpp:7"));
  EXPECT_TRUE(holds(said, "$2 = {x = 5, y = 0, z = 0}\n$3 = 105\n$4 = 102"));
  EXPECT_TRUE(holds(said, "$5 = 108"));
}

TEST_F(Kernels, StopInLldbBeforeAndAfterABarrier) {
  if (!find_program("lldb")) GTEST_SKIP() << "no lldb";
  write("mirror.cpp", mirror);
  // Containers often forbid turning address randomisation off.
  const std::string said = output({"mirror.cpp", "--debugger",
                                   "lldb -x -b -o 'settings set target.disable-aslr false' "
                                   "-o 'breakpoint set -f mirror.cpp -l 4 -i 3 -o true' -o run -o 'v mine' "
                                   "-o 'breakpoint set -f mirror.cpp -l 7 -c t.local.x==5' -o continue "
                                   "-o 'v t.local mine theirs'"});
  EXPECT_TRUE(holds(said, "mine = 103"));
  EXPECT_TRUE(matches(said, R"(t\.local = .*x = 5, y = 0, z = 0.*\s+.*mine = 105\s+.*theirs = 102)"));
}

TEST_F(Kernels, AreListedByNameWithTheirResources) {
  if (!find_nvcc()) GTEST_SKIP() << "no nvcc";
  write("a.cu", R"(#include <tegel/tegel.hpp>
using namespace tegel;
namespace mine {
template <int N>
TEGEL_FN void staged(Thread t, Span<float> x, Shared<float, N> a, Shared<double, 32> b) {
  a(t.local.x) = x(0), b(t.local.x) = 1;
}
}
static TEGEL_FN void sized(Thread t, Shared<float, dyn> a) { a(t.local.x) = 1; }
struct Doubler {
  TEGEL_FN void operator()(Thread t, Span<float> x) const { x(t.global.x) *= 2; }
};
struct Generic {
  template <class T>
  TEGEL_FN void operator()(Thread, T) const {}
};
extern "C" __global__ void __maxnreg__(24) crowded(float* x) {
  __shared__ float cells[1024];
  float held[64];
  for (int i = 0; i < 64; ++i) held[i] = x[i];
  cells[threadIdx.x] = held[0];
  __syncthreads();
  for (int i = 0; i < 64; ++i) x[i] = held[63 - i] * cells[3];
}
void launch_all(Queue& q, Span<float> x) {
  q.launch(Grid::over(1), Generic{}, 1);
  q.launch<LaunchOptions{.max_threads = 512}>(Grid::over(1), Generic{}, x);
  const Grid grid{.blocks = 1, .threads = 32};
  q.launch<mine::staged<64>>(grid, x);
  q.launch<sized>(grid, 32);
  q.launch(grid, Doubler{}, x);
})");
  const std::string table = output({"a.cu", "--resources", "--arch", "sm_80"});
  EXPECT_TRUE(matches(table, R"(\n +[1-9]\d* +512 +0 +0 +0  mine::staged<64>\n)"));
  EXPECT_TRUE(matches(table, R"( 0\+dyn +0 +0 +0  sized\n)"));
  EXPECT_TRUE(matches(table, R"( 0 +0 +0 +0  Doubler\n)"));
  EXPECT_TRUE(matches(table, R"(\n +24 +4096( +[1-9]\d+){3}  crowded\n)"));
  EXPECT_TRUE(holds(table, "  Generic(Thread, int)\n"));
  EXPECT_TRUE(matches(table, R"(  Generic\(Thread, Tensor<float, RowMajor<dyn>.*\) with launch bounds 512, 0\n)"));

  const std::string ptx = output({"a.cu", "--ptx", "--arch", "sm_80"});
  EXPECT_TRUE(holds(ptx, ".target sm_80"));
  EXPECT_TRUE(matches(ptx, R"(// kernel Doubler\n.*\.entry \w*Doubler)"));
}

}  // namespace
}  // namespace tegel::cli
