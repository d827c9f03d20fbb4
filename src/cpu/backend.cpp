#include "tegel/runtime/backend.hpp"

#include <sys/mman.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "describe.hpp"
#include "grid_runner.hpp"

// The CPU back end. A launch runs to its end before it returns, so the queue is always idle.
namespace tegel::cpu {
namespace {

class ClockMark final : public hooks::Mark {
 public:
  void wait() const override {}
  double milliseconds_since(const Mark& earlier) const override {
    return std::chrono::duration<double, std::milli>(time_ - static_cast<const ClockMark&>(earlier).time_).count();
  }

 private:
  std::chrono::steady_clock::time_point time_ = std::chrono::steady_clock::now();
};

class LaunchList final : public hooks::Recording {
 public:
  explicit LaunchList(hooks::CpuBackend& backend) : backend_(backend) {}

  void add(hooks::CpuGrid grid) {
    grid.work = work_.emplace_back(grid.copy(grid.work), grid.destroy).get();
    grids_.push_back(grid);
  }

  void replay() const override {
    for (const hooks::CpuGrid& grid : grids_) backend_.run(grid);
  }

 private:
  hooks::CpuBackend& backend_;
  std::vector<std::unique_ptr<const void, void (*)(const void*)>> work_;
  std::vector<hooks::CpuGrid> grids_;
};

class Workers final : public hooks::CpuBackend {
 public:
  Workers() : CpuBackend(describe()) {}
  ~Workers() override { report_last_fault(); }

  void* allocate(std::size_t bytes) override {
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const bool large = bytes >= 2 * huge_page;
    void* memory = nullptr;
    if (posix_memalign(&memory, large ? huge_page : 256, bytes) != 0) return nullptr;
    if (large) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }

  void release(void* memory) noexcept override { std::free(memory); }
  void upload(void* target, const void* source, std::size_t bytes) override { std::memmove(target, source, bytes); }
  void download(void* target, const void* source, std::size_t bytes) override { std::memcpy(target, source, bytes); }

  std::string foreign_place(const void* address) const override {
    const int gpu = hooks::cuda_hooks != nullptr ? hooks::cuda_hooks->owner(address) : -1;
    return gpu < 0 ? "" : detail::text("on cuda:", gpu);
  }

  void wait() override {
    std::fflush(stdout);
    if (fault_.raised.exchange(false)) throw KernelError(fault_.message);
  }

  std::unique_ptr<hooks::Mark> mark() override { return std::make_unique<ClockMark>(); }
  void follow(const hooks::Mark& /*mark*/) override {}
  void begin_capture() override { capture_ = std::make_unique<LaunchList>(*this); }
  std::unique_ptr<hooks::Recording> end_capture() override { return std::move(capture_); }

  void run(const hooks::CpuGrid& grid) override {
    if (capture_) return capture_->add(grid);
    run_grid(grid, device.compute_units, fault_);
  }

 private:
  FirstFault fault_;
  std::unique_ptr<LaunchList> capture_;
};

}  // namespace
}  // namespace tegel::cpu

std::shared_ptr<tegel::hooks::Backend> tegel::hooks::open_cpu() { return std::make_shared<cpu::Workers>(); }
