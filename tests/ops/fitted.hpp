#pragma once

#include "support/data.hpp"

namespace tegel::test {

/// Runs a plan as if its kernels were compiled on demand, for a GPU of one multiprocessor. It must name only those
/// `Fitted`.
template <class... Fitted, class Planner>
void run_fitted(Queue& q, Planner planner) {
  ops::kit::Machine machine = ops::kit::machine_of(q);
  machine.compute_units = 1;
  machine.compiles_on_demand = true;
  ops::kit::run_plan<ops::kit::Kernels<Fitted...>>(q, "a test", machine, planner);
}

}  // namespace tegel::test
