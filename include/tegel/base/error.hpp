#pragma once

#include <stdexcept>
#include <string>
#include <type_traits>

#include "tegel/base/index.hpp"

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
struct MemoryError : Error {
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

/// The parts one after another. A part is text, a number, or anything with a `to_string` beside it.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string result;
  const auto append = [&result]<class Part>(const Part& part) {
    if constexpr (std::is_convertible_v<const Part&, std::string>) {
      result += part;
    } else {
      using std::to_string;
      result += to_string(part);
    }
  };
  (append(parts), ...);
  return result;
}

/// Throws E with the parts as its message. Out of line, so that a check costs its caller one branch.
template <class E = ArgumentError, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(Parts... parts) {
  throw E(text(parts...));
}

}  // namespace TEGEL_NAMESPACE::detail
