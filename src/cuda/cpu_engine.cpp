#include "cpu_engine.hpp"

#include <cstring>

#include "cpu/grid_runner.hpp"
#include "runtime.hpp"
#include "tegel/runtime/backend.hpp"

// Plain CUDA on the CPU's workers.
namespace tegel::plain {
namespace {

using cpu::BlockRunner;

/// A GPU lets small overruns pass, and programs that have one should not spoil the host's heap.
constexpr std::size_t slack = 4096;

thread_local unsigned char* dynamic_shared = nullptr;

struct Work {
  const Kernel& kernel;
  const Configuration& configuration;
};

void run_threads(const void* given, hooks::BlockState& state) {
  if (state.only_measures) return static_cast<void>(state.frame_end = hooks::stack_pointer());
  const Work& work = *static_cast<const Work*>(given);
  api::gridDim = work.configuration.blocks;
  api::blockDim = work.configuration.threads;
  api::blockIdx = {static_cast<unsigned>(state.index[0]), static_cast<unsigned>(state.index[1]),
                   static_cast<unsigned>(state.index[2])};
  dynamic_shared = state.shared;
  auto& block = cpu::of_this_worker<BlockState>();
  const auto threads = static_cast<int>(api::blockDim.x * api::blockDim.y * api::blockDim.z);
  for (int number = static_cast<int>(state.next); number < threads; ++number) {
    state.next = hooks::ThreadNumber{number + 1};
    struct Running {
      Lane& lane;
      ~Running() { end_lane(lane); }
    } const running{start_lane(block, number)};
    work.kernel.run_thread(work.kernel.body);
    if (state.next != hooks::ThreadNumber{number + 1}) return;
  }
}

/// Around a call in which other threads may run.
struct Pause {
  Lane& lane = *running_lane;
  ~Pause() { resume(lane); }
};

void count_poll(Lane& lane) {
  if (++lane.polls % 64 == 0) give_up_converging(*lane.warp);
  if (lane.polls % 4096 == 0) cpu::add_worker();
}

class CpuOrder final : public Order {
 public:
  explicit CpuOrder(hooks::Backend& cpu) : cpu_(cpu) {}

  void launch(const Kernel& kernel, const Configuration& configuration) override {
    const Work work{kernel, configuration};
    const dim3 blocks = configuration.blocks, threads = configuration.threads;
    const hooks::CpuGrid grid{{blocks.x, blocks.y, blocks.z},
                              static_cast<int>(threads.x * threads.y * threads.z),
                              true,
                              configuration.shared_bytes + slack,
                              run_threads,
                              &work,
                              nullptr,
                              nullptr};
    cpu::FirstFault fault;
    cpu::run_grid(grid, cpu_.device.compute_units, fault, true);
    std::fflush(stdout);
    if (!fault.raised) return;
    if (!has_fault()) std::fprintf(stderr, "tegel: the kernel %s has failed: %s\n", kernel.name, fault.message.c_str());
    raise_fault(cudaErrorLaunchFailure);
  }

  void release(void* memory) override { cpu_.release(static_cast<char*>(memory) - slack); }

  void transfer(const char* /*call*/, void* target, const void* source, int value, std::size_t bytes) override {
    source != nullptr ? std::memmove(target, source, bytes) : std::memset(target, value, bytes);
  }

 private:
  hooks::Backend& cpu_;
};

class CpuEngine final : public Engine {
 public:
  std::unique_ptr<Order> open_stream() override { return std::make_unique<CpuOrder>(*cpu_); }
  int resident_blocks() override { return cpu_->device.compute_units; }

  /// Zeroed, as a GPU's new memory mostly is.
  void* allocate(std::size_t bytes, cudaMemoryType /*type*/) override {
    void* const memory = cpu_->allocate(bytes + 2 * slack);
    return memory != nullptr ? static_cast<char*>(std::memset(memory, 0, bytes + 2 * slack)) + slack : nullptr;
  }

  void* shared(const SharedVariable& /*variable*/, const char* /*name*/) override { return dynamic_shared; }

  void barrier() override {
    const Pause pause;
    hooks::block_barrier();
  }

  void sleep() override {
    const Pause pause;
    BlockRunner::running().sleep();
  }

  void wake(const Lane& lane) override { BlockRunner::running().wake(lane.number); }

  void give_way() override {
    const Pause pause;
    count_poll(pause.lane);
    hooks::poll();
  }

  void fail(const std::string& deed) override { throw KernelError("a thread " + deed); }

 private:
  std::shared_ptr<hooks::Backend> cpu_ = hooks::open_cpu();
};

}  // namespace

void take_turns() {
  if (running_lane == nullptr) return;
  const Pause pause;
  count_poll(pause.lane);
  BlockRunner::running().give_way();
}

Engine& engine() {
  if (chosen_engine == nullptr) [[unlikely]] {
    static auto* const cpu = new CpuEngine;
    chosen_engine = cpu;
  }
  return *chosen_engine;
}

}  // namespace tegel::plain
