#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>

#include "case.hpp"
#include "paths.hpp"

namespace tegel::bench {

double time_program(std::vector<std::string> arguments) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::transform(arguments.begin(), arguments.end(), pointers.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  int status = posix_spawnp(&child, pointers[0], &quiet, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&quiet);
  if (status != 0) throw Unavailable("cannot start " + arguments[0]);
  if (waitpid(child, &status, 0) != child || status != 0) throw Error(arguments[0] + " failed");
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

namespace {

Result compile_pool() {
  const std::string root = TEGEL_BENCH_ROOT;
  // NOLINTBEGIN(readability-redundant-string-init): either may be empty
  const std::string cute = TEGEL_BENCH_CUTE;
  const std::string cuda = TEGEL_BENCH_CUDA_INCLUDE;
  // NOLINTEND(readability-redundant-string-init)
  const std::string program = TEGEL_BENCH_BUILD "/pool";
  if (!std::filesystem::exists(cute + "/cute/tensor.hpp") || cuda.empty())
    throw Unavailable("needs CuTe's and CUDA's headers");
  const Result result = alternate(
      5,
      [&] {
        return time_program({"g++", "-std=c++20", "-O2", "-I" + root + "/include", root + "/examples/pool.cpp",
                             TEGEL_BENCH_LINK_FILES, "-o", program});
      },
      [&] {
        return time_program({"g++", "-std=c++20", "-fsyntax-only", "-w", "-I" + cute, "-I" + cuda,
                             "-I" + cuda + "/cccl", "-x", "c++", cute + "/cute/tensor.hpp"});
      });
  time_program({"env", "TEGEL_DEVICE=cpu", program});  // it checks its own result
  return result;
}

const Add add{{"compile_pool", "g++ -O2 build of examples/pool.cpp", "g++ -fsyntax-only of cute/tensor.hpp", "cpu", 1.0,
               0, compile_pool}};

}  // namespace
}  // namespace tegel::bench
