#pragma once

#include <utility>

#include "tegel/runtime/cuda/driver.hpp"

// Where an address lies.
namespace TEGEL_NAMESPACE::detail::cuda {

struct Residence {
  /// Whether CUDA allocated, pinned or manages it.
  bool is_registered;
  /// The GPU in whose own memory it lies, or -1.
  int gpu;
};

inline Residence residence_of(const void* address) {
  unsigned type = 0;
  unsigned is_managed = 0;
  int gpu = -1;
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                 CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  void* answers[] = {&type, &is_managed, &gpu};
  driver().cuPointerGetAttributes(3, asked, answers, device_pointer(address));
  return {type != 0, type == CU_MEMORYTYPE_DEVICE && is_managed == 0 ? gpu : -1};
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

}  // namespace TEGEL_NAMESPACE::detail::cuda
