#include "spin.hpp"

#include <unwind.h>

namespace tegel::check {
namespace {

// As DWARF numbers them.
#ifdef __aarch64__
constexpr int saved_registers[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 73, 74, 75, 76, 77, 78, 79};
#else
constexpr int saved_registers[] = {3, 6, 12, 13, 14, 15};
#endif

}  // namespace

std::uint64_t state_of(const Thread& t, Site site) {
  struct Search {
    std::uintptr_t pc, end;
    std::uint64_t digest;
  } search{return_address_of(site), t.strand->stack + t.strand->stack_bytes, site};
  const auto visit = [](_Unwind_Context* frame, void* data) {
    Search& state = *static_cast<Search*>(data);
    if (_Unwind_GetIP(frame) != state.pc) return _URC_NO_REASON;
    for (const int number : saved_registers) state.digest = mixed(state.digest, _Unwind_GetGR(frame, number));
    for (std::uintptr_t at = _Unwind_GetCFA(frame); at + 8 <= state.end; at += 8) {
      state.digest = mixed(state.digest, *reinterpret_cast<const std::uint64_t*>(at));
    }
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &search);
  return search.digest;
}

}  // namespace tegel::check
