#pragma once

#include "tegel/arch/opencl/atomic.hpp"

// OpenCL's printf takes only literal formats and strings, so the host formats messages from the queue's journal.
namespace TEGEL_NAMESPACE::detail::arch {
namespace cl {

using hooks::opencl::Journal;

/// Returns a message's length in words, and writes it unless `to` is null. Strings are cut after `most` bytes in all.
TEGEL_DEVICE_ONLY inline unsigned spell(std::uint64_t* to, const char* format, const std::uint64_t* values,
                                        unsigned count, unsigned most) {
  char* const text = to != nullptr ? reinterpret_cast<char*>(to + 2 + count) : nullptr;
  unsigned used = 0;
  unsigned next = 0;
  const char* piece = format;
  for (const char* rest = format; piece != nullptr;) {
    for (bool last = false; !last; ++used, ++piece) {
      last = *piece == '\0' || used >= most;
      if (to != nullptr) text[used] = last ? '\0' : *piece;
    }
    for (piece = nullptr; piece == nullptr && *rest != '\0'; ++rest) {
      if (*rest != '%') continue;
      if (rest[1] == 's') piece = reinterpret_cast<const char*>(values[next]);
      if (to != nullptr) to[2 + next] = piece != nullptr ? used : values[next];
      ++next;
    }
  }
  const unsigned length = 2 + count + (used + 7) / 8;
  if (to != nullptr) to[0] = length, to[1] = count;
  return length;
}

[[gnu::noinline]] TEGEL_DEVICE_ONLY inline void record_output(Journal& journal, const char* format,
                                                              const std::uint64_t* values, unsigned count) {
  constexpr unsigned most = 8 * Journal::output_words;
  const unsigned length = spell(nullptr, format, values, count, most);
  std::uint32_t used = load(&journal.counts.used_words, device_scope, relaxed);
  while (used + length <= Journal::output_words) {
    const std::uint32_t old = swap_if(&journal.counts.used_words, device_scope, relaxed, relaxed, used + length, used);
    if (old == used) return static_cast<void>(spell(journal.output + used, format, values, count, most));
    used = old;
  }
  add(&journal.counts.lost_messages, device_scope, relaxed, 1);
}

[[gnu::noinline]] TEGEL_DEVICE_ONLY inline void record_fault(Journal& journal, const char* format,
                                                             const std::uint64_t* values, unsigned count) {
  // Each string that is cut still takes a byte.
  constexpr unsigned most = 8 * (Journal::fault_words - 2 - max_message_words) - 2 * max_message_words;
  if (exchange(&journal.counts.faults, device_scope, relaxed, 1) == 0)
    spell(journal.fault, format, values, count, most);
}

}  // namespace cl

template <int Count>
TEGEL_FN void print(const char* format, const std::uint64_t (&words)[Count]) {
  cl::record_output(*tegel_journal(), format, words, Count);
}

template <int Count>
[[noreturn]] TEGEL_FN void fail(Fault* /*fault*/, const char* format, const std::uint64_t (&words)[Count],
                                bool /*in_warpgroup*/ = false) {
  cl::record_fault(*tegel_journal(), format, words, Count);
  tegel_exit();
}

}  // namespace TEGEL_NAMESPACE::detail::arch
