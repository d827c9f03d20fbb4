#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "tegel/base/error.hpp"

// What a benchmark is. A file adds its own with `const Add add{Case{...}, ...};`.
namespace tegel::bench {

/// One shape of a family.
struct ShapeRatio {
  std::string shape;
  double ratio;
};

struct Result {
  double ours_ms = 0;
  double peer_ms = 0;
  /// Of our timed output, against a float64 reference.
  double error = 0;
  /// For a family, whose times are geometric means. The worst comes first.
  std::vector<ShapeRatio> shapes{};
};

struct Case {
  std::string name;
  std::string work;
  std::string peer;
  /// "cuda" or "cpu".
  std::string device;
  /// The ratio to reach, the peer's time over ours; 0 for a case that is only reported.
  double target = 0;
  /// The greatest error that passes.
  double tolerance = 0;
  std::function<Result()> run;
};

/// Thrown by a case whose peer is not on this machine.
struct Unavailable : Error {
  using Error::Error;
};

inline std::vector<Case>& cases() {
  static std::vector<Case> all;
  return all;
}

struct Add {
  Add(std::initializer_list<Case> more) { cases().insert(cases().end(), more); }
};

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// Warms both sides up, then times them in turn and takes medians. Each function returns its milliseconds.
inline Result alternate(int rounds, const std::function<double()>& ours, const std::function<double()>& peer) {
  peer();
  ours();
  std::vector<double> our_times;
  std::vector<double> peer_times;
  for (int round = 0; round < rounds; ++round) {
    peer_times.push_back(peer());
    our_times.push_back(ours());
  }
  return {median(our_times), median(peer_times)};
}

/// Runs a program, without a shell, and returns its milliseconds. Throws unless it succeeds.
double time_program(std::vector<std::string> arguments);

/// Throws Unavailable unless `python3` has PyTorch and this package.
inline void demand_python(const std::string& package) try {
  time_program({"python3", "-c", "import sys, importlib.util as u; sys.exit(not all(map(u.find_spec, sys.argv[1:])))",
                "torch", package});
} catch (const Error&) {
  throw Unavailable("it needs a python3 with PyTorch and " + package);
}

}  // namespace tegel::bench
