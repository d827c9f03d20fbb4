#include <map>

#include "runtime.hpp"
#include "tegel/base/error.hpp"

// Allocations, variables and copies.
namespace tegel::plain {
namespace {

using std::size_t;

enum class Origin { allocation, variable, registration };

struct Region {
  const char* start;
  size_t bytes;
  cudaMemoryType type;
  Origin origin;
};

/// By their starts.
std::map<const char*, Region>& regions() {
  static auto* const all = new std::map<const char*, Region>;
  return *all;
}

size_t allocated_bytes = 0;

void add_region(const volatile void* start, size_t bytes, cudaMemoryType type, Origin origin) {
  const auto* const first = static_cast<const char*>(const_cast<const void*>(start));
  regions()[first] = {first, bytes, type, origin};
}

/// The region that holds an address, or ends just before it.
const Region* region_at(const void* address) {
  auto found = regions().upper_bound(static_cast<const char*>(address));
  if (found == regions().begin()) return nullptr;
  const Region& region = (--found)->second;
  const size_t offset = static_cast<const char*>(address) - region.start;
  return offset < region.bytes || (offset == region.bytes && region.origin == Origin::allocation) ? &region : nullptr;
}

bool is_pageable(const void* address) { return region_at(address) == nullptr; }

cudaError_t allocate(void** memory, size_t bytes, cudaMemoryType type) {
  const Call call;
  if (memory == nullptr || call.has_failed()) return call.status(cudaErrorInvalidValue);
  *memory = bytes > 0 && bytes <= device_properties().totalGlobalMem ? engine().allocate(bytes, type) : nullptr;
  if (*memory == nullptr) return call.status(bytes > 0 ? cudaErrorMemoryAllocation : cudaSuccess);
  add_region(*memory, bytes, type, Origin::allocation);
  allocated_bytes += bytes;
  return cudaSuccess;
}

cudaError_t release(const Call& call, const char* name, void* memory, bool is_pinned, cudaStream_t stream) {
  if (memory == nullptr) return call.status();
  Order* const order = call.order_of(stream);
  if (order == nullptr) return call.status(cudaErrorInvalidResourceHandle);
  const Region* const region = region_at(memory);
  if (region == nullptr) {
    engine().report_stranger(name, memory);
  } else if (region->start != memory || region->origin != Origin::allocation) {
    engine().report("out-of-bounds", detail::text(name, " is given an address that no allocation has returned"),
                    "free the pointer as it came");
  } else if ((region->type == cudaMemoryTypeHost) != is_pinned) {
    engine().report("host-access",
                    detail::text(name, " is given ", is_pinned ? "the device's" : "pinned host", " memory"),
                    "cudaFreeHost is for pinned memory, and cudaFree for all other");
  } else {
    allocated_bytes -= region->bytes;
    regions().erase(region->start);
    order->release(memory);
    return call.status();
  }
  return call.status(cudaErrorInvalidValue);
}

/// Whether one side of a copy or a fill is what the call takes it for.
bool is_usable(const char* name, const char* side, const void* address, size_t bytes, bool must_be_on_device) {
  const Region* const region = region_at(address);
  if (region == nullptr) {
    if (must_be_on_device || address == nullptr) engine().report_stranger(name, address);
    return !must_be_on_device && address != nullptr;
  }
  const size_t offset = static_cast<const char*>(address) - region->start;
  if (bytes <= region->bytes - offset) return true;
  engine().report(
      "out-of-bounds",
      detail::text(name, " uses ", bytes, " bytes from byte ", offset, " of its ", side, ", which has ", region->bytes),
      "both the allocation and the call count bytes, not elements");
  return false;
}

struct Rows {
  size_t width, height = 1, target_pitch = 0, source_pitch = 0;

  size_t span(size_t pitch) const { return (height - 1) * pitch + width; }
};

/// `waits` is for the calls without a stream. The others wait only for pageable memory.
cudaError_t copy(const char* name, void* target, const void* source, const Rows& rows, cudaMemcpyKind kind,
                 cudaStream_t stream, bool waits) {
  const Call call;
  Order* const order = call.order_of(stream);
  if (order == nullptr) return call.status(cudaErrorInvalidResourceHandle);
  if (kind > cudaMemcpyDefault) return call.status(cudaErrorInvalidMemcpyDirection);
  if (rows.width == 0 || rows.height == 0) return call.status();
  if (rows.height > 1 && rows.width > std::min(rows.target_pitch, rows.source_pitch))
    return call.status(cudaErrorInvalidPitchValue);
  const bool is_within = kind == cudaMemcpyDeviceToDevice;
  if (!is_usable(name, "target", target, rows.span(rows.target_pitch), is_within || kind == cudaMemcpyHostToDevice) ||
      !is_usable(name, "source", source, rows.span(rows.source_pitch), is_within || kind == cudaMemcpyDeviceToHost)) {
    return call.status(cudaErrorInvalidValue);
  }
  const auto is_on_device = [](const void* address) {
    return !is_pageable(address) && region_at(address)->type == cudaMemoryTypeDevice;
  };
  const bool blocks = is_pageable(target) || (waits && !(is_on_device(target) && is_on_device(source)));
  if (blocks ? call.wait_for(order->mark()) != cudaSuccess : call.has_failed()) return call.status();
  for (size_t row = 0; row < rows.height; ++row) {
    order->transfer(name, static_cast<char*>(target) + row * rows.target_pitch,
                    static_cast<const char*>(source) + row * rows.source_pitch, 0, rows.width);
  }
  return blocks ? call.wait_for(order->mark()) : cudaSuccess;
}

cudaError_t fill(const char* name, void* target, int value, const Rows& rows, cudaStream_t stream, bool waits) {
  const Call call;
  Order* const order = call.order_of(stream);
  if (order == nullptr) return call.status(cudaErrorInvalidResourceHandle);
  if (rows.width == 0 || rows.height == 0 || call.has_failed()) return call.status();
  if (!is_usable(name, "target", target, rows.span(rows.target_pitch), true)) return call.status(cudaErrorInvalidValue);
  for (size_t row = 0; row < rows.height; ++row)
    order->transfer(name, static_cast<char*>(target) + row * rows.target_pitch, nullptr, value, rows.width);
  return waits && region_at(target)->type != cudaMemoryTypeDevice ? call.wait_for(order->mark()) : cudaSuccess;
}

/// Calls f(start, bytes) if the address is a variable's.
template <class F>
cudaError_t with_symbol(const char* name, const void* symbol, F f) {
  const Call call;
  const Region* const region = region_at(symbol);
  if (region != nullptr && region->origin == Origin::variable && region->start == symbol)
    return f(const_cast<char*>(region->start), region->bytes);
  engine().report("host-access", detail::text(name, " is given no __device__ or __constant__ variable"),
                  "name the variable itself, with no & and no quotes");
  return call.status(cudaErrorInvalidSymbol);
}

}  // namespace

bool add_variable(const char* name, const volatile void* address, size_t bytes, size_t element_bytes, bool is_managed) {
  const Call call;
  add_region(address, bytes, is_managed ? cudaMemoryTypeManaged : cudaMemoryTypeDevice, Origin::variable);
  engine().note_variable(name, const_cast<const void*>(address), bytes, element_bytes, is_managed);
  return true;
}

namespace api {

cudaError_t cudaMalloc(void** memory, size_t bytes) { return allocate(memory, bytes, cudaMemoryTypeDevice); }
cudaError_t cudaMallocManaged(void** memory, size_t bytes, unsigned /*flags*/) {
  return allocate(memory, bytes, cudaMemoryTypeManaged);
}
cudaError_t cudaMallocHost(void** memory, size_t bytes, unsigned /*flags*/) {
  return allocate(memory, bytes, cudaMemoryTypeHost);
}

cudaError_t cudaMallocPitch(void** memory, size_t* pitch, size_t width, size_t height) {
  *pitch = (width + 511) / 512 * 512;
  return cudaMalloc(memory, *pitch * height);
}

cudaError_t cudaFree(void* memory) {
  const Call call;
  if (memory != nullptr) call.wait_for_all();
  return release(call, "cudaFree", memory, false, nullptr);
}

cudaError_t cudaFreeHost(void* memory) {
  const Call call;
  call.wait_for_all();
  return release(call, "cudaFreeHost", memory, true, nullptr);
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  return release(Call(), "cudaFreeAsync", memory, false, stream);
}

cudaError_t cudaHostRegister(void* memory, size_t bytes, unsigned /*flags*/) {
  const Call call;
  if (memory == nullptr || !is_pageable(memory)) return call.status(cudaErrorInvalidValue);
  add_region(memory, bytes, cudaMemoryTypeHost, Origin::registration);
  engine().note_reachable(memory, bytes);
  return call.status();
}

cudaError_t cudaHostUnregister(void* memory) {
  const Call call;
  const Region* const region = region_at(memory);
  if (region == nullptr || region->origin != Origin::registration) return call.status(cudaErrorInvalidValue);
  regions().erase(region->start);
  return call.wait_for_all();
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* address) {
  const Call call;
  const cudaMemoryType type = is_pageable(address) ? cudaMemoryTypeUnregistered : region_at(address)->type;
  void* const same = const_cast<void*>(address);
  *attributes = {type, type == cudaMemoryTypeUnregistered ? -2 : 0, type == cudaMemoryTypeUnregistered ? nullptr : same,
                 type == cudaMemoryTypeDevice ? nullptr : same};
  return call.status();
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const Call call;
  *total = device_properties().totalGlobalMem;
  *free = *total - std::min(*total, allocated_bytes);
  return call.status();
}

cudaError_t cudaMemcpy(void* target, const void* source, size_t bytes, cudaMemcpyKind kind) {
  return copy("cudaMemcpy", target, source, {bytes}, kind, nullptr, true);
}

cudaError_t cudaMemcpyAsync(void* target, const void* source, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy("cudaMemcpyAsync", target, source, {bytes}, kind, stream, false);
}

cudaError_t cudaMemcpy2D(void* target, size_t target_pitch, const void* source, size_t source_pitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
  return copy("cudaMemcpy2D", target, source, {width, height, target_pitch, source_pitch}, kind, nullptr, true);
}

cudaError_t cudaMemcpy2DAsync(void* target, size_t target_pitch, const void* source, size_t source_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return copy("cudaMemcpy2DAsync", target, source, {width, height, target_pitch, source_pitch}, kind, stream, false);
}

cudaError_t cudaMemset(void* target, int value, size_t bytes) {
  return fill("cudaMemset", target, value, {bytes}, nullptr, true);
}

cudaError_t cudaMemsetAsync(void* target, int value, size_t bytes, cudaStream_t stream) {
  return fill("cudaMemsetAsync", target, value, {bytes}, stream, false);
}

cudaError_t cudaMemset2D(void* target, size_t pitch, int value, size_t width, size_t height) {
  return fill("cudaMemset2D", target, value, {width, height, pitch}, nullptr, true);
}

cudaError_t cudaMemset2DAsync(void* target, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return fill("cudaMemset2DAsync", target, value, {width, height, pitch}, stream, false);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* source, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return with_symbol(__func__, symbol, [&](char* start, size_t) {
    return copy("cudaMemcpyToSymbol", start + offset, source, {bytes}, kind, nullptr, true);
  });
}

cudaError_t cudaMemcpyFromSymbol(void* target, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return with_symbol(__func__, symbol, [&](char* start, size_t) {
    return copy("cudaMemcpyFromSymbol", target, start + offset, {bytes}, kind, nullptr, true);
  });
}

cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* source, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return with_symbol(__func__, symbol,
                     [&](char* start, size_t) { return cudaMemcpyAsync(start + offset, source, bytes, kind, stream); });
}

cudaError_t cudaMemcpyFromSymbolAsync(void* target, const void* symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return with_symbol(__func__, symbol,
                     [&](char* start, size_t) { return cudaMemcpyAsync(target, start + offset, bytes, kind, stream); });
}

cudaError_t cudaGetSymbolAddress(void** address, const void* symbol) {
  return with_symbol(__func__, symbol, [&](char* start, size_t bytes) {
    engine().note_reachable(*address = start, bytes);
    return cudaSuccess;
  });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return with_symbol(__func__, symbol, [&](char*, size_t size) { return *bytes = size, cudaSuccess; });
}

}  // namespace api
}  // namespace tegel::plain
