#pragma once

#include <cstring>

#include "tegel/arch/target.hpp"

// A kernel's message is a printf format, with only %lld, %llu, %.7g, %.15g, %s, %c and %p, and a 64-bit word for each
// of them.
namespace TEGEL_NAMESPACE::detail::arch {

/// CUDA's printf takes no more.
inline constexpr int max_message_words = 32;
inline constexpr int max_format_bytes = 384;

/// Where a GPU leaves the first failed assertion for the host. The word of a %s is an offset into `strings`.
struct Fault {
  unsigned raised;
  char format[max_format_bytes];
  std::uint64_t words[max_message_words];
  char strings[1024];
  /// The `launch_number` of the last launch that failed, until the host takes the fault.
  std::uint64_t stopped_launch;
};

#ifdef TEGEL_HAS_HOST
/// The message as text. The word of a %s counts from the address `strings`.
inline std::string message_text(const char* format, const std::uint64_t* words, std::uintptr_t strings = 0) {
  std::string result;
  for (; *format != '\0'; ++format) {
    if (*format != '%') {
      result += *format;
      continue;
    }
    const int digits = format[1] == '.' && format[2] == '7' ? 7 : 15;
    format += std::strcspn(format, "ducsgp");
    const std::uint64_t word = *words++;
    double real = 0;
    std::memcpy(&real, &word, sizeof real);
    char number[32] = {};
    if (*format == 'd') result += std::to_string(static_cast<std::int64_t>(word));
    if (*format == 'u') result += std::to_string(word);
    if (*format == 'c') result += static_cast<char>(word);
    if (*format == 's') result += reinterpret_cast<const char*>(strings + word);  // NOLINT(performance-no-int-to-ptr)
    if (*format == 'g') std::snprintf(number, sizeof number, "%.*g", digits, real);
    if (*format == 'p') std::snprintf(number, sizeof number, "%#llx", static_cast<unsigned long long>(word));
    result += number;
  }
  return result;
}
#endif

}  // namespace TEGEL_NAMESPACE::detail::arch
