#include <cstring>

#include "checked_launch.hpp"
#include "host_memory.hpp"
#include "ledger.hpp"

// The checker as a device. A launch runs to its end before it returns, and its timeline keeps what a GPU would not have
// finished.
namespace tegel::check {
namespace {

using hooks::checker::Wanted;

Device checker_device(Device cpu) {
  const BigLock lock;
  cpu.name = "the checker";
  cpu.compute_units = static_cast<int>(Ledger::current().options.resident);
  return cpu;
}

struct CheckedMark final : hooks::Mark {
  CheckedMark(std::unique_ptr<Mark> clock, Knowledge before) : time(std::move(clock)), work(std::move(before)) {}

  void wait() const override {
    const BigLock lock;
    Timeline::wait_for(work);
  }
  double milliseconds_since(const Mark& earlier) const override {
    return time->milliseconds_since(*static_cast<const CheckedMark&>(earlier).time);
  }

  std::unique_ptr<Mark> time;
  Knowledge work;
};

class Checker final : public hooks::CpuBackend {
 public:
  Checker(std::shared_ptr<Backend> cpu, Wanted wanted)
      : CpuBackend(checker_device(cpu->device)), cpu_(std::move(cpu)), wanted_(wanted) {}
  ~Checker() override { finish(); }

  void* allocate(std::size_t bytes) override {
    const BigLock lock;
    return allocate_buffer(bytes, wanted_ == Wanted::cpu ? Home::cpu : Home::device);
  }

  void release(void* memory) noexcept override {
    const BigLock lock;
    timeline_.add_release(*allocation_at(reinterpret_cast<std::uintptr_t>(memory)));
    free_buffer(memory);
  }

  void upload(void* target, const void* source, std::size_t bytes) override {
    copy(target, source, bytes, true, false);
  }

  void download(void* target, const void* source, std::size_t bytes) override {
    copy(target, source, bytes, false, false);
  }

  bool pin(void* pages, std::size_t bytes) override {
    const BigLock lock;
    add_variable({reinterpret_cast<std::uintptr_t>(pages), bytes, 0, "a pinned buffer", true});
    return true;
  }

  void unpin(void* pages) noexcept override {
    const BigLock lock;
    remove_variable(reinterpret_cast<std::uintptr_t>(pages));
  }

  void start_copy(void* target, const void* source, std::size_t bytes, bool is_upload) override {
    copy(target, source, bytes, is_upload, true);
  }

  std::string foreign_place(const void* address) const override { return cpu_->foreign_place(address); }

  void wait() override {
    finish();
    std::fflush(stdout);
    if (!fault_.empty()) throw KernelError(std::exchange(fault_, ""));
  }

  std::unique_ptr<hooks::Mark> mark() override {
    const BigLock lock;
    return std::make_unique<CheckedMark>(cpu_->mark(), timeline_.mark());
  }

  void follow(const hooks::Mark& mark) override {
    const BigLock lock;
    timeline_.follow(static_cast<const CheckedMark&>(mark).work);
  }

  void begin_capture() override { capture_ = std::make_unique<Launches>(*this); }
  std::unique_ptr<hooks::Recording> end_capture() override { return std::move(capture_); }
  void run(const hooks::CpuGrid& /*grid*/) override { throw Error("a checked queue runs only checked kernels"); }

  void launch(Launch launch) {
    launch.device = wanted_;
    if (capture_ != nullptr) return capture_->list.push_back(launch);
    const std::string fault = run_checked(launch, timeline_);
    if (fault_.empty()) fault_ = fault;
    if (wanted_ == Wanted::cpu) finish();
  }

 private:
  /// Pinned memory is in use until the host waits. Other host memory is free at once.
  void copy(void* target, const void* source, std::size_t bytes, bool is_upload, bool is_pinned) {
    const BigLock lock;
    const char* const call = is_upload ? "upload" : "download";
    if (!may_copy(call, is_upload ? target : source, bytes)) return;
    const auto to = reinterpret_cast<std::uintptr_t>(target), from = reinterpret_cast<std::uintptr_t>(source);
    const Allocation* const buffer = allocation_at(is_upload ? to : from);
    if (is_upload && buffer != nullptr) mark_written(*buffer, to, bytes);
    std::memmove(target, source, bytes);
    timeline_.add_transfer(call, is_upload || is_pinned ? to : 0, !is_upload || is_pinned ? from : 0, bytes);
    if (wanted_ == Wanted::cpu || buffer == nullptr || (!is_upload && !is_pinned)) finish();
  }

  void finish() {
    const BigLock lock;
    Timeline::wait_for(timeline_.mark());
  }

  struct Launches final : hooks::Recording {
    explicit Launches(Checker& owner) : checker(owner) {}
    void replay() const override {
      for (const Launch& launch : list) checker.launch(launch);
    }
    Checker& checker;
    std::vector<Launch> list;
  };

  std::shared_ptr<Backend> cpu_;
  Wanted wanted_;
  Timeline timeline_;
  std::string fault_;
  std::unique_ptr<Launches> capture_;
};

}  // namespace
}  // namespace tegel::check

namespace tegel::hooks::checker {

std::shared_ptr<Backend> open(Wanted wanted) { return std::make_shared<check::Checker>(open_cpu(), wanted); }

void launch(Backend& backend, const std::string& kernel, const Launch& launch, const void* work,
            const Parameter* parameters, int count) {
  std::shared_ptr<const void> owner(work, launch.delete_work);
  std::vector<check::Parameter> kept(parameters, parameters + count);
  static_cast<check::Checker&>(backend).launch(
      {launch, kernel, std::move(owner), std::move(kept), static_cast<std::size_t>(count)});
}

}  // namespace tegel::hooks::checker
