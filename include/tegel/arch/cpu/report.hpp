#pragma once

#include "tegel/arch/message.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

/// Writes a message to standard output, in one piece.
TEGEL_FN void print(const char* format, const std::uint64_t* words) {
  if constexpr (is_checked) {
    if (hooks::checker::is_muted()) return;
  }
  TEGEL_TELL_CHECKER(stop_watching());
  std::fputs(message_text(format, words).c_str(), stdout);
  TEGEL_TELL_CHECKER(start_watching());
}

/// Ends the calling thread, and leaves the message for the queue's next wait.
[[noreturn]] TEGEL_FN void fail(Fault* /*fault*/, const char* format, const std::uint64_t* words,
                                bool /*in_warpgroup*/ = false) {
  TEGEL_TELL_CHECKER(about_to_fail());
  std::string message = message_text(format, words);
  message.pop_back();  // the newline
  throw KernelError(message);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
