#include "host_memory.hpp"

#include <link.h>

#include <map>
#include <set>

#include "reporter.hpp"
#include "timeline.hpp"

namespace tegel::check {
namespace {

/// From the end of each stretch to its start.
std::map<std::uintptr_t, std::uintptr_t>& views() {
  static auto* const all = new std::map<std::uintptr_t, std::uintptr_t>;
  return *all;
}

/// By their ends.
std::map<std::uintptr_t, DeviceVariable>& variables() {
  static auto* const all = new std::map<std::uintptr_t, DeviceVariable>;
  return *all;
}

}  // namespace

void add_view(std::uintptr_t begin, std::uintptr_t end) {
  auto near = views().lower_bound(begin);
  for (; near != views().end() && near->second <= end; near = views().erase(near)) {
    begin = std::min(begin, near->second);
    end = std::max(end, near->first);
  }
  views()[end] = begin;
}

bool is_viewed(std::uintptr_t address, std::size_t bytes) {
  const auto found = views().lower_bound(address + bytes);
  return found != views().end() && found->second <= address;
}

void add_variable(DeviceVariable variable) {
  DeviceAddresses::count(variable.address, variable.bytes, 1);
  const std::uintptr_t end = variable.address + variable.bytes;
  variables()[end] = std::move(variable);
}

void remove_variable(std::uintptr_t address) {
  const auto found = variables().upper_bound(address);
  DeviceAddresses::count(address, found->second.bytes, -1);
  variables().erase(found);
}

DeviceVariable* variable_at(std::uintptr_t address) {
  const auto found = variables().upper_bound(address);
  return found != variables().end() && found->second.address <= address ? &found->second : nullptr;
}

Segment segment_of(std::uintptr_t address) {
  struct Search {
    std::uintptr_t address;
    Segment found;
  } search{address, Segment::none};
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    Search& state = *static_cast<Search*>(data);
    for (const auto* part = object->dlpi_phdr; part != object->dlpi_phdr + object->dlpi_phnum; ++part) {
      if (state.address - object->dlpi_addr - part->p_vaddr >= part->p_memsz) continue;
      if (part->p_type == PT_GNU_RELRO) return state.found = Segment::constants, 1;
      if (part->p_type == PT_LOAD) state.found = (part->p_flags & PF_W) != 0 ? Segment::variables : Segment::constants;
    }
    return static_cast<int>(state.found != Segment::none);
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

void DeviceAddresses::count(std::uintptr_t address, std::size_t bytes, int change) {
  for (std::uintptr_t at = address / granule * granule; at < address + bytes; at += granule) slot(at) += change;
}

bool may_copy(const char* deed, const void* memory, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const Allocation* const buffer = allocation_at(address);
  if (buffer == nullptr) return true;
  if (buffer->written != nullptr && Extent{buffer->data, buffer->data + buffer->bytes}.holds(address, bytes))
    return true;
  if (buffer->written == nullptr) {
    report_in_host("use-after-free",
                   detail::text(deed, " uses ", buffer_text(*buffer), ", but it was freed", at_text(buffer->freed)));
  } else {
    report_in_host("out-of-bounds",
                   detail::text(deed, " uses ", bytes, " bytes at byte ", static_cast<Index>(address - buffer->data),
                                " of ", buffer_text(*buffer), ", which has ", buffer->bytes));
  }
  return false;
}

void on_host_access(std::uintptr_t address, std::size_t bytes, bool is_write, std::uintptr_t pc) {
  if (BigLock::is_held()) return;
  const BigLock lock;
  const Allocation* const buffer = allocation_at(address);
  const DeviceVariable* const variable = buffer == nullptr ? variable_at(address) : nullptr;
  if (buffer == nullptr ? variable == nullptr : buffer->home == Home::cpu || buffer->written == nullptr) return;

  // Finding a line takes far longer than an access.
  static auto* const reported = new std::set<std::pair<Index, std::uintptr_t>>;
  const std::pair key(Ledger::current().number, pc);
  if (reported->contains(key)) return;
  const std::string deed = is_write ? "host code writes" : "host code reads";
  if (buffer != nullptr ? buffer->home == Home::both : variable->is_managed) {
    const char* const fix = variable != nullptr && variable->element_bytes == 0
                                ? "take the pointer anew after each copy, from data() or begin(), which wait for it"
                                : "synchronize with the device or with that stream first";
    if (Timeline::check_host_access(deed, address, bytes, is_write, fix)) reported->insert(key);
    return;
  }
  reported->insert(key);
  const char* fix = buffer == nullptr ? "use cudaMemcpyToSymbol and cudaMemcpyFromSymbol" : "use upload and download";
  if (buffer != nullptr && buffer->home == Home::cuda) fix = "use cudaMemcpy, or allocate with cudaMallocManaged";
  report_in_host("host-access", deed + ' ' + memory_text(address) + ", which lies on the device",
                 {std::string("that works only on the CPU; ") + fix});
}

}  // namespace tegel::check
