#include <map>
#include <nlohmann/json.hpp>

#include "check/report_format.hpp"
#include "workspace.hpp"

// The programs in programs/. A comment `// expect: KIND` or `// expect: KIND: TEXT` marks each line that the checker
// must name. Beside each of cuda/ lies what it prints on a GPU.
namespace tegel::cli {
namespace {

const fs::path programs = fs::path(TEGEL_TESTS) / "cli/programs";

Words programs_in(const char* folder) {
  std::set<std::string> found;
  for (const fs::path& file : fs::directory_iterator(programs / folder)) {
    if (file.extension() != ".out") found.insert(file);
  }
  return {found.begin(), found.end()};
}

std::string test_name(const testing::TestParamInfo<std::string>& info) { return fs::path(info.param).stem(); }

class Program : public WarmWorkspace, public testing::WithParamInterface<std::string> {
 protected:
  Program() { fs::copy_file(GetParam(), name); }

  std::string on_a_gpu() const { return read_file(fs::path(GetParam()).replace_extension(".out")); }

  /// Returns what the program printed.
  std::string expect_marked_findings() const {
    const Finished finished = call({"sh", "-c", "$TEGEL check " + name + " --json report.json > printed"});
    SCOPED_TRACE(finished.output);
    std::map<int, std::string> marks;
    const std::string source = read_file(name);
    for (int number = 0; const std::string_view line : split_lines(source)) {
      ++number;
      if (const std::size_t at = line.find("// expect: "); at != line.npos) marks[number] = line.substr(at + 11);
    }
#ifdef __clang__  // the limit in docs/checker.md: it misses a float4 with one unset lane
    if (name == "kernels.cu") std::erase_if(marks, [](const auto& mark) { return mark.second.ends_with("byte 12"); });
#endif
    EXPECT_EQ(finished.status, marks.empty() ? 0 : 1);
    EXPECT_FALSE(holds(finished.output, "warning"));
    const CheckReport report = check::from_json(read_file("report.json")).value();
    EXPECT_EQ(report.findings.size(), marks.size());
    for (const Finding& finding : report.findings) {
      const std::string& mark = marks[finding.parties[0].line];
      const std::size_t colon = std::min(mark.find(": "), mark.size());
      EXPECT_EQ(finding.parties[0].file, name);
      EXPECT_EQ(finding.kind, mark.substr(0, colon)) << to_string(finding);
      EXPECT_TRUE(holds(to_string(finding), mark.substr(std::min(colon + 2, mark.size()))));
    }
    return read_file("printed");
  }

  const std::string name = fs::path(GetParam()).filename();
};

class Marked : public Program {};
TEST_P(Marked, IsJudgedAsMarked) { expect_marked_findings(); }
INSTANTIATE_TEST_SUITE_P(All, Marked, testing::ValuesIn(programs_in("faulty")), test_name);

class CudaProgram : public Program {};

TEST_P(CudaProgram, PrintsOnTheCpuWhatItDoesOnAGpu) { EXPECT_EQ(output({name}), on_a_gpu()); }

TEST_P(CudaProgram, DoesSoUnderTheCheckerToo) {
  const std::string printed = expect_marked_findings();
  if (!holds(read_file(name), "// expect: ")) {
    EXPECT_EQ(printed, on_a_gpu());
  }
}

TEST_P(CudaProgram, PrintsThatOnThisGpu) {
  if (!find_nvcc() || gpu_architectures().empty()) GTEST_SKIP() << "no GPU";
  EXPECT_EQ(call({"sh", "-c", "$TEGEL run --device cuda " + name + " 2> warnings"}).output, on_a_gpu());
}

INSTANTIATE_TEST_SUITE_P(All, CudaProgram, testing::ValuesIn(programs_in("cuda")), test_name);

class PlainCuda : public WarmWorkspace {
 protected:
  Finished check(const std::string& source, const Words& options = {}) const {
    write("a.cu", source);
    Words command{TEGEL_PROGRAM, "check", "a.cu"};
    append(command, options);
    return call(command);
  }
};

TEST_F(PlainCuda, RefusesWhatItDoesNotCoverByNameAndLine) {
  const auto is_refused = [&](const std::string& second_line, const std::string& what) {
    return refused(check("__global__ void first() {}\n" + second_line + "\nint main() {}\n"),
                   "a.cu:2: " + what + " is not covered");
  };
  EXPECT_TRUE(is_refused("#include <cublas_v2.h>", "cuBLAS (<cublas_v2.h>)"));
  EXPECT_TRUE(is_refused("#include <thrust/sort.h>", "Thrust (<thrust/sort.h>)"));
  EXPECT_TRUE(is_refused(R"(__device__ void f(int x) { asm volatile("mov.u32 %0, %%laneid;" : "=r"(x)); })",
                         "inline PTX (asm)"));
  EXPECT_TRUE(is_refused("__global__ void f() { first<<<1, 1>>>(); }", "a launch from a kernel"));
  EXPECT_TRUE(is_refused("__global__ void f() { malloc(4); }", "allocating in a kernel (malloc)"));
  EXPECT_TRUE(is_refused("cudaGraph_t graph;", "a graph (cudaGraph_t)"));
  EXPECT_TRUE(refused(check("__global__ void f() {}\nint main() { f<<<1, 1>>(); }"), "a.cu:2: this <<< needs its >>>"));
  EXPECT_TRUE(refused(check("__global__ void f(int* x) {\n  int i;\n  x[i] = missing;\n}"), "a.cu:3:"));
}

TEST_F(PlainCuda, RunsBlocksThatWaitForLaterOnes) {
  write("a.cu", R"(
__global__ void meet(int* counts) {
  if (threadIdx.x == 0) {
    atomicAdd(counts, 1);
    while (ARRIVED < gridDim.x) continue;
  }
  __syncthreads();
  atomicAdd(counts + 1, 1);
}
int main() {
  for (const int blocks : {3, 131}) {
    int* counts;
    cudaMallocManaged(&counts, 2 * sizeof *counts);
    counts[0] = counts[1] = 0;
    meet<<<blocks, 33>>>(counts);
    cudaDeviceSynchronize();
    printf("%d\n", counts[1]);
  }
})");
  for (const std::string arrived : {"atomicAdd(counts, 0)", "*(volatile int*)counts"}) {
    const std::string line = "TEGEL_THREADS=2 timeout 120 $TEGEL run a.cu --device cpu '-DARRIVED=" + arrived + "'";
    EXPECT_EQ(call({"sh", "-c", line}).output, "99\n4323\n") << arrived;
  }
}

TEST_F(PlainCuda, TakesANameInCapitalsAndLinesThatEndInCr) {
  write("RACE.CU",
        "// One cell.\r__global__ void race(int* cells) {\r  cells[0] = threadIdx.x;\r}\r"
        "int main() {\r  int* x;\r  cudaMalloc(&x, 4);\r  race<<<1, 2>>>(x);\r}\r");
  EXPECT_TRUE(holds(call({TEGEL_PROGRAM, "check", "RACE.CU"}).output,
                    "RACE.CU:3: error: thread 1 writes cells[0] while thread 0"));
}

TEST_F(PlainCuda, FindsKernelsInHeadersAndMacrosOfAFileFromWindows) {
  write("kernels.cuh",
        "#define KERNEL(name) __global__ void name(int* cells)\r\nKERNEL(race) {\r\n  cells[0] = threadIdx.x + "
        "N;\r\n}\r\n");
  const Finished finished = check(
      "\xef\xbb\xbf#include \"kernels.cuh\"\r\nint main() {\r\n  int* x;\r\n  cudaMalloc(&x, 4);\r\n  puts(R\"(<<< "
      "__shared__\r\n)\");\r\n  race<<<1, 2>>>(x);\r\n}\r\n",
      {"-DN=1", "--sarif", "a b.sarif"});
  EXPECT_TRUE(holds(finished.output, "kernels.cuh:3: error: thread 1 writes cells[0] while thread 0"));
  EXPECT_TRUE(holds(finished.output, "<<< __shared__"));
  const auto sarif = nlohmann::json::parse(read_file("a b.sarif"));
  const auto& result = sarif.at("runs").at(0).at("results").at(0);
  EXPECT_EQ(sarif.at("version"), "2.1.0");
  EXPECT_EQ(result.at("ruleId"), "race");
  EXPECT_EQ(result.at("level"), "error");
  for (const char* list : {"locations", "relatedLocations"}) {
    const auto& place = result.at(list).at(0).at("physicalLocation");
    EXPECT_EQ(place.at("artifactLocation").at("uri"), "kernels.cuh");
    EXPECT_EQ(place.at("region").at("startLine"), 3);
  }
}

TEST_F(PlainCuda, EndsAFailedAssertionAsAGpuDoes) {
  const Finished finished = run({programs / "cuda/runtime.cu", "--", "fail"});
  EXPECT_TRUE(
      holds(finished.output, "void insist(int): block: [0,0,0], thread: [2,0,0] Assertion `threadIdx.x != n` failed."));
  EXPECT_TRUE(
      holds(finished.output, "assertion: cudaErrorAssert, device-side assert triggered\nlater: cudaErrorAssert"));
}

TEST_F(PlainCuda, HasAProfileAndBarriersToTry) {
  const std::string source = R"(__global__ void column(float* out) {
  __shared__ float tile[32][32];
  tile[threadIdx.x][0] = 1;
  __syncthreads();
  out[threadIdx.x] = tile[31 - threadIdx.x][0];
}
int main() { float* out; cudaMalloc(&out, 128); column<<<1, 32>>>(out); })";
  EXPECT_TRUE(holds(check(source, {"--barriers"}).output, "a.cu:4: note: needed; without it"));
  const std::string table = call({TEGEL_PROGRAM, "profile", "a.cu"}).output;
  EXPECT_TRUE(holds(table, "a.cu:3  shared store  tile"));
  EXPECT_TRUE(holds(table, "32-way conflict"));
}

TEST_F(PlainCuda, IsStillCheckedWhereALoopIsJumpedInto) {
  const Finished finished = check(R"(__global__ void f(int* x) {
  goto inside;
  for (;;) { inside: __syncthreads(); break; }
  x[1] = 0;
}
int main() { int* x; cudaMalloc(&x, 4); f<<<1, 1>>>(x); })");
  EXPECT_TRUE(holds(finished.output, "rounds of loops cannot be checked"));
  EXPECT_TRUE(holds(finished.output, "a.cu:4: error"));
}

}  // namespace
}  // namespace tegel::cli
