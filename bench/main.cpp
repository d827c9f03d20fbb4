// tegel_bench [--json FILE] [CASE...] runs the cases named, or all, and prints a table.
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "case.hpp"
#include "tegel/runtime/queue.hpp"

namespace tegel::bench {
namespace {

struct Options {
  std::string json;
  std::vector<Case> chosen;
};

const Case& case_named(const std::string& name) {
  std::string known;
  for (const Case& candidate : cases()) {
    if (candidate.name == name) return candidate;
    known += " " + candidate.name;
  }
  throw Error("this build has no case \"" + name + "\"; it has" + known);
}

Options parse(const std::vector<std::string>& arguments) {
  Options options;
  for (auto argument = arguments.begin(); argument != arguments.end(); ++argument) {
    if (*argument == "--json") {
      if (++argument == arguments.end()) throw Error("--json needs a file");
      options.json = *argument;
      continue;
    }
    std::istringstream names(*argument);
    for (std::string name; std::getline(names, name, ',');) {
      if (!name.empty()) options.chosen.push_back(case_named(name));
    }
  }
  if (options.chosen.empty()) options.chosen = cases();
  return options;
}

std::string describe(const Device& device) {
  if (device.kind == DeviceKind::cuda) return device.name;
  return device.name + ", " + std::to_string(device.compute_units) + " threads";
}

/// Adds the case's row, unless it cannot run here. Returns false if its result is wrong.
bool run(const Case& bench, nlohmann::ordered_json& rows) {
  std::string device;
  Result result;
  try {
    try {
      device = describe(Queue(bench.device).device());
    } catch (const DeviceError& error) {
      throw Unavailable(error.what());
    }
    result = bench.run();
  } catch (const Unavailable& reason) {
    std::printf("%-26s skipped: %s\n", bench.name.c_str(), reason.what());
    return true;
  }
  const double ratio = result.peer_ms / result.ours_ms;
  const bool right = result.error <= bench.tolerance;
  std::printf("%-26s %10.4f %10.4f %7.3f %7.2f %9.1e  %s%s%s\n", bench.name.c_str(), result.ours_ms, result.peer_ms,
              ratio, bench.target, result.error, bench.peer.c_str(), ratio < bench.target ? "  MISSED" : "",
              right ? "" : "  WRONG");
  nlohmann::json shapes = nlohmann::json::array();
  for (const ShapeRatio& one : result.shapes) shapes.push_back({one.shape, one.ratio});
  if (!shapes.empty()) std::printf("  worst, at %.2f: %s\n", result.shapes[0].ratio, result.shapes[0].shape.c_str());
  std::fflush(stdout);
  rows.push_back({{"case", bench.name},
                  {"ours_ms", result.ours_ms},
                  {"peer_ms", result.peer_ms},
                  {"error", result.error},
                  {"target", bench.target},
                  {"work", bench.work},
                  {"peer", bench.peer},
                  {"device", device},
                  {"shapes", shapes}});
  return right;
}

int run_all(const Options& options) {
  nlohmann::ordered_json report{{"device", describe(Queue().device())}, {"rows", nlohmann::json::array()}};
  std::printf("%s\n%-26s %10s %10s %7s %7s %9s  %s\n", report["device"].get<std::string>().c_str(), "case", "ours ms",
              "peer ms", "ratio", "target", "error", "peer");
  bool right = true;
  for (const Case& bench : options.chosen) right &= run(bench, report["rows"]);
  if (!options.json.empty() && !(std::ofstream(options.json) << report.dump(1) << std::endl)) {
    throw Error("cannot write " + options.json);
  }
  return right ? 0 : 1;
}

}  // namespace
}  // namespace tegel::bench

int main(int argc, char** argv) {
  try {
    return tegel::bench::run_all(tegel::bench::parse({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tegel_bench: %s\n", error.what());
    return 2;
  }
}
