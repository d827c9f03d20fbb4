#pragma once

#include <type_traits>

#include "tegel/base/index.hpp"

#ifdef TEGEL_HAS_HOST
#include <cstdio>
#include <stdexcept>
#include <string>

namespace tegel {

/// The base of everything that the library throws.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A shape, stride, alignment, size or address that does not fit its use.
struct ArgumentError : Error {
  using Error::Error;
};

/// More threads, blocks or shared memory than the device allows.
struct LimitError : Error {
  using Error::Error;
};

/// An allocation that the device cannot serve.
struct OutOfMemoryError : Error {
  using Error::Error;
};

/// No such device, or a failure in its driver.
struct DeviceError : Error {
  using Error::Error;
};

/// A fault inside a kernel, thrown by the queue's next `wait` or `download`.
struct KernelError : Error {
  using Error::Error;
};

}  // namespace tegel

namespace TEGEL_NAMESPACE::detail {

// Messages are put together by these few functions, kept out of line: inlined string code would more than double the
// time it takes to compile a small program.
[[gnu::cold, gnu::noinline]] inline void append(std::string& out, const char* part) { out += part; }

template <class Part>
[[gnu::cold, gnu::noinline]] void append(std::string& out, const Part& part) {
  if constexpr (std::is_same_v<Part, std::string>) {
    out += part;
  } else if constexpr (std::is_convertible_v<Part, const char*>) {
    append(out, static_cast<const char*>(part));
  } else if constexpr (Integer<Part>) {
    char digits[24];
    std::snprintf(digits, sizeof digits, std::is_unsigned_v<Part> ? "%llu" : "%lld", static_cast<long long>(part));
    append(out, static_cast<const char*>(digits));
  } else {
    append(out, to_string(part));
  }
}

/// The parts one after another. A part is text, an integer, or anything with a `to_string` beside it.
template <class... Parts>
std::string text(Parts... parts) {
  std::string result;
  (append(result, parts), ...);
  return result;
}

template <class E>
[[noreturn, gnu::cold, gnu::noinline]] void raise(const std::string& message) {
  throw E(message);
}

/// Throws E with the parts as its message. Out of line, so that a check costs its caller one branch.
template <class E = ArgumentError, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Parts... parts) {
  std::string message;
  (append(message, parts), ...);
  raise<E>(message);
}

}  // namespace TEGEL_NAMESPACE::detail
#endif
