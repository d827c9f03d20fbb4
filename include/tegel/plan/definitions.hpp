#pragma once

#include <cstdlib>
#include <cstring>

#include "tegel/plan/run.hpp"
#include "tegel/runtime/launch/tiled.hpp"

// The functions of plan.hpp and run.hpp that are compiled once.
namespace TEGEL_NAMESPACE::detail {

TEGEL_PLAN void Plan::check_input(const char* op, const char* name, const AnyOperand& operand) const {
  if (backend_ == nullptr || operand.size() == 0) return;
  about([&] { demand_reachable(*backend_, operand.data, operand.owner); }, op, ": ", name);
}

TEGEL_PLAN void Plan::check_output(const char* op, const char* name, const AnyOperand& operand) const {
  check_input(op, name, operand);
  about([&] { demand_distinct_elements(operand); }, op, ": ", name);
  if (operand.size() > 0 && operand.address() % operand.element_alignment != 0) {
    refuse(op, ": the address of ", name, " is aligned to ", alignment_of(operand.address()),
           " bytes, but its type needs ", operand.element_alignment);
  }
  if (backend_ != nullptr) note_output(*backend_, operand.data, operand, operand.element_bytes);
}

TEGEL_PLAN void Step::append(const void* value, std::size_t bytes) {
  const auto* const first = static_cast<const unsigned char*>(value);
  arguments.insert(arguments.end(), first, first + bytes);
}

TEGEL_PLAN void* Plan::scratch(Index count, Index element_bytes) {
  const std::uintptr_t base = scratch_ != nullptr ? reinterpret_cast<std::uintptr_t>(scratch_) : max_alignment;
  const Index start = round_up(scratch_bytes, max_alignment);
  scratch_bytes = start + capped_product(count, element_bytes);
  return reinterpret_cast<void*>(base + start);  // NOLINT(performance-no-int-to-ptr)
}

TEGEL_PLAN void demand_apart(const char* op, const AnyOperand& output, const char* name, const AnyOperand& input) {
  refuse_overlap(op, output.footprint(), input.footprint(), [&] { return text("the output overlaps ", name); });
}

TEGEL_PLAN void demand_apart_or_in_place(const char* op, const AnyOperand& output, const AnyOperand& input) {
  if (output.shape() == input.shape() && is_in_place(output.footprint(), input.footprint())) return;
  demand_apart(op, output, "the input", input);
}

TEGEL_PLAN std::string to_string(const KernelId& kernel) {
  std::string name = kernel.of->name;
  for (int i = 0; i < kernel.of->types; ++i) name += text(i == 0 ? "<" : ", ", kernel.types[i]);
  for (int i = 0; i < kernel.of->constants; ++i)
    name += text(i + kernel.of->types == 0 ? "<" : ", ", kernel.constants[i]);
  if (kernel.of->types + kernel.of->constants == 0) return name;
  return name + (kernel.last_argument != nullptr ? text(", ", kernel.last_argument, ">") : ">");
}

TEGEL_PLAN std::string to_string(const Plan& plan) {
  std::string lines = text(plan.steps.size(), plan.steps.size() == 1 ? " launch, " : " launches, ", plan.scratch_bytes,
                           " bytes of scratch memory");
  for (const Step& step : plan.steps) {
    lines += text("\n  ", step.kernel, " on ", Counts(step.grid.blocks), " blocks");
    if (step.grid.threads.given) lines += text(" of ", step.grid.threads, " threads");
    const Counts& cluster = step.grid.cluster;
    if (cluster.x * cluster.y * cluster.z > 1) lines += text(" in clusters of ", cluster);
  }
  return lines;
}

/// Reads a step's arguments in turn.
class StepReader {
 public:
  explicit StepReader(const Step& step) : step_(step) {}

  void read(void* to, std::size_t bytes) {
    demand(read_ + bytes <= step_.arguments.size());
    std::memcpy(to, step_.arguments.data() + read_, bytes);
    read_ += bytes;
  }

  /// Makes a request for shared memory, which is alike for all element types. Returns its elements.
  template <Index... Dyn>
  Index read_shared(void* to) {
    Coord<sizeof...(Dyn)> extents;
    read(&extents, sizeof extents);
    const SharedTensor<char, RowMajor<Dyn...>> request(row_major_for(extents));
    std::memcpy(to, &request, sizeof request);
    return request.size();
  }

  void read_tensor_map(const Device& device, const KernelParameter& parameter, unsigned char* to) {
    TmaOperand given{{AnyLayout(), nullptr, Dtype::other}};
    read(&given, sizeof given);
    const AnyOperand& tensor = given.tensor;
    demand(tensor.rank() == parameter.rank && tensor.element_bytes == parameter.element_bytes);
    const bool writes = parameter.kind == KernelParameter::Kind::tma_target;
    if (writes && tensor.size() == 0) return;
    const hooks::BoxMap box{nullptr,
                            parameter.rank,
                            parameter.element_bytes,
                            {},
                            {},
                            {parameter.box[0], given.rows > 0 ? given.rows : parameter.box[1]},
                            parameter.box[2],
                            parameter.box[3] != 0,
                            given.windows};
    const arch::TensorDescriptor descriptor = describe_tensor(device, tensor.data, tensor, box, writes);
    std::memcpy(to, &descriptor, sizeof descriptor);
    std::memcpy(to + sizeof descriptor, tensor.shape().begin(), parameter.rank * sizeof(Index));
  }

  /// What is carried is alike for all element types and sizes.
  template <int Rank>
  void read_tiled(const Device& device, const KernelParameter& parameter, const Ring& ring, void* to) {
    AnyOperand tensor(AnyLayout(), nullptr, Dtype::other);
    read(&tensor, sizeof tensor);
    demand(tensor.rank() == Rank && tensor.element_bytes == parameter.element_bytes);
    TileSource<Tensor<const char, typename AnyStrides<Rank>::type>> bound{};
    static_cast<Ring&>(bound) = ring;
    bound.source = tensor.last_axes<Rank>().template as<decltype(bound.source)>();
    bound.has_runs = parameter.box[0] > 0 && tma_objection(tensor.data, tensor, tensor.element_bytes, false).empty();
    bound.by_tma = bound.has_runs && has_tma(device);
    const hooks::BoxMap box{
        nullptr, Rank, parameter.element_bytes, {}, {}, {parameter.box[0], parameter.box[1]}, parameter.box[2],
        false,   {}};
    if (bound.by_tma) bound.descriptor = describe_tensor(device, tensor.data, tensor, box, false);
    std::memcpy(to, &bound, sizeof bound);
  }

  void finish() const { demand(read_ == step_.arguments.size()); }

 private:
  void demand(bool fits) const {
    if (!fits) refuse<Error>("the plan's arguments for ", step_.kernel, " do not fit its parameters");
  }

  const Step& step_;
  std::size_t read_ = 0;
};

/// The most stages of each `Tiled` that leave room for the kernel's collectives and its `min_blocks`.
inline int stages_for(const Device& device, const KernelSignature& signature) {
  const Index room = (device.limits.shared_bytes + 1024) / max(signature.min_blocks, 1) - 10 * Index{1024};
  for (int stages = loads_ahead(device) ? signature.stages : 1;; --stages) {
    Index bytes = 0;
    for (int i = 0; i < signature.count; ++i) {
      const KernelParameter& parameter = signature.parameters[i];
      bytes += parameter.shared_bytes * clamp(parameter.most_stages, 1, stages) + parameter.start_alignment;
    }
    if (stages == 1 || bytes <= room) return stages;
  }
}

TEGEL_PLAN Index bind_step(const Device& device, const Step& step, const KernelSignature& signature, void* parameters) {
  using Kind = KernelParameter::Kind;
  std::memset(parameters, 0, signature.parameter_bytes);
  StepReader reader(step);
  Index offset = 0;
  Index shared_bytes = 0;
  for (int i = 0; i < signature.count; ++i) {
    const KernelParameter& parameter = signature.parameters[i];
    offset = (offset + parameter.alignment - 1) & -Index{parameter.alignment};
    unsigned char* const place = static_cast<unsigned char*>(parameters) + offset;
    offset += parameter.bytes;
    shared_bytes = (shared_bytes + parameter.start_alignment - 1) & -Index{parameter.start_alignment};
    if (parameter.kind == Kind::value) {
      reader.read(place, parameter.bytes);
    } else if (parameter.kind == Kind::static_shared) {
      shared_bytes += parameter.shared_bytes;
    } else if (parameter.kind == Kind::tiled) {
      const Ring ring =
          ring_of(step.grid, min(stages_for(device, signature), parameter.most_stages), parameter.shared_bytes);
      unroll<4>([&]<Index More>(Const<More>) {
        if (parameter.rank == 2 + More) reader.read_tiled<2 + More>(device, parameter, ring, place);
      });
      shared_bytes += ring.ring_bytes;
    } else if (parameter.kind == Kind::dynamic_shared) {
      const Index count = parameter.rank == 1 ? reader.read_shared<dyn>(place) : reader.read_shared<dyn, dyn>(place);
      shared_bytes += round_up(count * parameter.element_bytes, shared_alignment);
    } else {
      reader.read_tensor_map(device, parameter, place);
    }
  }
  reader.finish();
  return shared_bytes;
}

TEGEL_PLAN ReadyPlan::ReadyPlan(Queue& q, const char* op, const Machine& machine, Planner planner, const void* context)
    : plan(machine, &q.backend(Trusted{})) {
  planner(plan, context);
  if (plan.scratch_bytes > 0) {
    scratch_ = q.scratch<unsigned char>(Trusted{}, plan.scratch_bytes);
    plan = Plan(machine, nullptr, scratch_.data());
    planner(plan, context);
  }
  static const bool logs = [] {
    const char* const setting = std::getenv("TEGEL_LOG");  // NOLINT(concurrency-mt-unsafe)
    return setting != nullptr && *setting != '\0' && std::strcmp(setting, "0") != 0;
  }();
  if (logs) std::fputs(text("tegel: ", op, " on ", q.device().id, ": ", to_string(plan), "\n").c_str(), stderr);
}

}  // namespace TEGEL_NAMESPACE::detail
