#include "mock.hpp"
#include "tegel/runtime/open.hpp"

namespace tegel::cli {
namespace {

class Devices : public Workspace {
 protected:
  std::string listing(const Words& variables) const {
    const Finished finished = call({TEGEL_PROGRAM, "devices"}, variables);
    EXPECT_EQ(finished.status, 0) << finished.output;
    return finished.output;
  }
};

TEST_F(Devices, ListsTheCpuWithItsLimits) {
  const std::string text = listing({"TEGEL_ARCH=sm_75", "TEGEL_THREADS=3", "TEGEL_OPENCL_LIBRARY=./nothing.so"});
  EXPECT_TRUE(text.starts_with("cpu "));
  EXPECT_TRUE(holds(text, "3 compute units"));
  EXPECT_TRUE(holds(text, "1024 threads (1024 x 1024 x 64), 65536 bytes of shared memory; no clusters"));
  EXPECT_TRUE(holds(listing({"TEGEL_THREADS=x"}), "cpu       cannot be used: TEGEL_THREADS is \"x\""));
  EXPECT_TRUE(refused(call({TEGEL_PROGRAM, "devices", "--", "more"}), "'more'"));
}

TEST_F(Devices, ListsGpusAndWhatTheyNeed) {
  write("driver.cpp", R"(#include <stdlib.h>
#include <string.h>
extern "C" {
int cuInit(unsigned) { return getenv("NO_GPU") ? 100 : 0; }
int cuDeviceGetCount(int* count) { return *count = 2, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name, int, int device) { return strcpy(name, device ? "Old" : "New"), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return *bytes = 5ul << 30, 0; }
int cuDeviceGetAttribute(int* value, int which, int device) {
  return *value = which == 75 ? 9 - 3 * device : which == 16 ? 132 : which == 97 ? 232448 : 0, 0;
}
})");
  Words build = host_compiler();
  append(build, {"-shared", "-fPIC", "driver.cpp", "-o", "libcuda.so.1"});
  ASSERT_EQ(capture(build).status, 0);
  const std::string path = "LD_LIBRARY_PATH=" + fs::current_path().string();
  const std::string text = listing({path, "CUDACXX=./nowhere"});
  EXPECT_TRUE(holds(text, "cuda:0    New (sm_90)\n          132 compute units, 5120 MiB"));
  EXPECT_TRUE(holds(text, "232448 bytes of shared memory; clusters of 8\n          cannot be used: CUDACXX"));
  EXPECT_TRUE(holds(text, "no clusters\n          cannot be used: Tegel needs a GPU of sm_75"));
  EXPECT_TRUE(holds(listing({path, "NO_GPU=1"}), "cuda      none: NVIDIA's driver finds no GPU"));
}

TEST_F(Devices, ListsAnOpenClDeviceWithItsLimits) {
  const std::string text = listing(mock_with(""));
  EXPECT_TRUE(holds(text, "opencl:0  Mock GPU (Mock 1.5, warps are sub-groups)\n          24 compute units, 8192 MiB"));
  EXPECT_TRUE(holds(text, "512 threads (512 x 256 x 32), 53248 bytes of shared memory; no clusters"));
  EXPECT_TRUE(holds(listing(mock_with("other_width")), "warps meet in local memory"));
}

TEST_F(Devices, SaysWhatADriverLacksBeforeAnyBuild) {
  write("a.cpp", "this is never compiled");
  const std::pair<Words, std::string> cases[] = {
      {{"TEGEL_OPENCL_LIBRARY=./nothing.so"}, "there is no OpenCL library (./nothing.so: "},
      {{"TEGEL_OPENCL_LIBRARY=libm.so.6"}, "libm.so.6 lacks clGetPlatformIDs"},
      {mock_with("no_driver"), "there is no OpenCL driver, or none loads"},
      {mock_with("no_device"), "no OpenCL driver has found a device; install"},
      {mock_with("old"), "cannot be used: its driver lacks OpenCL 2.1; install"},
      {mock_with("no_spirv"), "cannot be used: its driver lacks SPIR-V 1.2; install"},
      {mock_with("no_svm"), "cannot be used: its driver lacks shared virtual memory (SVM); install"},
      {mock_with("no_generic"), "cannot be used: its driver lacks the generic address space; install"},
      {mock_with("embedded"), "cannot be used: its driver lacks 64-bit integers; install"},
      {mock_with("narrow"), "cannot be used: its driver lacks 64-bit addresses; install"}};
  for (const auto& [variables, reason] : cases) {
    const std::string text = listing(variables);
    EXPECT_TRUE(holds(text, reason));
    EXPECT_TRUE(holds(text, "run " + opencl_setup_script().string()));
    EXPECT_TRUE(refused(run({"a.cpp", "--device", "opencl"}, variables), reason));
  }
  EXPECT_TRUE(refused(run({"a.cpp", "--device", "opencl:1"}, mock_with("")), "no such device: opencl:1"));
  EXPECT_TRUE(refused(run({"a.cpp", "--device", "opencl:x"}), "opencl and opencl:N"));
}

TEST_F(Devices, SaysWhatTheBuildLacks) {
  write("a.cpp", printing("\"ran\""));
  // All that the script calls before it looks for clang.
  fs::create_directory("bin");
  for (const char* name : {"bash", "dirname", "realpath"})
    fs::create_symlink(*find_program(name), fs::path("bin") / name);
  Words variables = mock_with("");
  append(variables, {"PATH=" + fs::absolute("bin").string(), "CXX=" + find_program(host_compiler()[0])->string()});
  const std::string reason =
      "OpenCL builds need clang++-19, which is missing; run " + fs::canonical(opencl_setup_script()).string();
  EXPECT_TRUE(holds(listing(variables), "cannot be used: " + reason));
  EXPECT_TRUE(refused(run({"a.cpp", "--device", "opencl"}, variables), reason));
}

TEST(OtherBuilds, SayHowToReachOpenCl) {
  try {
    detail::open_backend("opencl");
    FAIL() << "nothing was thrown";
  } catch (const DeviceError& error) {
    EXPECT_TRUE(holds(error.what(), "built without OpenCL; build it with `tegel run --device opencl`"));
  }
}

}  // namespace
}  // namespace tegel::cli
