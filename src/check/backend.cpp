#include <cstring>

#include "run.hpp"

// The checker as a device. A launch runs to its end before it returns, so the queue is always idle.
namespace tegel::check {
namespace {

/// Returns the message of the first thread that threw, if any did.
std::string run_checked(const Launch& launch) {
  const std::lock_guard lock(big_lock());
  if (Run::current != nullptr) throw Error("a kernel cannot launch another");
  Ledger& ledger = Ledger::current();
  const auto run = std::make_unique<Run>(launch, ledger);
  using Outcome = Scheduler::Outcome;
  Outcome outcome{};
  {
    struct Active {
      ~Active() { Run::current = nullptr; }
    } const active;
    Run::current = run.get();
    const SignalGuard guard(ledger);
    outcome = run->scheduler.run();
  }
  ++ledger.report.launches;
  ledger.report.accesses += run->accesses;
  ledger.report.shadow_bytes = std::max(ledger.report.shadow_bytes, run->memory.shadow_bytes());
  if (outcome == Outcome::out_of_memory) run->memory.drop_histories();
  run->reporter.finish();
  if (outcome == Outcome::out_of_memory) {
    run->reporter.out_of_memory(run->memory.shadow_bytes());
  } else {
    run->profiler.finish(run->reporter, ledger);
  }
  ledger.save();
  ledger.release_held();
  if (outcome == Outcome::ended) return run->scheduler.fault();
  ledger.give_up();
  if (outcome == Outcome::out_of_memory) return "the checker ran out of memory in the launch of " + launch.kernel;
  return "the launch of " + launch.kernel + " ended in a " + (outcome == Outcome::crash ? "crash" : "deadlock");
}

/// Whether host code may copy to or from these bytes. If not, that is a finding.
bool may_copy(const char* deed, const void* memory, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const Allocation* const buffer = allocation_at(address);
  if (buffer == nullptr) return true;
  if (buffer->written != nullptr && Extent{buffer->data, buffer->data + buffer->bytes}.holds(address, bytes))
    return true;
  if (buffer->written == nullptr) {
    report_in_host("use-after-free",
                   detail::text(deed, " uses ", buffer_text(*buffer), ", but it was freed", at_text(buffer->freed)));
  } else {
    report_in_host("out-of-bounds",
                   detail::text(deed, " uses ", bytes, " bytes at byte ", static_cast<Index>(address - buffer->data),
                                " of ", buffer_text(*buffer), ", which has ", buffer->bytes));
  }
  return false;
}

Device checker_device(Device cpu) {
  const std::lock_guard lock(big_lock());
  cpu.name = "the checker";
  cpu.compute_units = static_cast<int>(Ledger::current().options.resident);
  return cpu;
}

class Checker final : public hooks::CpuBackend {
 public:
  explicit Checker(std::shared_ptr<Backend> cpu) : CpuBackend(checker_device(cpu->device)), cpu_(std::move(cpu)) {}

  void* allocate(std::size_t bytes) override {
    const std::lock_guard lock(big_lock());
    return allocate_buffer(bytes);
  }

  void release(void* memory) noexcept override {
    const std::lock_guard lock(big_lock());
    free_buffer(memory);
  }

  void upload(void* target, const void* source, std::size_t bytes) override {
    const std::lock_guard lock(big_lock());
    if (!may_copy("upload", target, bytes)) return;
    const auto address = reinterpret_cast<std::uintptr_t>(target);
    if (const Allocation* buffer = allocation_at(address)) mark_written(*buffer, address, bytes);
    std::memmove(target, source, bytes);
  }

  void download(void* target, const void* source, std::size_t bytes) override {
    const std::lock_guard lock(big_lock());
    if (may_copy("download", source, bytes)) std::memcpy(target, source, bytes);
  }

  std::string foreign_place(const void* address) const override { return cpu_->foreign_place(address); }

  void wait() override {
    std::fflush(stdout);
    if (!fault_.empty()) throw KernelError(std::exchange(fault_, ""));
  }

  std::unique_ptr<hooks::Mark> mark() override { return cpu_->mark(); }
  void follow(const hooks::Mark& /*mark*/) override {}
  void begin_capture() override { capture_ = std::make_unique<Launches>(*this); }
  std::unique_ptr<hooks::Recording> end_capture() override { return std::move(capture_); }
  void run(const hooks::CpuGrid& /*grid*/) override { throw Error("a checked queue runs only checked kernels"); }

  void launch(const Launch& launch) {
    if (capture_ != nullptr) return capture_->list.push_back(launch);
    const std::string fault = run_checked(launch);
    if (fault_.empty()) fault_ = fault;
  }

 private:
  struct Launches final : hooks::Recording {
    explicit Launches(Checker& owner) : checker(owner) {}
    void replay() const override {
      for (const Launch& launch : list) checker.launch(launch);
    }
    Checker& checker;
    std::vector<Launch> list;
  };

  std::shared_ptr<Backend> cpu_;
  std::string fault_;
  std::unique_ptr<Launches> capture_;
};

}  // namespace
}  // namespace tegel::check

namespace tegel::hooks::checker {

std::shared_ptr<Backend> open() { return std::make_shared<check::Checker>(open_cpu()); }

void launch(Backend& backend, const std::string& kernel, const Launch& launch, const void* work,
            const Parameter* parameters, int count) {
  std::shared_ptr<const void> owner(work, launch.delete_work);
  std::vector<check::Parameter> kept(parameters, parameters + count);
  static_cast<check::Checker&>(backend).launch({launch, kernel, std::move(owner), std::move(kept)});
}

}  // namespace tegel::hooks::checker
