// The tile examples again, with Triton as their peer.
#include <fstream>
#include <map>

#include "case.hpp"
#include "paths.hpp"

namespace tegel::bench {
namespace {

std::map<std::string, double> time_triton() {
  demand_python("triton");
  const std::string report = TEGEL_BENCH_BUILD "/triton.txt";
  time_program({"python3", TEGEL_BENCH_ROOT "/bench/triton_peer.py", report});
  std::map<std::string, double> times;
  std::ifstream lines(report);
  for (std::string name; lines >> name;) lines >> times[name];
  return times;
}

Case beside_triton(const std::string& name, const char* work) {
  return {name + "_triton", work, "Triton", "cuda", 0, 0x1p-7, [=] {
            static const std::map<std::string, double> times = time_triton();
            Result result = std::ranges::find(cases(), name, &Case::name)->run();
            result.peer_ms = times.at(name);
            return result;
          }};
}

const Add add{beside_triton("tile_matmul", "examples/tiles/matmul"),
              beside_triton("tile_attention", "examples/tiles/attention"),
              beside_triton("tile_softmax", "examples/tiles/softmax"),
              beside_triton("tile_layer_norm", "examples/tiles/layer_norm")};

}  // namespace
}  // namespace tegel::bench
