#pragma once

#define TEGEL_HAS_CUDA_BACKEND

#include "tegel/runtime/cuda/addresses.hpp"
#include "tegel/runtime/cuda/gpu.hpp"

// The CUDA back end. It lives in headers, so that a bundle links nothing of Tegel's.
namespace TEGEL_NAMESPACE::detail::cuda {

/// Whether the program's default stream is the per-thread one, as under nvcc's `--default-stream per-thread`.
inline bool has_per_thread_default = false;
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
inline const bool notes_per_thread_default = has_per_thread_default = true;
#endif

class EventMark final : public hooks::Mark {
 public:
  explicit EventMark(CUstream stream) {
    check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "making an event");
    check(driver().cuEventRecord(event, stream), "recording an event");
  }
  ~EventMark() override { driver().cuEventDestroy(event); }
  void wait() const override { check(driver().cuEventSynchronize(event), "waiting for an event"); }
  double milliseconds_since(const Mark& earlier) const override {
    float elapsed = 0;
    check(driver().cuEventElapsedTime(&elapsed, static_cast<const EventMark&>(earlier).event, event), "timing events");
    return static_cast<double>(elapsed);
  }

  CUevent event = nullptr;
};

class StreamBackend final : public hooks::Backend {
 public:
  /// While it lasts, work may be put on the stream. CUDA itself orders a queue's own stream with the legacy default
  /// stream; with the per-thread one, this does.
  class Submission {
   public:
    explicit Submission(const StreamBackend& queue) : here_(queue.context, queue.ordinal) {
      if (queue.link_ == nullptr || queue.is_capturing(queue.stream) || queue.is_capturing(CU_STREAM_PER_THREAD))
        return;
      linked_ = &queue;
      order(CU_STREAM_PER_THREAD, queue.stream);
    }
    Submission(const Submission&) = delete;
    ~Submission() {
      if (linked_ != nullptr) order(linked_->stream, CU_STREAM_PER_THREAD);
    }

   private:
    void order(CUstream first, CUstream second) const {
      driver().cuEventRecord(linked_->link_, first);
      driver().cuStreamWaitEvent(second, linked_->link_, 0);
    }

    OnDevice here_;
    const StreamBackend* linked_ = nullptr;
  };

  /// On a stream of its own, which is ordered with the program's default stream.
  explicit StreamBackend(Gpu& gpu) : StreamBackend(gpu, gpu.context, new_stream(gpu), {}) {
    owned_ = true;
    if (!has_per_thread_default) return;
    const OnDevice here(context, ordinal);
    check(driver().cuEventCreate(&link_, CU_EVENT_DISABLE_TIMING), "opening a queue");
  }

  StreamBackend(Gpu& gpu, CUcontext in, CUstream on, const hooks::Allocator& allocator)
      : Backend(gpu.device), ordinal(gpu.ordinal), context(in), stream(on), gpu_(gpu), allocator_(allocator) {
    const OnDevice here(context, ordinal);
    fault_ = &gpu_.fault_of(stream);
  }

  ~StreamBackend() override {
    if (spare_ != nullptr) release(spare_);
    if (!owned_) return;
    report_last_fault();
    Gpu::forget(*fault_);
    if (link_ != nullptr) driver().cuEventDestroy(link_);
    driver().cuStreamDestroy(stream);
  }

  void* allocate(std::size_t bytes) override {
    const Submission submission(*this);
    if (allocator_.allocate != nullptr) return allocator_.allocate(allocator_.context, bytes, ordinal, stream);
    CUdeviceptr memory = 0;
    // What a Queue's capture allocates must exist before the graph runs, so it is allocated beside the capture.
    CUstream order = retired != nullptr ? CU_STREAM_PER_THREAD : stream;
    CUmemoryPool pool = gpu_.pool();
    CUresult status = pool != nullptr ? driver().cuMemAllocFromPoolAsync(&memory, bytes, pool, order)
                                      : driver().cuMemAlloc(&memory, bytes);
    if (status == CUDA_SUCCESS && order != stream) status = driver().cuStreamSynchronize(order);
    if (status == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check(status, "allocating memory");
    return host_pointer(memory);
  }

  /// Asking CUDA takes microseconds, so one block, of up to a thousandth of the device's memory, is lent again and
  /// again. Not in a capture, whose graph would keep its address; nor on a caller's stream that might be captured when
  /// the block is due to be freed.
  void* allocate_scratch(std::size_t bytes) override {
    const bool is_legacy = (stream == nullptr || stream == CU_STREAM_LEGACY) && allocator_.allocate == nullptr;
    if (!(owned_ || is_legacy) || static_cast<Index>(bytes) > device.memory_bytes / 1024 || spare_is_lent_ ||
        is_capturing(stream))
      return allocate(bytes);
    if (spare_ != nullptr && bytes > spare_bytes_) release(std::exchange(spare_, nullptr));
    if (spare_ == nullptr) spare_ = allocate(spare_bytes_ = ((bytes >> 20) + 1) << 20);
    spare_is_lent_ = spare_ != nullptr;
    return spare_;
  }

  void release(void* memory) noexcept override {
    if (memory == spare_ && std::exchange(spare_is_lent_, false)) return;
    if (allocator_.allocate != nullptr) return allocator_.release(allocator_.context, memory);
    const Submission submission(*this);
    gpu_.release(memory, stream);
  }

  bool pin(void* pages, std::size_t bytes) override {
    const OnDevice here(context, ordinal);
    return driver().cuMemHostRegister(pages, bytes, 0) == CUDA_SUCCESS;
  }

  void unpin(void* pages) noexcept override {
    const OnDevice here(context, ordinal);
    driver().cuMemHostUnregister(pages);
  }

  void start_copy(void* target, const void* source, std::size_t bytes, bool /*is_upload*/) override {
    const Submission submission(*this);
    if (is_capturing(stream))
      refuse<Error>("a stream cannot upload while it is captured, nor download; do that before the capture");
    check(driver().cuMemcpyAsync(device_pointer(target), device_pointer(source), bytes, stream), "copying");
  }

  void upload(void* target, const void* source, std::size_t bytes) override {
    const OnDevice here(context, ordinal);
    start_copy(target, source, bytes, true);
    // CUDA has already staged ordinary memory, but reads pinned memory later.
    if (residence_of(source).is_registered) check(driver().cuStreamSynchronize(stream), "uploading");
  }

  void download(void* target, const void* source, std::size_t bytes) override {
    const OnDevice here(context, ordinal);
    start_copy(target, source, bytes, false);
    check(driver().cuStreamSynchronize(stream), "downloading");
  }

  std::string foreign_place(const void* address) const override {
    if (KnownAddresses::hold(ordinal, address)) return "";
    const Residence found = residence_of(address);
    if (found.gpu >= 0 && found.gpu != ordinal) return text("on cuda:", found.gpu);
    // Memory that a caller's capture allocated is unknown to CUDA until the graph runs.
    return !found.is_registered && (retired != nullptr || !is_capturing(stream)) ? "in the CPU's memory" : "";
  }

  void wait() override {
    const OnDevice here(context, ordinal);
    if (is_capturing(stream)) refuse<Error>("a stream cannot be waited for while it is captured");
    const CUresult status = driver().cuStreamSynchronize(stream);
    if (std::string message = fault_->take(); !message.empty()) {
      if (status != CUDA_SUCCESS) message += text("; then CUDA failed: ", driver().describe(status));
      throw KernelError(message);
    }
    check(status, "running kernels");
  }

  std::unique_ptr<hooks::Mark> mark() override {
    const Submission submission(*this);
    return std::make_unique<EventMark>(stream);
  }

  void follow(const hooks::Mark& mark) override {
    const Submission submission(*this);
    check(driver().cuStreamWaitEvent(stream, static_cast<const EventMark&>(mark).event, 0), "waiting for an event");
  }

  void begin_capture() override {
    const OnDevice here(context, ordinal);
    check(driver().cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "starting a capture");
  }

  std::unique_ptr<hooks::Recording> end_capture() override {
    const OnDevice here(context, ordinal);
    CUgraph graph = nullptr;
    check(driver().cuStreamEndCapture(stream, &graph), "ending a capture");
    return std::make_unique<GraphRecording>(graph, *this);
  }

  CUstream_st* cuda_stream() const override { return stream; }
  arch::Fault* fault() const { return fault_->on_gpu; }

  const int ordinal;
  CUctx_st* const context;
  CUstream_st* const stream;

 private:
  class GraphRecording final : public hooks::Recording {
   public:
    GraphRecording(CUgraph graph, const StreamBackend& queue) : queue_(queue) {
      const CUresult status = driver().cuGraphInstantiateWithFlags(&ready_, graph, 0);
      driver().cuGraphDestroy(graph);
      check(status, "preparing a graph");
    }
    ~GraphRecording() override { driver().cuGraphExecDestroy(ready_); }
    void replay() const override {
      const Submission submission(queue_);
      check(driver().cuGraphLaunch(ready_, queue_.stream), "replaying a graph");
    }

   private:
    const StreamBackend& queue_;
    CUgraphExec ready_ = nullptr;
  };

  static CUstream new_stream(const Gpu& gpu) {
    const OnDevice here(gpu.ordinal);
    CUstream made = nullptr;
    check(driver().cuStreamCreate(&made, CU_STREAM_DEFAULT), "opening a queue");
    return made;
  }

  bool is_capturing(CUstream which) const {
    const OnDevice here(context, ordinal);
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    driver().cuStreamIsCapturing(which, &status);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  Gpu& gpu_;
  hooks::Allocator allocator_;
  FaultRecord* fault_ = nullptr;
  bool owned_ = false;
  /// Orders the stream with the per-thread default stream; null where that is not wanted.
  CUevent link_ = nullptr;
  void* spare_ = nullptr;
  std::size_t spare_bytes_ = 0;
  bool spare_is_lent_ = false;
};

inline std::shared_ptr<hooks::Backend> open(int ordinal) { return std::make_shared<StreamBackend>(Gpu::get(ordinal)); }

inline std::shared_ptr<hooks::Backend> adopt(CUstream stream, const hooks::Allocator& allocator) {
  // A default stream is that of the current context, or of GPU 0 in a thread that has none.
  const bool is_default = stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  if (stream == nullptr && has_per_thread_default) stream = CU_STREAM_PER_THREAD;
  CUcontext context = nullptr;
  check(is_default ? driver().cuCtxGetCurrent(&context) : driver().cuStreamGetCtx(stream, &context),
        "adopting a stream");
  if (context == nullptr) context = Gpu::get(0).context;
  const OnDevice here(context, -1);
  CUdevice ordinal = 0;
  check(driver().cuCtxGetDevice(&ordinal), "adopting a stream");
  return std::make_shared<StreamBackend>(Gpu::get(ordinal), context, stream, allocator);
}

/// Asks CUDA only once a queue has started it.
inline int owner(const void* address) { return Gpu::in_use ? residence_of(address).gpu : -1; }

inline hooks::Bytes allocation_at(std::uintptr_t address) {
  const int gpu = owner(host_pointer(address));
  if (gpu < 0) return {};
  const OnDevice here(gpu);
  CUdeviceptr first = 0;
  std::size_t bytes = 0;
  if (driver().cuMemGetAddressRange(&first, &bytes, address) != CUDA_SUCCESS) return {};
  return {first, first + bytes};
}

inline constexpr hooks::CudaHooks all_hooks{count_devices, open, adopt, owner, allocation_at};
inline const bool is_registered = (hooks::cuda_hooks = &all_hooks) != nullptr;

}  // namespace TEGEL_NAMESPACE::detail::cuda
