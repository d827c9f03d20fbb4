#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <fstream>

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

/// The yardstick of all cases here.
std::function<double()> parsing_cute() {
  // NOLINTBEGIN(readability-redundant-string-init): either may be empty
  const std::string cute = TEGEL_BENCH_CUTE;
  const std::string cuda = TEGEL_BENCH_CUDA_INCLUDE;
  // NOLINTEND(readability-redundant-string-init)
  if (!std::filesystem::exists(cute + "/cute/tensor.hpp") || cuda.empty())
    throw Unavailable("needs CuTe's and CUDA's headers");
  return [=] {
    return time_program({"g++", "-std=c++20", "-fsyntax-only", "-w", "-I" + cute, "-I" + cuda, "-I" + cuda + "/cccl",
                         "-x", "c++", cute + "/cute/tensor.hpp"});
  };
}

Result compile_pool() {
  const std::string root = TEGEL_BENCH_ROOT;
  const std::string program = TEGEL_BENCH_BUILD "/pool";
  Result result = alternate(
      5,
      [&] {
        return time_program({"g++", "-std=c++20", "-O2", "-I" + root + "/include", root + "/examples/pool.cpp",
                             TEGEL_BENCH_LINK_FILES, "-o", program});
      },
      parsing_cute());
  time_program({"env", "TEGEL_DEVICE=cpu", program});  // it checks its own result
  return result;
}

/// From an edit of the example to the end of `tegel COMMAND` on it. The round that warms up fills an empty cache.
Result edit_to(const char* command) {
  const std::filesystem::path folder = TEGEL_BENCH_BUILD "/edited", source = folder / "pool.cpp";
  if (!std::filesystem::exists(TEGEL_BENCH_PROGRAM)) throw Unavailable("needs the tegel program");
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  std::filesystem::copy_file(TEGEL_BENCH_ROOT "/examples/pool.cpp", source);
  int edits = 0;
  return alternate(
      5,
      [&] {
        std::ofstream(source, std::ios::app) << "int edit_" << ++edits << "() { return 0; }\n";
        return time_program({"env", "TEGEL_DEVICE=cpu", "TEGEL_CACHE_DIR=" + (folder / "cache").string(),
                             TEGEL_BENCH_PROGRAM, command, source});
      },
      parsing_cute());
}

constexpr const char* cute_peer = "g++ -fsyntax-only of cute/tensor.hpp";

const Add add{{"compile_pool", "g++ -O2 build of examples/pool.cpp", cute_peer, "cpu", 1.0, 0, compile_pool},
              {"edit_to_run", "tegel run examples/pool.cpp, after an edit", cute_peer, "cpu", 2.4, 0,
               [] { return edit_to("run"); }},
              {"edit_to_check", "tegel check examples/pool.cpp, after an edit", cute_peer, "cpu", 1.8, 0,
               [] { return edit_to("check"); }}};

}  // namespace
}  // namespace tegel::bench
