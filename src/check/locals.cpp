#include <algorithm>
#include <cstring>

#include "event.hpp"
#include "source_text.hpp"

// What a thread does with its own stack.
namespace tegel::check {
namespace {

/// `if (lane == 0) x = ...; x = shuffle(x, 0);` reads the other lanes' x, and is right.
bool is_only_passed_on(const Strand& strand, const Access& access) {
  const Frame* const frame = users_frame(access.site);
  const char* const name = strand.unset.name_at(access.address);
  return frame != nullptr && only_broadcasts(frame->file, frame->line, name != nullptr ? name : "");
}

/// The array whose fence an access touches, or null.
const FencedArray* overrun_array(const Strand& strand, std::uintptr_t address, std::size_t bytes) {
  for (const FencedArray& array : strand.arrays) {
    const bool is_near = address - array.address + fence_bytes < array.bytes + 2 * fence_bytes;
    if (is_near && (address < array.address || address + bytes > array.address + array.bytes)) return &array;
  }
  return nullptr;
}

}  // namespace

void Run::check_unset(Thread& t, const Access& access) {
  // The first such read spreads NaN, and so explains all later ones.
  if (!t.block->is_checked || t.in_snapshot || !t.counted_in.empty()) return;
  if (!t.strand->unset.holds(access.address, access.bytes)) return;
  if (!is_only_passed_on(*t.strand, access)) return reporter.unset_local(t, access);
  t.strand->has_passed_unset = true;
}

void Run::check_stored(Thread& t) {
  const Access store = std::exchange(t.stored, {});
  for (std::uintptr_t word = (store.address + 3) / 4 * 4; word + 4 <= store.address + store.bytes; word += 4) {
    if (!t.counted_in.empty() || !t.block->is_checked) return;
    if (UnsetLocals::is_unset_word(word) && memory.is_value_byte(word, *t.block, false))
      reporter.unset_stored(t, store, word);
  }
}

void Run::access_local(Thread& t, const Access& access) {
  Strand& strand = *t.strand;
  if (const FencedArray* array = overrun_array(strand, access.address, access.bytes))
    return reporter.outside_fenced(t, access, *array);
  for (std::size_t i = 0; t.async != nullptr && i < t.async->lent.size(); ++i) {
    const LentRegisters& lent = t.async->lent[i];
    const bool is_in_flight = lent.is_written && lent.group >= t.async->finished_products;
    if (is_in_flight && access.address - reinterpret_cast<std::uintptr_t>(lent.fragment) < lent.bytes) {
      reporter.lent_registers(t, access.site, lent, false);
    }
  }
  if (!writes(access.action)) return check_unset(t, access);
  strand.unset.note_write(access.address, access.bytes);
  if (access.address - strand.stack < strand.writable) return;
  const auto is_lent = [&](const hooks::checker::Lent& lent) {
    return access.address - reinterpret_cast<std::uintptr_t>(lent.data) < lent.bytes;
  };
  if (std::none_of(t.turn->lent, t.turn->lent + t.turn->count, is_lent)) reporter.written_local(t, access.site);
}

void on_local_access(std::uintptr_t address, std::size_t bytes, Action action, std::uintptr_t pc) {
  Strand& strand = *watched;
  const Thread& t = *strand.thread;
  // The copy of a partly unset struct may lie in registers, whose reads nobody reports.
  for (std::size_t at = 0; !writes(action) && bytes > 4 && address % 4 == 0 && at + 4 <= bytes; at += 4)
    strand.has_passed_unset |= UnsetLocals::is_unset_word(address + at);
  // Most need no site.
  if ((t.async == nullptr || t.async->lent.empty()) && overrun_array(strand, address, bytes) == nullptr) {
    if (!writes(action) && !strand.unset.holds(address, bytes)) return;
    if (writes(action) && address - strand.stack < strand.writable) return strand.unset.note_write(address, bytes);
  }
  const Event event(pc);
  event.run.access_local(event.thread, {address, bytes, action, event.site});
}

// The calls that the `tegel` program writes into a checked source: see src/cli/rewrite/checks.cpp.
extern "C" {

void tegel_declare_unset(const char* name, const volatile void* variable, std::size_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(variable);
  if (watched == nullptr || address - watched->stack >= watched->stack_bytes) return;
  const Event event(TEGEL_CALLER);
  Strand& strand = *event.thread.strand;
  strand.watches_locals = true;
  strand.unset.declare(name, address, bytes, strand.calls.depth());
}

/// Returns the array's new place, in the middle of `room`; or outside a kernel its old one.
void* tegel_fence_array(const char* name, void* array, std::size_t bytes, char* room) {
  if (watched == nullptr) return array;
  const Event event(TEGEL_CALLER);
  Strand& strand = *event.thread.strand;
  strand.watches_locals = true;
  const auto address = reinterpret_cast<std::uintptr_t>(room + fence_bytes);
  if (std::ranges::find(strand.arrays, address, &FencedArray::address) == strand.arrays.end())
    strand.arrays.push_back({name, address, bytes, strand.calls.depth()});
  std::memset(room, 0, bytes + 2 * fence_bytes);
  return std::memcpy(room + fence_bytes, array, bytes);
}

void tegel_enter_loop() {
  Strand* const strand = std::exchange(watched, nullptr);
  if (strand != nullptr) strand->rounds.push_back({});
  watched = strand;
}

void tegel_start_round() {
  if (watched != nullptr) ++watched->rounds.back().number;
}

void tegel_leave_loop() {
  if (watched != nullptr) watched->rounds.pop_back();
}

}  // extern "C"
}  // namespace tegel::check
