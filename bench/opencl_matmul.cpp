#include <filesystem>
#include <fstream>

#include "case.hpp"
#include "paths.hpp"

namespace tegel::bench {
namespace {

Result opencl_matmul() {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "opencl_matmul";
  if (!std::filesystem::exists(program)) throw Unavailable("needs scripts/setup-opencl");
  const std::string file = TEGEL_BENCH_BUILD "/opencl_matmul.txt";
  time_program({program, file});
  Result result;
  if (!(std::ifstream(file) >> result.ours_ms >> result.peer_ms >> result.error))
    throw Unavailable("needs an OpenCL driver for the CPU that takes SPIR-V");
  return result;
}

const Add add{{"opencl_matmul", "thread-level tiled matmul, 512^3, through OpenCL",
               "the same kernel in OpenCL C, both unrolled, same driver", "cpu", 0.75, 1e-4, opencl_matmul}};

}  // namespace
}  // namespace tegel::bench
