#include <fstream>

#include "case.hpp"
#include "paths.hpp"

namespace tegel::bench {
namespace {

/// The milliseconds and the error that first_call.py finds for one kind of work, in a new process.
Result in_new_process(const char* work) {
  const std::string report = TEGEL_BENCH_BUILD "/first_call.txt";
  time_program({"python3", TEGEL_BENCH_ROOT "/bench/first_call.py", report, work});
  Result found;
  if (!(std::ifstream(report) >> found.ours_ms >> found.error)) {
    throw Unavailable("it needs a python3 with PyTorch for CUDA, Triton and Tegel");
  }
  return found;
}

Case first_call(const char* name, const char* description, double target, const char* work) {
  return {name, description, "Triton's first call of a plain matmul", "cuda", target, 0.01, [=] {
            // The first run of all also brings the compilers' files into memory.
            static const double triton = (in_new_process("triton"), in_new_process("triton").ours_ms);
            Result result = in_new_process(work);
            result.peer_ms = triton;
            return result;
          }};
}

const Add first_calls{
    first_call("first_call_matmul", "tegel.ops.matmul, bf16 4096^3", 0.35, "matmul"),
    first_call("first_call_attention", "tegel.ops.attention, bf16, head 128", 0.30, "attention"),
    first_call("first_call_softmax", "tegel.ops.softmax, bf16", 0.55, "softmax"),
    first_call("edit_to_gpu", "tegel.load and first call of a tiled product, after an edit", 0.30, "edit")};

}  // namespace
}  // namespace tegel::bench
