#include "runtime.hpp"

#include <atomic>
#include <utility>

// Errors, streams and events.
namespace tegel::plain {
namespace {

struct Runtime {
  std::recursive_mutex mutex;
  Stream legacy;
  std::set<Stream*> streams;
  /// What streams that are gone may still be doing.
  Stream retired;
  std::set<Event*> events;
  std::atomic<cudaError_t> raised = cudaSuccess;
  cudaError_t sticky = cudaSuccess;
};

Runtime& runtime() {
  static auto* const one = new Runtime;
  return *one;
}

thread_local cudaError_t last_error = cudaSuccess;

struct ErrorText {
  cudaError_t error;
  const char *name, *text;
};

// The texts are CUDA's, since programs print them.
#define TEGEL_ERROR(error, text) \
  { error, #error, text }
constexpr ErrorText error_texts[] = {
    TEGEL_ERROR(cudaSuccess, "no error"),
    TEGEL_ERROR(cudaErrorInvalidValue, "invalid argument"),
    TEGEL_ERROR(cudaErrorMemoryAllocation, "out of memory"),
    TEGEL_ERROR(cudaErrorInitializationError, "initialization error"),
    TEGEL_ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    TEGEL_ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    TEGEL_ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
    TEGEL_ERROR(cudaErrorInvalidDevicePointer, "invalid device pointer"),
    TEGEL_ERROR(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    TEGEL_ERROR(cudaErrorInsufficientDriver, "CUDA driver version is insufficient for CUDA runtime version"),
    TEGEL_ERROR(cudaErrorMissingConfiguration, "__global__ function call is not configured"),
    TEGEL_ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    TEGEL_ERROR(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    TEGEL_ERROR(cudaErrorInvalidDevice, "invalid device ordinal"),
    TEGEL_ERROR(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    TEGEL_ERROR(cudaErrorNotReady, "device not ready"),
    TEGEL_ERROR(cudaErrorIllegalAddress, "an illegal memory access was encountered"),
    TEGEL_ERROR(cudaErrorLaunchOutOfResources, "too many resources requested for launch"),
    TEGEL_ERROR(cudaErrorAssert, "device-side assert triggered"),
    TEGEL_ERROR(cudaErrorMisalignedAddress, "misaligned address"),
    TEGEL_ERROR(cudaErrorLaunchFailure, "unspecified launch failure"),
    TEGEL_ERROR(cudaErrorNotSupported, "operation not supported"),
    TEGEL_ERROR(cudaErrorUnknown, "unknown error")};
#undef TEGEL_ERROR

ErrorText text_of(cudaError_t error) {
  for (const ErrorText& known : error_texts) {
    if (known.error == error) return known;
  }
  return {error, "unrecognized error code", "unrecognized error code"};
}

}  // namespace

Call::Call() : lock_(runtime().mutex) {}

cudaError_t Call::status(cudaError_t error) const {
  if (runtime().sticky != cudaSuccess) error = runtime().sticky;
  if (error != cudaSuccess) last_error = error;
  return error;
}

Order* Call::order_of(cudaStream_t stream) const {
  Runtime& all = runtime();
  if (stream == nullptr || stream == cudaStreamLegacy) {
    for (const Stream* other : all.streams) {
      if (other->is_blocking) all.legacy.order->follow(other->order->mark());
    }
    return all.legacy.order.get();
  }
  if (stream == cudaStreamPerThread) {
    static thread_local Stream* const own = *all.streams.insert(new Stream).first;
    stream = own;
  }
  if (!all.streams.contains(stream)) return nullptr;
  if (stream->is_blocking) stream->order->follow(all.legacy.order->mark());
  return stream->order.get();
}

cudaError_t Call::wait_for(const Mark& mark) const {
  engine().wait_for(mark);
  flush_output();
  runtime().sticky = runtime().raised;
  return status();
}

cudaError_t Call::wait_for_all() const {
  for (const Stream* stream : runtime().streams) engine().wait_for(stream->order->mark());
  engine().wait_for(runtime().retired.order->mark());
  return wait_for(runtime().legacy.order->mark());
}

void raise_fault(cudaError_t fault) {
  cudaError_t none = cudaSuccess;
  runtime().raised.compare_exchange_strong(none, fault);
}

bool has_fault() { return runtime().raised != cudaSuccess; }

const char* api::cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* api::cudaGetErrorString(cudaError_t error) { return text_of(error).text; }

cudaError_t api::cudaPeekAtLastError() {
  const Call call;
  engine().note_refusal("");
  return call.status(last_error);
}

cudaError_t api::cudaGetLastError() {
  const cudaError_t error = cudaPeekAtLastError();
  last_error = cudaSuccess;
  return error;
}

cudaError_t api::cudaDeviceSynchronize() { return Call().wait_for_all(); }

cudaError_t api::cudaDeviceReset() {
  const Call call;
  call.wait_for_all();
  runtime().raised = runtime().sticky = last_error = cudaSuccess;
  return cudaSuccess;
}

cudaError_t api::cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const Call call;
  runtime().streams.insert(*stream = new Stream{.is_blocking = (flags & cudaStreamNonBlocking) == 0});
  return call.status();
}

cudaError_t api::cudaStreamDestroy(cudaStream_t stream) {
  const Call call;
  if (runtime().streams.erase(stream) == 0) return call.status(cudaErrorInvalidResourceHandle);
  (stream->is_blocking ? runtime().legacy : runtime().retired).order->follow(stream->order->mark());
  delete stream;
  return call.status();
}

cudaError_t api::cudaStreamSynchronize(cudaStream_t stream) {
  const Call call;
  Order* const order = call.order_of(stream);
  return order != nullptr ? call.wait_for(order->mark()) : call.status(cudaErrorInvalidResourceHandle);
}

cudaError_t api::cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  const Call call;
  Order* const order = call.order_of(stream);
  if (order == nullptr || !runtime().events.contains(event)) return call.status(cudaErrorInvalidResourceHandle);
  order->follow(event->mark);
  return call.status();
}

cudaError_t api::cudaEventCreate(cudaEvent_t* event, unsigned flags) {
  const Call call;
  runtime().events.insert(*event = new Event{(flags & cudaEventDisableTiming) == 0});
  return call.status();
}

cudaError_t api::cudaEventDestroy(cudaEvent_t event) {
  const Call call;
  if (runtime().events.erase(event) == 0) return call.status(cudaErrorInvalidResourceHandle);
  delete event;
  return call.status();
}

cudaError_t api::cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Call call;
  Order* const order = call.order_of(stream);
  if (order == nullptr || !runtime().events.contains(event)) return call.status(cudaErrorInvalidResourceHandle);
  *event = {event->has_timing, true, order->mark(), std::chrono::steady_clock::now()};
  return call.status();
}

cudaError_t api::cudaEventSynchronize(cudaEvent_t event) {
  const Call call;
  return runtime().events.contains(event) ? call.wait_for(event->mark) : call.status(cudaErrorInvalidResourceHandle);
}

cudaError_t api::cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const Call call;
  for (Event* event : {start, end}) {
    if (!runtime().events.contains(event) || !event->has_timing || !event->is_recorded)
      return call.status(cudaErrorInvalidResourceHandle);
  }
  *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  return call.status();
}

}  // namespace tegel::plain
