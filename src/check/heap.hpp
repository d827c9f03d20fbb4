#pragma once

#include <cstddef>
#include <cstdint>

#include "sites.hpp"

// The buffers of checked queues. Each has empty room on both sides. A freed one stays in quarantine, where a use of it
// is recognised, until later ones need the address space.
namespace tegel::check {

/// Who may use a buffer: anybody at any time; only the kernels of Tegel or of plain CUDA; or the host too, in between.
enum class Home : std::uint8_t { cpu, device, cuda, both };

struct Allocation {
  std::uintptr_t data;
  std::size_t bytes;
  std::size_t margin;
  /// A bit for each byte that an upload or a kernel has written. Null once the buffer is freed.
  std::uint8_t* written;
  Site allocated;
  Site freed;
  Home home;
};

/// Null where there is no room.
void* allocate_buffer(std::size_t bytes, Home home);
void free_buffer(void* data);

/// The buffer that lies at or around an address, if any.
const Allocation* allocation_at(std::uintptr_t address);

void mark_written(const Allocation& buffer, std::uintptr_t address, std::size_t bytes);

/// Fresh memory holds a NaN with a rare payload, in every aligned word. A byte that no longer does has been written,
/// even if by code that the checker cannot see.
void poison(std::uintptr_t address, std::size_t bytes);
bool is_poisoned(std::uintptr_t address);

/// Zeroed pages, which take memory only once they are touched. Null where there is no room.
void* map_pages(std::size_t bytes);

}  // namespace tegel::check
