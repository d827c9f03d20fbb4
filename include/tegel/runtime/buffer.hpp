#pragma once

#include "tegel/runtime/allocations.hpp"
#include "tegel/tensor/tensor.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// Gives memory back to the queue that allocated it, after the work that is on that queue.
struct Release {
  std::shared_ptr<hooks::Backend> backend;
  Allocations::Node* listed = nullptr;

  void operator()(void* memory) const;
};

using Memory = std::unique_ptr<void, Release>;

#ifndef TEGEL_RUNTIME_FN
Memory allocate_memory(const std::shared_ptr<hooks::Backend>& backend, Index count, Index element_bytes,
                       bool scratch = false);
#else
TEGEL_RUNTIME_FN void Release::operator()(void* memory) const {
  if (listed != nullptr) Allocations::remove(listed);
  if (backend->retired != nullptr) {
    backend->retired->push_back(memory);
  } else {
    backend->release(memory);
  }
}

TEGEL_RUNTIME_FN Memory allocate_memory(const std::shared_ptr<hooks::Backend>& backend, Index count,
                                        Index element_bytes, bool scratch = false) {
  if (count == 0) return {nullptr, {backend}};
  const Device& device = backend->device;
  const Index bytes = capped_product(count, element_bytes);
  void* memory = nullptr;
  if (bytes <= device.memory_bytes) memory = scratch ? backend->allocate_scratch(bytes) : backend->allocate(bytes);
  if (memory == nullptr) {
    refuse<OutOfMemoryError>("no memory for ", count, " elements of ", element_bytes, " bytes: ", device.id.c_str(),
                             " has ", device.memory_bytes, " bytes in all",
                             bytes <= device.memory_bytes ? ", and too few are free" : "");
  }
  const auto first = reinterpret_cast<std::uintptr_t>(memory);
  return {memory, {backend, allocations.add({{first, first + bytes}, 0, backend.get(), scratch})}};
}
#endif

}  // namespace detail

/// A tensor that owns its memory on a device, aligned to 256 bytes. It can be moved but not copied; its views must not
/// outlive it. Host code can reach its elements only where the device is the CPU.
template <class T, class L = RowMajor<dyn>>
class Buffer : public Tensor<T, L> {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T> && alignof(T) <= detail::max_alignment,
                "a buffer holds trivially copyable, non-const elements");

 public:
  Buffer() = default;
  Buffer(detail::Memory memory, T* data, const L& layout)
      : Tensor<T, L>(detail::Trusted{}, data, layout), memory_(std::move(memory)) {}

  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    if (this == &other) return *this;
    static_cast<Tensor<T, L>&>(*this) = std::exchange(static_cast<Tensor<T, L>&>(other), Tensor<T, L>());
    memory_ = std::move(other.memory_);
    return *this;
  }
  ~Buffer() = default;

  /// The queue that allocated it, for the library's checks.
  const hooks::Backend* owner(detail::Trusted) const { return memory_.get_deleter().backend.get(); }

 private:
  detail::Memory memory_;
};

}  // namespace TEGEL_NAMESPACE
