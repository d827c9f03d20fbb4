#pragma once

#include "tegel/arch/message.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

/// Writes a message to standard output, in one piece.
TEGEL_FN void print(const char* format, const std::uint64_t* words) {
  std::fputs(message_text(format, words).c_str(), stdout);
}

/// Ends the calling thread, and leaves the message for the queue's next wait.
[[noreturn]] TEGEL_FN void fail(Fault* /*fault*/, const char* format, const std::uint64_t* words) {
  std::string message = message_text(format, words);
  message.pop_back();  // the newline
  throw KernelError(message);
}

}  // namespace TEGEL_NAMESPACE::detail::arch
