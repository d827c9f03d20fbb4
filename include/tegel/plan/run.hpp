#pragma once

#include "tegel/plan/axes.hpp"
#include "tegel/plan/hopper_kit.hpp"
#include "tegel/plan/plan.hpp"
#include "tegel/runtime/hopper.hpp"
#include "tegel/runtime/launch/tiled.hpp"

#if defined(TEGEL_NVRTC_PATH) && defined(TEGEL_LAUNCHES_CUDA) && !defined(TEGEL_INLINE_PLANS)
#define TEGEL_ON_DEMAND
#include "tegel/plan/on_demand.hpp"
#endif

// Runs a plan with kernels that the calling file compiles, ahead of time. With TEGEL_NVRTC_PATH, which `tegel run`
// defines as the path of that library, it leaves those for CUDA to be compiled on demand.
namespace TEGEL_NAMESPACE::detail {

#ifdef TEGEL_ON_DEMAND
inline std::string nvrtc_path() { return TEGEL_NVRTC_PATH; }
#endif

/// A plan and its scratch memory.
class ReadyPlan {
 public:
  /// Calls planner(plan), and again once the scratch memory that it asked for has an address.
  template <class F>
  ReadyPlan(Queue& q, const char* op, const Machine& machine, const F& planner)
      : ReadyPlan(
            q, op, machine, [](Plan& made, const void* f) { (*static_cast<const F*>(f))(made); }, &planner) {}

  Plan plan;

 private:
  using Planner = void (*)(Plan&, const void*);
  ReadyPlan(Queue& q, const char* op, const Machine& machine, Planner planner, const void* context);

  Buffer<unsigned char> scratch_;
};

/// The kernels that a plan may name for the types of one call. Lists may nest.
template <class... Members>
struct Kernels {};

template <bool Wanted, class... Members>
using KernelsIf = std::conditional_t<Wanted, Kernels<Members...>, Kernels<>>;

/// Whether this file can have kernels that use `mma_async`. It differs between files, so it has internal linkage.
constexpr bool builds_mma_async = arch::builds_for_hopper || arch::cpu_runs_real_threads;

/// What the kernels of this file can use of a queue's device.
template <bool AsksForMmaAsync = false>
TEGEL_LAUNCHES Machine machine_of(const Queue& q) {
  const Device& device = q.device();
  Machine machine{device.compute_units, device.limits.shared_bytes, q.max_cluster_blocks(), runs_cpu_kernels(device)};
  if constexpr (AsksForMmaAsync) machine.has_mma_async = !machine.is_cpu && has_mma_async(q);
  return machine;
}

template <class Kernel, Target Where, class State>
TEGEL_LAUNCHES void launch_compiled(Queue& q, const Step& step, [[maybe_unused]] const State& state) {
  using Call = CallOf<Kernel>;
  using Parameters = decltype(Call::params);
  alignas(Parameters) unsigned char bytes[sizeof(Parameters)];
  bind_step(q.device(), step, signature_of<Kernel>, bytes);
  const auto& parameters = *reinterpret_cast<const Parameters*>(+bytes);
  const auto run = [&](const Kernel& kernel) {
    Launcher<Call, Kernel::options.max_threads, Kernel::options.min_blocks, Where, true>(
        const_cast<hooks::Backend&>(q.backend(Trusted{})), step.grid, Call{kernel, parameters}, Kernel::options.stages)
        .run();
  };
  if constexpr (std::is_empty_v<Kernel>) {
    run(Kernel{});
  } else {
    run(Kernel{state});
  }
}

template <class Kernel, class State>
constexpr bool is_left_for_later() {
#ifdef TEGEL_ON_DEMAND
  constexpr KernelId id = Kernel::id;
  return id.of->header != nullptr && id.types[0] != Dtype::other && id.types[1] != Dtype::other &&
         id.types[2] != Dtype::other && (std::is_empty_v<Kernel> || std::is_same_v<State, NoState>);
#else
  return false;
#endif
}

/// Launches the step if it names this kernel.
template <class Kernel, class State>
TEGEL_LAUNCHES bool launch_if_named(const Kernel* /*kernel*/, [[maybe_unused]] Queue& q, const Step& step,
                                    [[maybe_unused]] const State& state) {
  constexpr KernelId id = Kernel::id;
  if (step.kernel != id) return false;
  constexpr Target wanted = Kernel::options.target;
  constexpr bool on_cpu = builds_cpu_kernels && wanted != (arch::cpu_runs_real_threads ? Target::cpu : Target::gpu);
  constexpr bool on_gpu = reaches_gpus && wanted != Target::cpu && !is_left_for_later<Kernel, State>();
#ifdef TEGEL_ON_DEMAND
  if (is_left_for_later<Kernel, State>() && q.device().kind == DeviceKind::cuda) {
    launch_on_demand(q, step, nvrtc_path);
    return true;
  }
#endif
  if constexpr (on_cpu || on_gpu) {
    launch_compiled<Kernel, on_cpu ? (on_gpu ? Target::any : Target::cpu) : Target::gpu>(q, step, state);
  }
  return on_cpu || on_gpu;
}

template <class... Members, class State>
TEGEL_LAUNCHES bool launch_if_named(const Kernels<Members...>* /*list*/, [[maybe_unused]] Queue& q,
                                    [[maybe_unused]] const Step& step, [[maybe_unused]] const State& state) {
  return (tegel::detail::launch_if_named(static_cast<const Members*>(nullptr), q, step, state) || ...);
}

/// Calls planner(plan), and launches the steps. A kernel that is no empty class is made of `state`.
template <class List, class Planner, class State = NoState>
TEGEL_LAUNCHES void run_plan(Queue& q, const char* op, Machine machine, const Planner& planner,
                             const State& state = {}) {
#ifdef TEGEL_ON_DEMAND
  machine.compiles_on_demand = std::is_same_v<State, NoState> && q.device().kind == DeviceKind::cuda;
#endif
  const ReadyPlan ready(q, op, machine, planner);
  for (const Step& step : ready.plan.steps) {
    if (tegel::detail::launch_if_named(static_cast<const List*>(nullptr), q, step, state)) continue;
#ifdef TEGEL_ON_DEMAND
    if (machine.compiles_on_demand && step.kernel.of->header != nullptr) {
      launch_on_demand(q, step, nvrtc_path);
      continue;
    }
#endif
    refuse<DeviceError>(op, ": ", step.kernel, " cannot run on ", q.device().id, ": compile the file that launches it ",
                        how_to_compile(q.device().kind));
  }
}

}  // namespace TEGEL_NAMESPACE::detail

// What an op's call and plan use beside the names of `tegel`. docs/writing-ops.md describes them.
namespace TEGEL_NAMESPACE::ops::kit {

using tegel::detail::AnyOperand, tegel::detail::output_operand, tegel::detail::refuse;
using tegel::detail::axes_in_memory_order, tegel::detail::axis_position, tegel::detail::power_of_two_for;
using tegel::detail::builds_mma_async, tegel::detail::machine_of, tegel::detail::run_plan;
using tegel::detail::capped_product, tegel::detail::bytes_of, tegel::detail::computed_dtype, tegel::detail::is_floating;
using tegel::detail::demand_apart, tegel::detail::demand_apart_or_in_place;
using tegel::detail::Kernels, tegel::detail::KernelsIf, tegel::detail::Machine, tegel::detail::Plan,
    tegel::detail::TmaOperand;

/// Whether a `TmaTarget` can take the tensor.
inline bool tma_can_store(const AnyOperand& tensor) {
  return tegel::detail::tma_objection(tensor.data, tensor, tensor.element_bytes, true).empty();
}

/// The operand for the second map of an `EdgeLoad`, whose tiles have so many `rows`; 0 if it goes by columns.
inline TmaOperand edge_of(const AnyOperand& tensor, int rows) {
  return {tensor, {}, rows > 0 ? static_cast<int>(tensor.extent(-2) % rows) : 0};
}

/// Whether `im2col` can take these windows over images of this shape.
inline bool tma_can_walk(const AnyLayout& images, const Im2col& windows) {
  return tegel::detail::im2col_objection(images, windows).empty();
}

/// `tegel::persistent_grid`, with no queue.
inline Grid persistent_grid(const Machine& machine, Index tiles, int cluster = 1) {
  return tegel::detail::persistent_grid_on(machine.compute_units / cluster, tiles, cluster);
}

}  // namespace TEGEL_NAMESPACE::ops::kit

#ifdef TEGEL_INLINE_PLANS
#include "tegel/plan/definitions.hpp"
#endif
