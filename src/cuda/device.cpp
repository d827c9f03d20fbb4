#include <cstring>

#include "runtime.hpp"
#include "tegel/runtime/backend.hpp"

// The one device, which has the limits of the GPU that TEGEL_ARCH names.
namespace tegel::plain {

cudaDeviceProp device_properties() {
  static const Device cpu = hooks::open_cpu()->device;
  cudaDeviceProp all{};
  cpu.name.copy(all.name, sizeof all.name - 1);
  all.major = cpu.sm / 10;
  all.minor = cpu.sm % 10;
  all.multiProcessorCount = engine().resident_blocks();
  all.totalGlobalMem = cpu.memory_bytes;
  all.totalConstMem = 64 << 10;
  all.sharedMemPerBlock = 48 << 10;
  all.sharedMemPerBlockOptin = all.sharedMemPerMultiprocessor = cpu.limits.shared_bytes;
  all.memPitch = INT32_MAX;
  all.textureAlignment = 512;
  all.warpSize = 32;
  all.regsPerBlock = all.regsPerMultiprocessor = 64 << 10;
  all.maxThreadsPerBlock = all.maxThreadsPerMultiProcessor = cpu.limits.threads;
  all.maxBlocksPerMultiProcessor = 1;
  std::memcpy(all.maxThreadsDim, cpu.limits.block_size, sizeof all.maxThreadsDim);
  all.maxGridSize[0] = INT32_MAX;
  all.maxGridSize[1] = all.maxGridSize[2] = 65535;
  all.clockRate = 1'000'000;  // in kHz, as clock64 counts
  all.asyncEngineCount = all.canMapHostMemory = all.concurrentKernels = all.concurrentManagedAccess = 1;
  all.deviceOverlap = all.managedMemory = all.unifiedAddressing = 1;
  return all;
}

cudaError_t api::cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
cudaError_t api::cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
cudaError_t api::cudaSetDevice(int device) { return device == 0 ? cudaSuccess : Call().status(cudaErrorInvalidDevice); }

cudaError_t api::cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device == 0) *properties = device_properties();
  return cudaSetDevice(device);
}

cudaError_t api::cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaDeviceProp all = device_properties();
  const std::pair<cudaDeviceAttr, std::size_t> known[] = {
      {cudaDevAttrMaxThreadsPerBlock, all.maxThreadsPerBlock},
      {cudaDevAttrMaxBlockDimX, all.maxThreadsDim[0]},
      {cudaDevAttrMaxBlockDimY, all.maxThreadsDim[1]},
      {cudaDevAttrMaxBlockDimZ, all.maxThreadsDim[2]},
      {cudaDevAttrMaxGridDimX, all.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, all.maxGridSize[1]},
      {cudaDevAttrMaxGridDimZ, all.maxGridSize[2]},
      {cudaDevAttrMaxSharedMemoryPerBlock, all.sharedMemPerBlock},
      {cudaDevAttrTotalConstantMemory, all.totalConstMem},
      {cudaDevAttrWarpSize, all.warpSize},
      {cudaDevAttrMaxRegistersPerBlock, all.regsPerBlock},
      {cudaDevAttrClockRate, all.clockRate},
      {cudaDevAttrMultiProcessorCount, all.multiProcessorCount},
      {cudaDevAttrIntegrated, all.integrated},
      {cudaDevAttrCanMapHostMemory, all.canMapHostMemory},
      {cudaDevAttrComputeMode, all.computeMode},
      {cudaDevAttrGpuOverlap, all.deviceOverlap},
      {cudaDevAttrMemoryClockRate, all.memoryClockRate},
      {cudaDevAttrGlobalMemoryBusWidth, all.memoryBusWidth},
      {cudaDevAttrL2CacheSize, all.l2CacheSize},
      {cudaDevAttrMaxThreadsPerMultiProcessor, all.maxThreadsPerMultiProcessor},
      {cudaDevAttrComputeCapabilityMajor, all.major},
      {cudaDevAttrComputeCapabilityMinor, all.minor},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, all.sharedMemPerMultiprocessor},
      {cudaDevAttrConcurrentKernels, all.concurrentKernels},
      {cudaDevAttrMaxRegistersPerMultiprocessor, all.regsPerMultiprocessor},
      {cudaDevAttrMaxBlocksPerMultiprocessor, all.maxBlocksPerMultiProcessor},
      {cudaDevAttrManagedMemory, all.managedMemory},
      {cudaDevAttrConcurrentManagedAccess, all.concurrentManagedAccess},
      {cudaDevAttrCooperativeLaunch, all.cooperativeLaunch},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, all.sharedMemPerBlockOptin}};
  for (const auto& [name, number] : known) {
    if (name == attribute) return *value = static_cast<int>(number), cudaSetDevice(device);
  }
  return Call().status(cudaErrorInvalidValue);
}

}  // namespace tegel::plain
