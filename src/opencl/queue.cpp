#include <cstddef>
#include <cstdio>
#include <utility>

#include "context.hpp"
#include "tegel/arch/message.hpp"
#include "tegel/arch/opencl/protocol.hpp"

namespace tegel::opencl {
namespace {

using hooks::opencl::Journal;
using hooks::opencl::Launch;

/// The text of a message in a journal.
std::string text_of(const std::uint64_t* message) {
  const std::uint64_t* const values = message + 2;
  const auto* const format = reinterpret_cast<const char*>(values + message[1]);
  return detail::arch::message_text(format, values, reinterpret_cast<std::uintptr_t>(format));
}

class Marker final : public hooks::Mark {
 public:
  Marker(const Context& owner, Handle queue) : context(owner) {
    check(cl().EnqueueMarkerWithWaitList(queue, 0, nullptr, &event), "recording an event");
    cl().Flush(queue);
  }
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker() override { cl().ReleaseEvent(event); }

  void wait() const override { check(cl().WaitForEvents(1, &event), "waiting for an event"); }
  double milliseconds_since(const Mark& earlier) const override {
    return static_cast<double>(nanoseconds() - static_cast<const Marker&>(earlier).nanoseconds()) / 1e6;
  }

  const Context& context;
  Handle event = nullptr;

 private:
  Index nanoseconds() const {
    Index time = 0;
    check(cl().GetEventProfilingInfo(event, command_end, sizeof time, &time, nullptr), "timing events");
    return time;
  }
};

class DriverQueue;

class CommandList final : public hooks::Recording {
 public:
  explicit CommandList(DriverQueue& queue) : queue_(queue) {}
  void replay() const override;

  std::vector<Command> commands;

 private:
  DriverQueue& queue_;
};

class DriverQueue final : public hooks::opencl::CommandQueue {
 public:
  explicit DriverQueue(Context& context) : CommandQueue(context.offer.device), context_(context) {
    const Flags properties[] = {queue_properties, queue_profiling, 0};
    Status status = 0;
    queue_.reset(cl().CreateCommandQueueWithProperties(context.handle, context.offer.handle, properties, &status));
    check(status, "opening a queue");
    journal_.reset(cl().CreateBuffer(context.handle, read_write, sizeof(Journal), nullptr, &status));
    check(status, "opening a queue");
    clear_journal();
  }
  ~DriverQueue() override { report_last_fault(); }

  void* allocate(std::size_t bytes) override { return context_.allocate(bytes); }
  void release(void* memory) noexcept override { context_.release(memory, queue_.get()); }
  void upload(void* target, const void* source, std::size_t bytes) override {
    copy(target, source, bytes, "uploading");
  }
  void download(void* target, const void* source, std::size_t bytes) override {
    copy(target, source, bytes, "downloading");
  }

  std::string foreign_place(const void* address) const override {
    return context_.owns(address) ? "" : "in the CPU's memory, or another device's";
  }

  void wait() override {
    check(cl().Finish(queue_.get()), "running kernels");
    if (!std::exchange(has_launched_, false)) return;
    Journal::Counts counts{};
    read_journal(offsetof(Journal, counts), sizeof counts, &counts);
    if (counts.faults == 0 && counts.used_words == 0 && counts.lost_messages == 0) return;
    std::vector<std::uint64_t> words(Journal::fault_words + counts.used_words);
    read_journal(offsetof(Journal, fault), words.size() * sizeof words[0], words.data());
    clear_journal();
    for (std::size_t at = Journal::fault_words; at < words.size(); at += words[at])
      std::fputs(text_of(&words[at]).c_str(), stdout);
    std::fflush(stdout);
    if (counts.lost_messages > 0) {
      std::fprintf(stderr, "tegel: %u messages were lost, as kernels may print %zu bytes between two waits\n",
                   counts.lost_messages, sizeof(Journal::output));
    }
    if (counts.faults == 0) return;
    std::string message = text_of(words.data());
    message.pop_back();  // the newline
    throw KernelError(message);
  }

  std::unique_ptr<hooks::Mark> mark() override { return std::make_unique<Marker>(context_, queue_.get()); }

  void follow(const hooks::Mark& mark) override {
    const auto& marker = static_cast<const Marker&>(mark);
    if (&marker.context != &context_) return marker.wait();
    check(cl().EnqueueBarrierWithWaitList(queue_.get(), 1, &marker.event, nullptr), "waiting for an event");
  }

  void begin_capture() override { capture_ = std::make_unique<CommandList>(*this); }
  std::unique_ptr<hooks::Recording> end_capture() override { return std::move(capture_); }

  void run(const Launch& launch) override {
    Command command = context_.prepare(launch);
    if (capture_) return capture_->commands.push_back(std::move(command));
    enqueue(command);
  }

  void enqueue(const Command& command) {
    has_launched_ = true;
    context_.enqueue(command, queue_.get(), journal_.get());
  }

  // OpenCL does not say how many blocks share a compute unit.
  Occupancy occupancy(const Launch& launch) override {
    return {1, device.compute_units, launch.shared_bytes + context_.admit(launch).own_shared_bytes};
  }

 private:
  void copy(void* target, const void* source, std::size_t bytes, const char* doing) {
    check(cl().EnqueueSVMMemcpy(queue_.get(), 1, target, source, bytes, 0, nullptr, nullptr), doing);
  }

  void read_journal(Size offset, Size bytes, void* target) {
    check(cl().EnqueueReadBuffer(queue_.get(), journal_.get(), 1, offset, bytes, target, 0, nullptr, nullptr),
          "reading kernels' messages");
  }

  void clear_journal() {
    static constexpr Journal::Counts zeros{};
    check(cl().EnqueueWriteBuffer(queue_.get(), journal_.get(), 0, 0, sizeof zeros, &zeros, 0, nullptr, nullptr),
          "clearing kernels' messages");
  }

  Context& context_;
  Owned queue_{nullptr, cl().ReleaseCommandQueue};
  Owned journal_{nullptr, cl().ReleaseMemObject};
  bool has_launched_ = false;
  std::unique_ptr<CommandList> capture_;
};

void CommandList::replay() const {
  for (const Command& command : commands) queue_.enqueue(command);
}

}  // namespace
}  // namespace tegel::opencl

std::shared_ptr<tegel::hooks::Backend> tegel::hooks::opencl::open(int ordinal) {
  using namespace tegel::opencl;
  return std::make_shared<DriverQueue>(Context::of(static_cast<const Offer&>(find_device(ordinal))));
}
