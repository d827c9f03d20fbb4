#pragma once

#include <vector>

#include "tegel/plan/operand.hpp"
#include "tegel/plan/signature.hpp"
#include "tegel/runtime/grid.hpp"

// A plan is what an op will launch, as a value. Making one needs neither a kernel nor a device.
namespace TEGEL_NAMESPACE::detail {

/// What a plan may count on.
struct Machine {
  int compute_units = 1;
  Index shared_bytes = 0;
  int cluster_blocks = 1;
  /// Whether it runs the kernels for `Target::cpu`. If not, it runs those for `Target::gpu`.
  bool is_cpu = false;
  bool has_mma_async = false;
  /// Whether the library's kernels are compiled when they are named, so that a plan may name some that its call does
  /// not list.
  bool compiles_on_demand = false;
};

/// What a plan gives for a `TmaSource` or a `TmaTarget`.
struct TmaOperand {
  AnyOperand tensor;
  hooks::Im2col windows{};
  /// If not 0, each load brings only so many of the tile's rows.
  int rows = 0;
};

/// One launch.
struct Step {
  KernelId kernel;
  Grid grid;
  /// One after another, for each parameter but static shared memory: a value's bytes, a `Coord` of the extents of
  /// shared memory, a `TmaOperand`, or for a `Tiled` an `AnyOperand`.
  std::vector<unsigned char> arguments;
  /// The data members of a kernel that is compiled on demand.
  std::vector<unsigned char> state{};

  /// Adds an argument whose size is known only at run time.
  void append(const void* value, std::size_t bytes);
};

class Plan {
 public:
  /// With no `backend`, any address will do. With no `scratch`, the plan tells how much it needs but cannot run.
  explicit Plan(const Machine& on, const hooks::Backend* backend = nullptr, void* scratch = nullptr)
      : machine(on), backend_(backend), scratch_(scratch) {}

  /// Refuses memory that the device cannot reach.
  void check_input(const char* op, const char* name, const AnyOperand& operand) const;
  /// The same, and refuses an output that is misaligned or repeats elements.
  void check_output(const char* op, const char* name, const AnyOperand& operand) const;

  /// Memory that lasts until the plan's last step has run, aligned to 256 bytes.
  void* scratch(Index count, Index element_bytes);

  template <class... Arguments>
  Step& launch(const KernelId& kernel, const Grid& grid, const Arguments&... arguments) {
    static_assert((std::is_trivially_copyable_v<Arguments> && ...), "a step's arguments must be trivially copyable");
    Step& step = steps.emplace_back(Step{kernel, grid, {}});
    step.arguments.reserve((0 + ... + sizeof arguments));
    (step.append(&arguments, sizeof arguments), ...);
    return step;
  }

  Machine machine;
  std::vector<Step> steps;
  Index scratch_bytes = 0;

 private:
  const hooks::Backend* backend_;
  void* scratch_;
};

/// Refuses an output that shares memory with an input.
TEGEL_PLAN void demand_apart(const char* op, const AnyOperand& output, const char* name, const AnyOperand& input);

/// The same, unless the two have each coordinate in the same place.
TEGEL_PLAN void demand_apart_or_in_place(const char* op, const AnyOperand& output, const AnyOperand& input);

/// "StagedRows<bf16, bf16, bf16, 0>".
TEGEL_PLAN std::string to_string(const KernelId& kernel);
TEGEL_PLAN std::string to_string(const Plan& plan);

/// Writes a step's arguments as the kernel's parameters, and returns the bytes of shared memory that they take.
TEGEL_PLAN Index bind_step(const Device& device, const Step& step, const KernelSignature& signature, void* parameters);

}  // namespace TEGEL_NAMESPACE::detail
