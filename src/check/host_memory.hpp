#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>

// The border between the host's memory and the device's, which a GPU enforces and a CPU does not.
namespace tegel::check {

/// Host memory that a program has made a tensor of, or has handed to the device in another way.
void add_view(std::uintptr_t begin, std::uintptr_t end);
bool is_viewed(std::uintptr_t address, std::size_t bytes);

/// A `__device__` or `__constant__` variable of plain CUDA; or a `PinnedBuffer`, whose elements have no known size.
struct DeviceVariable {
  std::uintptr_t address;
  std::size_t bytes;
  std::size_t element_bytes;
  std::string name;
  bool is_managed;
};

void add_variable(DeviceVariable variable);
void remove_variable(std::uintptr_t address);
DeviceVariable* variable_at(std::uintptr_t address);

enum class Segment : std::uint8_t { none, constants, variables };

/// Where an address lies in the program's static data.
Segment segment_of(std::uintptr_t address);

/// Tells most of the host's own addresses from those of the device's memory, at the cost of one load.
class DeviceAddresses {
 public:
  static bool may_hold(std::uintptr_t address) { return slot(address).load(std::memory_order_relaxed) != 0; }
  /// With 1 or -1.
  static void count(std::uintptr_t address, std::size_t bytes, int change);

 private:
  static constexpr std::size_t granule = std::size_t{1} << 16;
  static std::atomic<std::uint32_t>& slot(std::uintptr_t address) {
    return counts_[address / granule % counts_.size()];
  }

  static inline constinit std::array<std::atomic<std::uint32_t>, 1 << 16> counts_{};
};

/// Whether host code may copy to or from these bytes. If not, that is a finding.
bool may_copy(const char* deed, const void* memory, std::size_t bytes);

/// For an access by host code, from `pc`, to an address that `may_hold`.
void on_host_access(std::uintptr_t address, std::size_t bytes, bool is_write, std::uintptr_t pc);

}  // namespace tegel::check
