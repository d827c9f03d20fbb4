#pragma once

#include "tegel/arch/message.hpp"
#include "tegel/runtime/backend.hpp"

// Where kernels on GPUs leave their faults. Reading them takes neither <cuda.h> nor the driver.
namespace TEGEL_NAMESPACE::detail::cuda {

/// A page that the GPU can write. It belongs to a stream, so a fault outlives the queue that adopted it.
struct alignas(4096) FaultRecord {
  arch::Fault fault;
  /// The address of `fault` for kernels.
  arch::Fault* on_gpu;
  int gpu;
  void (*wait_for_gpu)(int gpu);
  CUstream_st* stream;
  bool in_use;
  FaultRecord* next;

  bool is_raised() const { return __atomic_load_n(&fault.raised, __ATOMIC_ACQUIRE) != 0; }

  /// The fault's message, or nothing. The kernel that failed must have ended.
  std::string take() {
    if (!is_raised()) return "";
    const arch::Fault copy = fault;
    fault.stopped_launch = 0;
    if (__atomic_exchange_n(&fault.raised, 0, __ATOMIC_ACQ_REL) == 0) return "";
    std::string message = arch::message_text(copy.format, copy.words, reinterpret_cast<std::uintptr_t>(copy.strings));
    message.pop_back();  // the newline
    return message;
  }
};

/// The records of all streams. It only grows, and is read without the lock.
struct FaultList {
  FaultRecord* newest = nullptr;
  bool locked = false;

  FaultRecord* first() const { return __atomic_load_n(&newest, __ATOMIC_ACQUIRE); }

  /// The message of a fault on any stream of a GPU, or nothing. Only where there is one does it wait for the GPU: the
  /// launch's other threads would report it again.
  std::string take(int gpu) const {
    for (FaultRecord* record = first(); record != nullptr; record = record->next) {
      if (record->gpu != gpu || !record->is_raised()) continue;
      record->wait_for_gpu(gpu);
      return record->take();
    }
    return "";
  }
};

inline FaultList own_faults;
/// Shared libraries see each other's faults if each points this at the same list, before it opens or adopts a queue.
inline FaultList* faults = &own_faults;

}  // namespace TEGEL_NAMESPACE::detail::cuda
