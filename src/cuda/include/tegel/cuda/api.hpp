#pragma once

#include "tegel/cuda/types.hpp"

// The runtime's calls. Their namespace keeps them apart from the real ones, which other programs link beside Tegel.
namespace tegel::plain::api {

using std::size_t;

const char* cudaGetErrorName(cudaError_t error);
const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaPeekAtLastError();

cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaDeviceReset();
inline cudaError_t cudaThreadSynchronize() { return cudaDeviceSynchronize(); }
inline cudaError_t cudaThreadExit() { return cudaDeviceReset(); }
inline cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* /*wishes*/) { return cudaGetDevice(device); }
cudaError_t cudaMemGetInfo(size_t* free, size_t* total);
inline cudaError_t cudaRuntimeGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
inline cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaMalloc(void** memory, size_t bytes);
cudaError_t cudaMallocManaged(void** memory, size_t bytes, unsigned flags = cudaMemAttachGlobal);
cudaError_t cudaMallocHost(void** memory, size_t bytes, unsigned flags = 0);
cudaError_t cudaMallocPitch(void** memory, size_t* pitch, size_t width, size_t height);
cudaError_t cudaFree(void* memory);
cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream);
cudaError_t cudaFreeHost(void* memory);
cudaError_t cudaHostRegister(void* memory, size_t bytes, unsigned flags);
cudaError_t cudaHostUnregister(void* memory);
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address);

template <class Element>
cudaError_t cudaMalloc(Element** memory, size_t bytes) {
  return cudaMalloc((void**)memory, bytes);
}
template <class Element>
cudaError_t cudaMallocAsync(Element** memory, size_t bytes, cudaStream_t /*stream*/) {
  return cudaMalloc((void**)memory, bytes);
}
template <class Element>
cudaError_t cudaMallocManaged(Element** memory, size_t bytes, unsigned flags = cudaMemAttachGlobal) {
  return cudaMallocManaged((void**)memory, bytes, flags);
}
template <class Element>
cudaError_t cudaMallocHost(Element** memory, size_t bytes, unsigned flags = 0) {
  return cudaMallocHost((void**)memory, bytes, flags);
}
template <class Element>
cudaError_t cudaHostAlloc(Element** memory, size_t bytes, unsigned flags) {
  return cudaMallocHost((void**)memory, bytes, flags);
}
template <class Element>
cudaError_t cudaMallocPitch(Element** memory, size_t* pitch, size_t width, size_t height) {
  return cudaMallocPitch((void**)memory, pitch, width, height);
}
template <class Element>
cudaError_t cudaHostGetDevicePointer(Element** on_device, void* on_host, unsigned /*flags*/) {
  return *on_device = static_cast<Element*>(on_host), cudaSuccess;
}

cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream = nullptr);
cudaError_t cudaMemcpy2D(void* target, size_t target_pitch, const void* source, size_t source_pitch, size_t width,
                         size_t height, cudaMemcpyKind kind);
cudaError_t cudaMemcpy2DAsync(void* target, size_t target_pitch, const void* source, size_t source_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream = nullptr);
cudaError_t cudaMemset(void* target, int value, size_t bytes);
cudaError_t cudaMemsetAsync(void* target, int value, size_t bytes, cudaStream_t stream = nullptr);
cudaError_t cudaMemset2D(void* target, size_t pitch, int value, size_t width, size_t height);
cudaError_t cudaMemset2DAsync(void* target, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream = nullptr);

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* source, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice);
cudaError_t cudaMemcpyFromSymbol(void* target, const void* symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost);
cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* source, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = nullptr);
cudaError_t cudaMemcpyFromSymbolAsync(void* target, const void* symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = nullptr);
cudaError_t cudaGetSymbolAddress(void** address, const void* symbol);
cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol);

template <class Variable>
cudaError_t cudaMemcpyToSymbol(const Variable& symbol, const void* source, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbol((const void*)&symbol, source, bytes, offset, kind);
}
template <class Variable>
cudaError_t cudaMemcpyFromSymbol(void* target, const Variable& symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbol(target, (const void*)&symbol, bytes, offset, kind);
}
template <class Variable>
cudaError_t cudaMemcpyToSymbolAsync(const Variable& symbol, const void* source, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = nullptr) {
  return cudaMemcpyToSymbolAsync((const void*)&symbol, source, bytes, offset, kind, stream);
}
template <class Variable>
cudaError_t cudaMemcpyFromSymbolAsync(void* target, const Variable& symbol, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = nullptr) {
  return cudaMemcpyFromSymbolAsync(target, (const void*)&symbol, bytes, offset, kind, stream);
}
template <class Variable>
cudaError_t cudaGetSymbolAddress(void** address, const Variable& symbol) {
  return cudaGetSymbolAddress(address, (const void*)&symbol);
}
template <class Variable>
cudaError_t cudaGetSymbolSize(size_t* bytes, const Variable& symbol) {
  return cudaGetSymbolSize(bytes, (const void*)&symbol);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags = 0);
inline cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }
inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}
inline cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  return *least = *greatest = 0, cudaSuccess;
}
inline cudaError_t cudaStreamQuery(cudaStream_t stream) { return cudaStreamSynchronize(stream); }
inline cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  const cudaError_t status = cudaStreamSynchronize(stream);
  if (status == cudaSuccess) function(data);
  return status;
}
inline cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void* data,
                                         unsigned /*flags*/) {
  return function(stream, cudaStreamSynchronize(stream), data), cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags = 0);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream = nullptr);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end);
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return cudaEventCreate(event, flags);
}
inline cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream = nullptr, unsigned /*flags*/ = 0) {
  return cudaEventRecord(event, stream);
}
inline cudaError_t cudaEventQuery(cudaEvent_t event) { return cudaEventSynchronize(event); }

/// A kernel's limit on shared memory is raised for all kernels.
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value);
template <class... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute((const void*)kernel, attribute, value);
}
/// What only nvcc knows is 0.
template <class Function>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Function /*kernel*/) {
  *attributes = {};
  return cudaDeviceGetAttribute(&attributes->maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock, 0);
}
template <class Function>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function /*kernel*/, int /*threads*/,
                                                          size_t /*shared_bytes*/) {
  return *blocks = 1, cudaSuccess;
}
template <class Function>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Function /*kernel*/,
                                               size_t /*shared_bytes*/ = 0, int most_threads = 0) {
  *threads = most_threads > 0 && most_threads < 256 ? most_threads : 256;
  return cudaDeviceGetAttribute(blocks, cudaDevAttrMultiProcessorCount, 0);
}

// Hints, which change no result.
#define TEGEL_HINT(name)                  \
  template <class... Arguments>           \
  cudaError_t name(const Arguments&...) { \
    return cudaSuccess;                   \
  }
TEGEL_HINT(cudaDeviceSetCacheConfig)
TEGEL_HINT(cudaDeviceSetLimit)
TEGEL_HINT(cudaDeviceSetSharedMemConfig)
TEGEL_HINT(cudaFuncSetCacheConfig)
TEGEL_HINT(cudaMemAdvise)
TEGEL_HINT(cudaMemPrefetchAsync)
TEGEL_HINT(cudaProfilerStart)
TEGEL_HINT(cudaProfilerStop)
TEGEL_HINT(cudaSetDeviceFlags)
TEGEL_HINT(cudaStreamAttachMemAsync)
#undef TEGEL_HINT

}  // namespace tegel::plain::api
