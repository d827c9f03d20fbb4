#pragma once

#include "tegel/plan/on_demand.hpp"
#include "tegel/plan/run.hpp"

// Runs plans with kernels that are compiled when they are first named.
namespace tegel::python {

/// `checked` stands for the checker, which runs a GPU's portable kernels on the CPU.
detail::Machine machine_for(const Queue& q, bool checked);

void launch_step(Queue& q, const detail::Step& step, bool checked);

template <class Planner>
void run(Queue& q, const char* op, bool checked, const Planner& planner) {
  const detail::ReadyPlan ready(q, op, machine_for(q, checked), planner);
  for (const detail::Step& step : ready.plan.steps) launch_step(q, step, checked);
}

}  // namespace tegel::python
