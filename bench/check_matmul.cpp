#include <filesystem>
#include <fstream>

#include "case.hpp"
#include "paths.hpp"

namespace tegel::bench {
namespace {

Result check_matmul() {
  const std::string programs = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "check_matmul_";
  if (!std::filesystem::exists(programs + "peer")) throw Unavailable("needs OpenCL's headers and library");
  double error = 0;
  // Each program times its own launch, and fails on a wrong product or a finding.
  const auto time = [&](std::vector<std::string> command) {
    const std::string file = TEGEL_BENCH_BUILD "/check_matmul.txt";
    command.push_back(file);
    time_program(command);
    double milliseconds = 0;
    std::ifstream(file) >> milliseconds >> error;
    return milliseconds;
  };
  Result result = alternate(
      3,
      [&] {
        return time({"env", "TEGEL_DEVICE=cpu", programs + "ours"});
      },
      [&] {
        return time({"oclgrind", "--data-races", "--num-threads", "1", programs + "peer"});
      });
  result.error = error;
  return result;
}

const Add add{{"check_matmul", "thread-level tiled matmul, 128^3, under the checker on one core",
               "Oclgrind --data-races --num-threads 1", "cpu", 30, 1e-4, check_matmul}};

}  // namespace
}  // namespace tegel::bench
