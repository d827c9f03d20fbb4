#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include "tegel/base/error.hpp"
#include "tegel/base/macros.hpp"

#if CUDA_VERSION < 12060 && !defined(__CUDACC__)
#error "Tegel needs CUDA 12.6 or later, but this <cuda.h> is older"
#endif

// CUDA's driver API. It is found at run time, so that a program also starts where there is no driver.
namespace TEGEL_NAMESPACE::detail::cuda {

class Driver {
 public:
  /// Why there are no GPUs; empty if the driver has started.
  std::string problem;

 private:
  using Lookup = CUresult (*)(const char*, void**, int, cuuint64_t, CUdriverProcAddressQueryResult*);

  Lookup open() {
    void* const library = dlopen("libcuda.so.1", RTLD_NOW);
    if (library == nullptr) problem = text("no driver: ", dlerror());  // NOLINT(concurrency-mt-unsafe)
    return library == nullptr ? nullptr : reinterpret_cast<Lookup>(dlsym(library, "cuGetProcAddress_v2"));
  }

  /// The function as it was in CUDA 12.0, in which the null stream is the legacy one.
  void* find(const char* name) {
    void* found = nullptr;
    if (lookup_ != nullptr) lookup_(name, &found, 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr);
    if (found == nullptr && problem.empty()) problem = "the driver is older than CUDA 12; update it";
    return found;
  }

  Lookup lookup_ = open();

 public:
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define TEGEL_FIND(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(#name))
  TEGEL_FIND(cuCtxGetCurrent);
  TEGEL_FIND(cuCtxGetDevice);
  TEGEL_FIND(cuCtxSetCurrent);
  TEGEL_FIND(cuCtxSynchronize);
  TEGEL_FIND(cuDeviceGetAttribute);
  TEGEL_FIND(cuDeviceGetCount);
  TEGEL_FIND(cuDeviceGetName);
  TEGEL_FIND(cuDevicePrimaryCtxRetain);
  TEGEL_FIND(cuDeviceTotalMem);
  TEGEL_FIND(cuDriverGetVersion);
  TEGEL_FIND(cuEventCreate);
  TEGEL_FIND(cuEventDestroy);
  TEGEL_FIND(cuEventElapsedTime);
  TEGEL_FIND(cuEventRecord);
  TEGEL_FIND(cuEventSynchronize);
  TEGEL_FIND(cuFuncGetAttribute);
  TEGEL_FIND(cuFuncSetAttribute);
  TEGEL_FIND(cuGetErrorString);
  TEGEL_FIND(cuGraphDestroy);
  TEGEL_FIND(cuGraphExecDestroy);
  TEGEL_FIND(cuGraphInstantiateWithFlags);
  TEGEL_FIND(cuGraphLaunch);
  TEGEL_FIND(cuInit);
  TEGEL_FIND(cuKernelGetFunction);
  TEGEL_FIND(cuLaunchKernelEx);
  TEGEL_FIND(cuLibraryGetKernel);
  TEGEL_FIND(cuLibraryLoadData);
  TEGEL_FIND(cuMemAlloc);
  TEGEL_FIND(cuMemAllocFromPoolAsync);
  TEGEL_FIND(cuMemFree);
  TEGEL_FIND(cuMemFreeAsync);
  TEGEL_FIND(cuMemGetAddressRange);
  TEGEL_FIND(cuMemHostGetDevicePointer);
  TEGEL_FIND(cuMemHostRegister);
  TEGEL_FIND(cuMemHostUnregister);
  TEGEL_FIND(cuMemPoolCreate);
  TEGEL_FIND(cuMemPoolGetAttribute);
  TEGEL_FIND(cuMemPoolSetAttribute);
  TEGEL_FIND(cuMemcpyAsync);
  TEGEL_FIND(cuOccupancyMaxActiveBlocksPerMultiprocessor);
  TEGEL_FIND(cuOccupancyMaxActiveClusters);
  TEGEL_FIND(cuPointerGetAttributes);
  TEGEL_FIND(cuStreamBeginCapture);
  TEGEL_FIND(cuStreamCreate);
  TEGEL_FIND(cuStreamDestroy);
  TEGEL_FIND(cuStreamEndCapture);
  TEGEL_FIND(cuStreamGetCtx);
  TEGEL_FIND(cuStreamIsCapturing);
  TEGEL_FIND(cuStreamSynchronize);
  TEGEL_FIND(cuStreamWaitEvent);
  TEGEL_FIND(cuTensorMapEncodeIm2col);
  TEGEL_FIND(cuTensorMapEncodeTiled);
  TEGEL_FIND(cuThreadExchangeStreamCaptureMode);
#undef TEGEL_FIND

  int version = 0;
  int gpus = 0;

  [[gnu::cold, gnu::noinline]] Driver() {
    if (!problem.empty()) return;
    CUresult status = cuInit(0);
    if (status == CUDA_SUCCESS) status = cuDriverGetVersion(&version);
    if (status == CUDA_SUCCESS) status = cuDeviceGetCount(&gpus);
    if (gpus == 0) problem = describe(status == CUDA_SUCCESS ? CUDA_ERROR_NO_DEVICE : status);
  }

  const char* describe(CUresult status) const {
    const char* words = nullptr;
    return cuGetErrorString(status, &words) == CUDA_SUCCESS ? words : "unknown error";
  }
};

/// Its functions may be called only where it has `gpus`. It outlasts static queues.
inline const Driver& driver() {
  static const Driver* const one = new Driver;
  return *one;
}

inline void check(CUresult status, const char* doing) {
  if (status == CUDA_SUCCESS) return;
  refuse<DeviceError>("CUDA failed while ", doing, ": ", driver().describe(status),
                      status == CUDA_ERROR_NO_BINARY_FOR_GPU ? "; build for this GPU's architecture" : "");
}

/// Permits set-up calls for a while, even though the caller may be capturing a stream.
class OutsideCapture {
 public:
  OutsideCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  ~OutsideCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

inline CUdeviceptr device_pointer(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

inline void* host_pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace TEGEL_NAMESPACE::detail::cuda
