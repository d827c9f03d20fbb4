#pragma once

#include "tegel/runtime/cuda/gpu.hpp"

// The CUDA back end. It lives in a header, so that CUDA programs need the CUDA runtime alone.
namespace TEGEL_NAMESPACE::detail::cuda {

class EventMark final : public hooks::Mark {
 public:
  explicit EventMark(cudaStream_t stream) {
    check(cudaEventCreate(&event), "making an event");
    check(cudaEventRecord(event, stream), "recording an event");
  }
  ~EventMark() override { cudaEventDestroy(event); }
  void wait() const override { check(cudaEventSynchronize(event), "waiting for an event"); }
  double milliseconds_since(const Mark& earlier) const override {
    float elapsed = 0;
    check(cudaEventElapsedTime(&elapsed, static_cast<const EventMark&>(earlier).event, event), "timing events");
    return static_cast<double>(elapsed);
  }

  cudaEvent_t event = nullptr;
};

class GraphRecording final : public hooks::Recording {
 public:
  GraphRecording(cudaGraph_t graph, cudaStream_t stream, int ordinal) : stream_(stream), ordinal_(ordinal) {
    const cudaError_t status = cudaGraphInstantiate(&ready_, graph);
    cudaGraphDestroy(graph);
    check(status, "preparing a graph");
  }
  ~GraphRecording() override { cudaGraphExecDestroy(ready_); }
  void replay() const override {
    const OnDevice here(ordinal_);
    check(cudaGraphLaunch(ready_, stream_), "replaying a graph");
  }

 private:
  cudaGraphExec_t ready_ = nullptr;
  cudaStream_t stream_;
  int ordinal_;
};

inline cudaPointerAttributes attributes_of(const void* address) {
  cudaPointerAttributes found{};
  if (cudaPointerGetAttributes(&found, address) != cudaSuccess) cudaGetLastError();
  return found;
}

/// Addresses that this thread knows, for a while, to lie on one GPU. Asking CUDA takes a third of a microsecond each.
class KnownAddresses {
 public:
  explicit KnownAddresses(int gpu) : gpu_(gpu), outer_(std::exchange(current, this)) {}
  KnownAddresses(const KnownAddresses&) = delete;
  ~KnownAddresses() { current = outer_; }

  /// Those that do not fit are asked about.
  void add(const void* address) {
    if (count_ < capacity) addresses_[count_++] = address;
  }

  static bool hold(int gpu, const void* address) {
    if (current == nullptr || current->gpu_ != gpu) return false;
    for (int i = 0; i < current->count_; ++i) {
      if (current->addresses_[i] == address) return true;
    }
    return false;
  }

 private:
  static constexpr int capacity = 16;
  static inline thread_local const KnownAddresses* current = nullptr;

  int gpu_;
  const KnownAddresses* outer_;
  int count_ = 0;
  const void* addresses_[capacity] = {};
};

class StreamBackend final : public hooks::Backend {
 public:
  /// On a stream of its own, which is ordered with CUDA's default stream.
  explicit StreamBackend(int gpu) : StreamBackend(gpu, new_stream(gpu), true) {}

  StreamBackend(int gpu, cudaStream_t on, bool owned)
      : Backend(Gpu::get(gpu).device), ordinal(gpu), stream(on), gpu_(Gpu::get(gpu)), owned_(owned) {
    const OnDevice here(ordinal);
    fault = gpu_.fault_of(stream);
  }

  ~StreamBackend() override {
    if (spare_ != nullptr) release(spare_);
    if (!owned_) return;
    report_last_fault();
    gpu_.forget(stream);
    cudaStreamDestroy(stream);
  }

  void* allocate(std::size_t bytes) override {
    const OnDevice here(ordinal);
    void* memory = nullptr;
    // What a Queue's capture allocates must exist before the graph runs, so it is allocated beside the capture.
    const cudaStream_t order = retired != nullptr ? cudaStreamPerThread : stream;
    cudaError_t status =
        gpu_.pool != nullptr ? cudaMallocFromPoolAsync(&memory, bytes, gpu_.pool, order) : cudaMalloc(&memory, bytes);
    if (status == cudaSuccess && order != stream) status = cudaStreamSynchronize(order);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "allocating memory");
    return memory;
  }

  /// Asking CUDA takes microseconds, so one small block is lent again and again. Not in a capture, whose graph
  /// would keep its address; nor on a caller's stream, which might be captured when the block is due to be freed.
  void* allocate_scratch(std::size_t bytes) override {
    constexpr std::size_t spare_bytes = 1 << 20;
    if (!owned_ || bytes > spare_bytes || spare_is_lent_ || is_capturing()) return allocate(bytes);
    if (spare_ == nullptr) spare_ = allocate(spare_bytes);
    spare_is_lent_ = spare_ != nullptr;
    return spare_;
  }

  void release(void* memory) noexcept override {
    if (memory == spare_ && std::exchange(spare_is_lent_, false)) return;
    const OnDevice here(ordinal);
    if ((gpu_.pool != nullptr ? cudaFreeAsync(memory, stream) : cudaFree(memory)) != cudaSuccess) cudaGetLastError();
    if (gpu_.pool != nullptr) gpu_.keep_freed_memory();
  }

  void upload(void* target, const void* source, std::size_t bytes) override {
    const OnDevice here(ordinal);
    if (is_capturing()) refuse<Error>("a stream cannot upload while it is captured; upload before the capture");
    check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream), "uploading");
    // CUDA has already staged ordinary memory, but reads pinned memory later.
    if (attributes_of(source).type != cudaMemoryTypeUnregistered) check(cudaStreamSynchronize(stream), "uploading");
  }

  void download(void* target, const void* source, std::size_t bytes) override {
    const OnDevice here(ordinal);
    check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream), "downloading");
    check(cudaStreamSynchronize(stream), "downloading");
  }

  std::string foreign_place(const void* address) const override {
    if (KnownAddresses::hold(ordinal, address)) return "";
    const cudaPointerAttributes found = attributes_of(address);
    if (found.type == cudaMemoryTypeDevice && found.device != ordinal) return text("on cuda:", found.device);
    // Memory that a caller's capture allocated is unknown to CUDA until the graph runs.
    return found.type == cudaMemoryTypeUnregistered && (retired != nullptr || !is_capturing()) ? "in the CPU's memory"
                                                                                               : "";
  }

  void wait() override {
    const OnDevice here(ordinal);
    if (is_capturing()) refuse<Error>("a stream cannot be waited for while it is captured");
    check(cudaStreamSynchronize(stream), "running kernels");
    if (fault->raised == 0) return;
    std::string message =
        arch::message_text(fault->format, fault->words, reinterpret_cast<std::uintptr_t>(fault->strings));
    message.pop_back();  // the newline
    fault->raised = 0;
    throw KernelError(message);
  }

  std::unique_ptr<hooks::Mark> mark() override {
    const OnDevice here(ordinal);
    return std::make_unique<EventMark>(stream);
  }

  void follow(const hooks::Mark& mark) override {
    const OnDevice here(ordinal);
    check(cudaStreamWaitEvent(stream, static_cast<const EventMark&>(mark).event), "waiting for an event");
  }

  void begin_capture() override {
    const OnDevice here(ordinal);
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "starting a capture");
  }

  std::unique_ptr<hooks::Recording> end_capture() override {
    const OnDevice here(ordinal);
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(stream, &graph), "ending a capture");
    return std::make_unique<GraphRecording>(graph, stream, ordinal);
  }

  CUstream_st* cuda_stream() const override { return stream; }

  const int ordinal;
  const cudaStream_t stream;
  arch::Fault* fault = nullptr;

 private:
  static cudaStream_t new_stream(int gpu) {
    const OnDevice here(gpu);
    cudaStream_t made = nullptr;
    check(cudaStreamCreate(&made), "opening a queue");
    return made;
  }

  bool is_capturing() const {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    if (cudaStreamIsCapturing(stream, &status) != cudaSuccess) cudaGetLastError();
    return status != cudaStreamCaptureStatusNone;
  }

  Gpu& gpu_;
  bool owned_;
  void* spare_ = nullptr;
  bool spare_is_lent_ = false;
};

inline int count_devices(std::string& why_none) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess) return count < max_devices ? count : max_devices;
  cudaGetLastError();
  why_none = cudaGetErrorString(status);
  return 0;
}

inline std::shared_ptr<hooks::Backend> open(int ordinal) { return std::make_shared<StreamBackend>(ordinal); }

inline std::shared_ptr<hooks::Backend> adopt(cudaStream_t stream) {
  // A stream that is being captured will not name its device; it is then taken to be the current one.
  int ordinal = 0;
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "adopting a stream");
  check(status == cudaStreamCaptureStatusNone ? cudaStreamGetDevice(stream, &ordinal) : cudaGetDevice(&ordinal),
        "adopting a stream");
  return std::make_shared<StreamBackend>(ordinal, stream, false);
}

/// Asks CUDA only once a queue has started it.
inline int owner(const void* address) {
  const cudaPointerAttributes found = Gpu::in_use ? attributes_of(address) : cudaPointerAttributes{};
  return found.type == cudaMemoryTypeDevice ? found.device : -1;
}

inline constexpr hooks::CudaDoor door{count_devices, open, adopt, owner};
inline const bool door_is_open = (hooks::cuda_door = &door) != nullptr;

}  // namespace TEGEL_NAMESPACE::detail::cuda
