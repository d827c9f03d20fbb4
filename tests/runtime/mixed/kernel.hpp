#pragma once

#include "support/data.hpp"

namespace tegel::test {

TEGEL_FN void increment(Thread t, Span<float> values) { ++values(t.global.x); }

/// Launches `increment`, and then ops::leaky_relu, from a file that nvcc compiles.
void run_by_nvcc(Queue& q, Span<float> values);

}  // namespace tegel::test
