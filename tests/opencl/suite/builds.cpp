#include "opencl/drivers/mock.hpp"

// `tegel run --device opencl`, and what a program does when its driver fails it.
namespace tegel::cli {
namespace {

class OpenClBuilds : public Workspace {
 protected:
  /// A program that launches `kernel`, whose body is given, and prints its device or what was thrown.
  static std::string program(const std::string& before, const std::string& body) {
    return "#include <tegel/tegel.hpp>\nusing namespace tegel;\n" + before +
           "\nTEGEL_FN void kernel(Thread t, Shared<int, 128> cells) {" + body + R"(}
int main() try {
  Queue q;
  q.launch<kernel>(Grid{.blocks = 1, .threads = 128});
  q.wait();
  fputs(q.device().id.c_str(), stdout);
} catch (const Error& error) {
  fputs(error.what(), stdout);
})";
  }

  Finished build(const std::string& before, const std::string& body) const {
    write("a.cpp", program(before, body));
    return run({"a.cpp", "--device", "opencl"});
  }
};

TEST_F(OpenClBuilds, TakeAnyPathAndFollowHeadersThatOnlyTheDeviceReads) {
  const std::string source = "my " + awkward + "/a.cpp";
  write(source, "\xef\xbb\xbf" +
                    program("#ifdef __HIP_DEVICE_COMPILE__\r\n#include <far.hpp>\r\n#else\r\n#define FAR 0\r\n#endif",
                            "if (t.local.x == 9) print(FAR + N);"));
  const Words arguments{source, "--device", "opencl", "-I", awkward, "-DN=30", "-o", "kept"};
  write(awkward + "/far.hpp", "#define FAR 1\n");
  EXPECT_TRUE(output(arguments).starts_with("31\nopencl:"));
  write(awkward + "/far.hpp", "#define FAR 2\n");
  EXPECT_TRUE(output(arguments).starts_with("32\nopencl:"));
  const auto last_build = [] {
    for (const fs::directory_entry& file : fs::recursive_directory_iterator("cache")) {
      if (file.path().filename() == "program") return file.last_write_time();
    }
    throw Failure("the cache holds no program");
  };
  const auto built = last_build();
  EXPECT_TRUE(output(arguments).starts_with("32\nopencl:"));
  EXPECT_EQ(last_build(), built);
  EXPECT_EQ(call({"./kept"}).output, "30\ncpu");
}

TEST_F(OpenClBuilds, ProgramsSayHowTheirDriverFailed) {
  write("a.cpp", program("", "cells(t.local.x) = 1;"));
  ASSERT_EQ(output({"a.cpp", "--device", "opencl", "--build-only", "-o", "a"}, mock_with("no_driver")), "");
  const auto outcome = [&](const std::string& flaw, const std::string& device = "opencl") {
    Words variables = mock_with(flaw);
    variables.push_back("TEGEL_DEVICE=" + device);
    return call({"./a"}, variables).output;
  };
  EXPECT_EQ(outcome(""), "opencl:0");
  EXPECT_EQ(outcome("", ""), "opencl:0");
  EXPECT_EQ(outcome("no_driver", ""), "cpu");
  EXPECT_TRUE(holds(outcome("no_driver"), "there is no OpenCL driver"));
  EXPECT_TRUE(holds(outcome("no_svm"), "lacks shared virtual memory"));
  EXPECT_TRUE(
      holds(outcome("bad_build"), "cannot build kernel: the build failed (error -11). Its log:\nmock: no such"));
  EXPECT_TRUE(holds(outcome("few_registers"), "128 threads, but opencl:0 runs kernel with at most 64"));
  EXPECT_TRUE(holds(outcome("greedy"), "512 bytes of shared memory and 65536 more"));
  EXPECT_TRUE(holds(outcome("crash"), "running kernels: the device is out of resources"));
}

TEST_F(OpenClBuilds, UseOnlyWhatTheDriverOffers) {
  write("a.cpp", R"(#include <tegel/tegel.hpp>
using namespace tegel;
TEGEL_FN void floats(Thread, Span<float> x, Span<Index> n) {
  const f16 h = x(0);
  const bf16 b = n(0);
  x(1) = fma(h, h, h) * 0.5 + h / n(0) + fma(b, b, b) + reduce_add(Vec<f16, 4>(h) * 0.1) + (Vec<float, 2>(b) * 0.1).y;
  if (h > 0.1) print(x(1), h, convert<float, Rounding::up>(n(0)));
}
TEGEL_FN void doubles(Thread, Span<float> x) { x(0) = static_cast<double>(x(1)) * 0.1; }
TEGEL_FN void counting(Thread, Span<Index> n) { atomic_add(n(0), 1); }
TEGEL_FN void fencing(Thread) { atomic_fence(); }
void attempt(auto f) try {
  f();
  puts("ran");
} catch (const DeviceError& error) {
  puts(error.what());
}
int main() {
  Queue q("opencl");
  attempt([&] { q.launch<floats>(Grid::over(1), Span<float>(), Span<Index>()); });
  attempt([&] { q.launch<doubles>(Grid::over(1), Span<float>()); });
  attempt([&] { q.launch<counting>(Grid::over(1), Span<Index>()); });
  attempt([&] { q.launch<fencing>(Grid::over(1)); });
})");
  ASSERT_EQ(output({"a.cpp", "--device", "opencl", "--build-only", "-o", "a"}, mock_with("")), "");
  const auto outcome = [&](const std::string& flaw) { return call({"./a"}, mock_with(flaw)).output; };
  EXPECT_EQ(outcome(""), "ran\nran\nran\nran\n");
  EXPECT_TRUE(outcome("basic").starts_with("ran\ndoubles cannot run on opencl:0: it uses doubles"));
  EXPECT_TRUE(holds(outcome("basic"), "counting cannot run on opencl:0: it uses 64-bit atomics"));
  EXPECT_TRUE(holds(outcome("block_scope"), "counting cannot run on opencl:0: it uses atomics across blocks"));
  EXPECT_TRUE(holds(outcome("block_scope"), "fencing cannot run on opencl:0: it uses fences"));
  EXPECT_TRUE(holds(outcome("no_variables"), "floats cannot run on opencl:0: it uses text or tables"));
}

TEST_F(OpenClBuilds, ShowTheRealDriversLog) {
  const std::string text =
      build(
          "extern \"C\" TEGEL_LAMBDA int elsewhere(int);\n"
          "#ifndef __HIP_DEVICE_COMPILE__\nTEGEL_LAMBDA int elsewhere(int x) { return x; }\n#endif",
          "print(elsewhere(t.local.x));")
          .output;
  EXPECT_TRUE(holds(text, "cannot build kernel"));
  EXPECT_TRUE(holds(text.substr(std::min(text.find("Its log:"), text.size())), "elsewhere"));
}

TEST_F(OpenClBuilds, RefuseWhatOpenClCannotRun) {
  EXPECT_TRUE(refused(build("int on_host() { return 1; }", "cells(0) = on_host();"), "a.cpp:4:"));
  EXPECT_TRUE(refused(
      build("TEGEL_FN int ways(int n) { return n < 2 ? 1 : ways(n - 1) + ways(n - 2); }", "print(ways(t.local.x));"),
      "calls ways(int), which is recursive"));
  EXPECT_TRUE(refused(build("TEGEL_FN int one() { return 1; }\nTEGEL_FN int two() { return 2; }",
                            "print((t.local.x > 5 ? one : two)());"),
                      "calls through a pointer"));
}

TEST_F(OpenClBuilds, WorkFromAnInstalledCopyThatHasMoved) {
  const auto succeed = [&](const Words& command) {
    const Finished finished = call(command, {"TEGEL_DEVICE=opencl"});
    EXPECT_EQ(finished.status, 0) << finished.output;
    return finished.output;
  };
  succeed({CMAKE_PROGRAM, "--install", TEGEL_BUILD, "--prefix", "first"});
  fs::rename("first", "moved here");
  write("my app/CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.22)\nproject(app CXX)\nfind_package(tegel REQUIRED)\n"
        "tegel_add_opencl_executable(app a.cpp)\n");
  write("my app/a.cpp", program("#ifdef __HIP_DEVICE_COMPILE__\n#include \"far.hpp\"\n#else\n#define FAR 0\n#endif",
                                "if (t.local.x == 9) print(FAR);"));
  succeed(
      {CMAKE_PROGRAM, "-S", "my app", "-B", "my build", "-DCMAKE_PREFIX_PATH=" + fs::absolute("moved here").string()});
  for (const std::string value : {"1", "2"}) {
    write("my app/far.hpp", "#define FAR " + value + '\n');
    succeed({CMAKE_PROGRAM, "--build", "my build"});
    EXPECT_TRUE(succeed({"my build/app"}).starts_with(value + "\nopencl:"));
  }
  EXPECT_TRUE(succeed({"moved here/bin/tegel", "run", "my app/a.cpp"}).starts_with("2\nopencl:"));
  EXPECT_TRUE(holds(succeed({"moved here/share/tegel/scripts/setup-opencl"}), "OpenCL is set up"));
}

TEST_F(OpenClBuilds, CheckBounds) {
  write("a.cpp", program("", "cells(t.local.x + 1) = 1; t.barrier();"));
  const std::string text = output({"a.cpp", "--device", "opencl", "--bounds-checks"});
  EXPECT_TRUE(holds(text, "a.cpp:4"));
  EXPECT_TRUE(holds(text, "(127,0,0)"));
}

}  // namespace
}  // namespace tegel::cli
