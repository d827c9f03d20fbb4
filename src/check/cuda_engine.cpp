#include <algorithm>
#include <bit>
#include <cstring>

#include "checked_launch.hpp"
#include "cuda/cpu_engine.hpp"
#include "cuda/engine.hpp"
#include "event.hpp"

// Plain CUDA under the checker.
namespace tegel::check {
namespace {

using detail::text;
using plain::BlockState;
using plain::Lane;

constexpr std::size_t most_shared_variables = 48;

std::uintptr_t as_address(const volatile void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

Thread& running_thread() { return *Run::current->scheduler.running(); }

BlockState& state_of(Block& block) {
  static constexpr char key = 0;
  return *static_cast<BlockState*>(Memory::block_storage(block, &key, sizeof(BlockState)));
}

/// A row-major array as a parameter.
Parameter array_parameter(const char* name, const plain::ElementType& element, std::vector<Index> shape) {
  hooks::checker::Parameter described;
  described.element_bytes = static_cast<Index>(element.bytes);
  described.element_alignment = static_cast<Index>(element.alignment);
  described.clear_padding = element.clear_padding;
  Parameter parameter(described);
  parameter.name = name;
  parameter.is_array = true;
  parameter.max_offset = 1;
  for (const Index extent : shape) parameter.max_offset *= extent;
  --parameter.max_offset;
  parameter.shape = std::move(shape);
  return parameter;
}

/// A pointer into a buffer stands for the rest of that buffer.
Parameter parameter_for(const plain::Argument& argument) {
  std::uintptr_t address = 0;
  if (argument.pointee.bytes != 0) std::memcpy(&address, const_cast<const void*>(argument.object), sizeof address);
  const Allocation* const buffer = allocation_at(address);
  if (buffer == nullptr || address - buffer->data >= buffer->bytes) {
    Parameter other({const_cast<const void*>(argument.object), argument.bytes});
    other.name = argument.name;
    return other;
  }
  const auto count = static_cast<Index>((buffer->data + buffer->bytes - address) / argument.pointee.bytes);
  Parameter array = array_parameter(argument.name, argument.pointee, {count});
  array.data = address;
  array.is_const = argument.is_const;
  return array;
}

class CheckedKernel final : public CudaLaunch {
 public:
  CheckedKernel(const plain::Kernel& kernel, const plain::Configuration& configuration)
      : kernel_(kernel), configuration_(configuration) {}

  Launch described() const {
    const dim3 blocks = configuration_.blocks, threads = configuration_.threads;
    Launch launch{{false,
                   {blocks.x, blocks.y, blocks.z},
                   {static_cast<int>(threads.x), static_cast<int>(threads.y), static_cast<int>(threads.z)},
                   {},
                   {1, 1, 1},
                   run_thread,
                   nullptr},
                  kernel_.name,
                  {std::shared_ptr<void>(), this},
                  {Parameter({})},
                  kernel_.count + 1 + most_shared_variables,
                  hooks::checker::Wanted::any,
                  this};
    for (int n = 0; n < kernel_.count; ++n) launch.parameters.push_back(parameter_for(kernel_.arguments[n]));
    return launch;
  }

  std::size_t shared_bytes() const { return configuration_.shared_bytes; }

  void resume(const Thread& t) const override {
    const Index* const block = t.block->index;
    plain::api::gridDim = configuration_.blocks;
    plain::api::blockDim = configuration_.threads;
    plain::api::blockIdx = {static_cast<unsigned>(block[0]), static_cast<unsigned>(block[1]),
                            static_cast<unsigned>(block[2])};
    plain::resume(state_of(*t.block).lanes[t.number]);
  }

  void end(Thread& t) const override { plain::end_lane(state_of(*t.block).lanes[t.number]); }
  void note_spin(Thread& /*t*/) const override { plain::give_up_converging(*plain::running_lane->warp); }

  bool is_built_in(std::uintptr_t chunk) const override {
    using namespace plain::api;
    return std::ranges::any_of(
        std::array{as_address(&threadIdx), as_address(&blockIdx), as_address(&blockDim), as_address(&gridDim)},
        [&](std::uintptr_t variable) {
          return variable + sizeof(uint3) - 1 - chunk < chunk_bytes + sizeof(uint3) - 1;
        });
  }

 private:
  static void run_thread(const void* work, const int* /*local*/, const Index* /*block*/, unsigned char* /*arenas*/) {
    const plain::Kernel& kernel = static_cast<const CheckedKernel*>(work)->kernel_;
    plain::start_lane(state_of(*running_thread().block), running_thread().number);
    kernel.run_thread(kernel.body);
  }

  const plain::Kernel& kernel_;
  const plain::Configuration& configuration_;
};

class CheckedOrder final : public plain::Order {
 public:
  void launch(const plain::Kernel& kernel, const plain::Configuration& configuration) override {
    const BigLock lock;
    const CheckedKernel checked(kernel, configuration);
    if (const std::string fault = run_checked(checked.described(), timeline_); !fault.empty()) throw Error(fault);
  }

  void release(void* memory) override {
    const BigLock lock;
    timeline_.add_release(*allocation_at(as_address(memory)));
    free_buffer(memory);
  }

  void transfer(const char* call, void* target, const void* source, int value, std::size_t bytes) override {
    const BigLock lock;
    if (!may_copy(call, target, bytes) || !may_copy(call, source, bytes)) return;
    source != nullptr ? std::memmove(target, source, bytes) : std::memset(target, value, bytes);
    const auto on_device = [](const void* memory) {
      return allocation_at(as_address(memory)) != nullptr || variable_at(as_address(memory)) != nullptr
                 ? as_address(memory)
                 : 0;
    };
    // A copy of unwritten memory keeps its poison, and so stays unwritten.
    const Allocation* const buffer = allocation_at(as_address(target));
    if (buffer != nullptr && on_device(source) == 0) mark_written(*buffer, as_address(target), bytes);
    timeline_.add_transfer(call, on_device(target), on_device(source), bytes);
  }

  plain::Mark mark() override {
    const BigLock lock;
    return std::make_shared<Knowledge>(timeline_.mark());
  }

  void follow(const plain::Mark& mark) override {
    const BigLock lock;
    if (mark != nullptr) timeline_.follow(*static_cast<const Knowledge*>(mark.get()));
  }

 private:
  Timeline timeline_;
};

std::vector<int> threads_of(const Lane& lane, unsigned lanes) {
  std::vector<int> numbers;
  for (; lanes != 0; lanes &= lanes - 1) numbers.push_back(lane.number / 32 * 32 + std::countr_zero(lanes));
  return numbers;
}

class CheckedEngine final : public plain::Engine {
 public:
  std::unique_ptr<plain::Order> open_stream() override { return std::make_unique<CheckedOrder>(); }

  int resident_blocks() override {
    const BigLock lock;
    return static_cast<int>(Ledger::current().options.resident);
  }

  void* allocate(std::size_t bytes, cudaMemoryType type) override {
    const BigLock lock;
    return allocate_buffer(bytes, type == cudaMemoryTypeDevice ? Home::cuda : Home::both);
  }

  void wait_for(const plain::Mark& mark) override {
    const BigLock lock;
    if (mark != nullptr) Timeline::wait_for(*static_cast<const Knowledge*>(mark.get()));
  }

  void note_variable(const char* name, const void* address, std::size_t bytes, std::size_t element_bytes,
                     bool is_managed) override {
    const BigLock lock;
    add_variable({as_address(address), bytes, element_bytes, name, is_managed});
  }

  void note_reachable(const void* address, std::size_t bytes) override {
    const BigLock lock;
    add_view(as_address(address), as_address(address) + bytes);
  }

  void report(const char* kind, const std::string& message, const char* fix) override {
    report_in_host(kind, message, {fix});
  }

  void report_stranger(const char* call, const void* address) override {
    const BigLock lock;
    if (!may_copy(call, address, 1)) return;
    report_in_host(
        "host-access",
        text(call, " is given ", address != nullptr ? "host memory" : "a null pointer", " in place of the device's"),
        {"check the order of its arguments, and the direction of a copy"});
  }

  void note_refusal(const std::string& message) override {
    const BigLock lock;
    if (message.empty()) return refusals_.clear();
    [[maybe_unused]] static const int registered = std::atexit([] {
      for (Finding& finding : static_cast<CheckedEngine*>(plain::chosen_engine)->refusals_)
        report_alone(std::move(finding));
    });
    if (refusals_.size() == 64) return;
    const Frame* const frame = &line_of(launching_site(true), 0);
    refusals_.push_back({"refused-launch",
                         true,
                         message,
                         {"in host code", "the kernel does not run, and no cudaGetLastError asks why"},
                         "",
                         "",
                         {},
                         {{frame->file, frame->line, ""}},
                         1,
                         0});
  }

  void enter(std::uintptr_t pc) override {
    Thread& t = *std::exchange(watched, nullptr)->thread;
    t.site = t.strand->calls.site(pc);
    // A wait takes about as long as this many accesses.
    Run::current->scheduler.step(t, t.site, 8);
  }

  void leave() override { watched = running_thread().strand; }

  void* shared(const plain::SharedVariable& variable, const char* name) override {
    Run& run = *Run::current;
    std::vector<Parameter>& parameters = run.launch.parameters;
    // All `extern` arrays start at one address.
    const bool is_dynamic = variable.rank > 0 && variable.shape[0] == 0;
    const void* const key = is_dynamic ? static_cast<const void*>(this) : &variable;
    auto found = std::ranges::find(parameters, key, &Parameter::object);
    if (found == parameters.end()) {
      if (parameters.size() == run.launch.most_parameters)
        detail::refuse<LimitError>("the checker takes at most ", most_shared_variables,
                                   " __shared__ variables in a kernel");
      std::vector<Index> shape(variable.shape, variable.shape + variable.rank);
      plain::ElementType element = variable.element;
      if (is_dynamic) {
        const std::size_t bytes = static_cast<const CheckedKernel*>(run.launch.cuda)->shared_bytes();
        if (bytes % element.bytes != 0) element = {1, nullptr, 1};
        shape = {static_cast<Index>(bytes / element.bytes)};
        element.clear_padding = nullptr;  // it may hold any types
      }
      found = parameters.insert(found, array_parameter(name, element, std::move(shape)));
      found->object = key;
      found->is_shared = true;
      run.memory.prepare_last_parameter();
    }
    return reinterpret_cast<void*>(
        run.memory.data_of(static_cast<int>(found - parameters.begin()), *running_thread().block));
  }

  void barrier() override { Run::current->scheduler.block_barrier(running_thread(), running_thread().site, true); }
  void sleep() override {
    Run::current->scheduler.sleep(running_thread(), running_thread().site, Thread::State::in_mask);
  }
  void wake(const Lane& lane) override { Run::current->scheduler.wake(thread_of(lane)); }

  void fail(const std::string& deed) override {
    Thread& t = running_thread();
    Run::current->reporter.failed(t, t.site, deed);
    Scheduler::stop(t);
  }

  bool is_muted() override { return Run::current->is_repeat(); }
  bool leaves_out_barrier() override { return Run::current->scheduler.skips(running_thread().site); }

  void order(const plain::Warp& warp, unsigned lanes) override {
    Thread& first = thread_of(warp.lanes[std::countr_zero(lanes)]);
    Run::current->settle(running_thread());
    const bool is_whole = lanes == warp.live;
    const std::vector<int> numbers = threads_of(warp.lanes[std::countr_zero(lanes)], lanes);
    Knowledge pooled, fenced;
    for (const int number : numbers) {
      const Thread& t = first.block->threads[number];
      pooled.learn(is_whole ? t.knows : release(t));
      fenced.learn(t.fenced);
    }
    for (const int number : numbers) {
      first.block->threads[number].knows = pooled;
      first.block->threads[number].fenced = fenced;
    }
    if (is_whole) first.warp->synced = ++first.block->now;
  }

  void report_divergence(const Lane& lane, unsigned missing) override {
    Thread& t = thread_of(lane);
    const std::vector<int> numbers = threads_of(lane, missing);
    Run::current->reporter.disagreement(t, t.site,
                                        missing == 0
                                            ? text("thread ", t.number, " makes this call, but its mask leaves it out")
                                            : text("the mask of this call names ", numbers_text("thread", numbers),
                                                   ", which ", numbers.size() == 1 ? "does" : "do", " not make it"),
                                        "the lanes that a mask names, and no others, must call with that mask; take it "
                                        "from __ballot_sync before the branch");
  }

  std::uint64_t absent_value(int source, bool is_in_mask) override {
    Run& run = *Run::current;
    const Thread& t = running_thread();
    if (run.repeat.scrambled == t.site) return 0x4242424242424242;
    if (!run.doubtful_shuffles.contains(t.site))
      run.doubtful_shuffles[t.site] = run.reporter.absent_lane(t, source, is_in_mask);
    return 0;
  }

 private:
  static Thread& thread_of(const Lane& lane) { return running_thread().block->threads[lane.number]; }

  std::vector<Finding> refusals_;
};

}  // namespace
}  // namespace tegel::check

namespace tegel::plain {

bool use_checker() {
  const check::BigLock lock;
  check::Ledger::current();  // so that it reports at the exit, after all else
  return (chosen_engine = new check::CheckedEngine) != nullptr;
}

bool run_in_lockstep() { return (check::before_volatile = take_turns) != nullptr; }

void note_last_brace() {
  check::watched->thread->ran_to_end = true;
  running_lane->warp->ran_to_end |= running_lane->bit();
}

}  // namespace tegel::plain
