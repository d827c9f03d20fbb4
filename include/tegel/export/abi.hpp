#pragma once

#include <cstdint>

#include "tegel/base/host_hooks.hpp"
#include "tegel/runtime/backend.hpp"

// What passes between a library of exported functions and the Python module that loads it. It is plain data, because
// the two may come from different compilers.
namespace tegel::hooks::exported {

/// An element type. DLPack gives the code.
struct Dtype {
  int code;
  int bits;
  const char* name;
  const char* spelling;
};

inline constexpr Dtype dtypes[] = {{6, 8, "bool", "bool"},
                                   {0, 8, "int8", "::std::int8_t"},
                                   {0, 16, "int16", "::std::int16_t"},
                                   {0, 32, "int32", "::std::int32_t"},
                                   {0, 64, "int64", "::std::int64_t"},
                                   {1, 8, "uint8", "::std::uint8_t"},
                                   {1, 16, "uint16", "::std::uint16_t"},
                                   {1, 32, "uint32", "::std::uint32_t"},
                                   {1, 64, "uint64", "::std::uint64_t"},
                                   {2, 16, "float16", "::tegel::f16"},
                                   {2, 32, "float32", "float"},
                                   {2, 64, "float64", "double"},
                                   {4, 16, "bfloat16", "::tegel::bf16"},
                                   {10, 8, "float8_e4m3fn", "::tegel::e4m3"},
                                   {12, 8, "float8_e5m2", "::tegel::e5m2"}};

/// The position in `dtypes`, or -1.
constexpr int find_dtype(int code, int bits) {
  int position = 0;
  for (const Dtype& dtype : dtypes) {
    if (dtype.code == code && dtype.bits == bits) return position;
    ++position;
  }
  return -1;
}

/// A `large` integer is one from 2^63 up, of which `Value::integer` holds the bits.
enum class Kind : int { none, boolean, integer, large, real, integers, tensor };

inline constexpr int most_axes = 8;
inline constexpr int most_arguments = 64;

/// An argument or a result. A list of integers lies in `shape`.
struct Value {
  Kind kind;
  std::int64_t integer;
  double real;
  void* data;
  int dtype;
  bool is_read_only;
  int rank;
  std::int64_t shape[most_axes];
  std::int64_t strides[most_axes];
};

/// Python has an exception for each but the first, in this order.
enum class Status : int { done, type, argument, limit, memory, device, kernel, check, other };

/// A `profile` leaves its tables in the message. A `trial` undoes its writes, and gives the least of several times.
enum class Mode : int { run, profile, trial };

struct Call {
  const Value* arguments;
  int count;
  /// Where all its tensors lie; -1 for the CPU.
  int gpu;
  void* stream;
  /// On a GPU, that of the library whose stream it is.
  Allocator allocator;
  bool waits;
  Mode mode;

  Value result;
  /// The argument at fault, or -1.
  int culprit;
  /// Why it failed, or else the checker's warnings, or null. It lasts until this thread's next call.
  const char* message;
};

using Entry = Status (*)(Call& call);

/// One TEGEL_EXPORT. The symbol `tegel_exports` is a function that takes the Host and returns the last.
struct Function {
  const char* name;
  /// The macro's other arguments, as text.
  const char* parameters;
  /// Null for a template, unless the library was built for one instance of it; and in a library that is only a list.
  Entry entry;
  /// The parameters after the queue; -1 for a template.
  int count;
  /// A bit for each that is a writable tensor.
  std::uint64_t outputs;
  /// Whether it comes from TEGEL_EXPORT_KERNEL. Then a call has two more arguments at its end, for the grid.
  bool is_kernel;
  const Function* previous;
};

}  // namespace tegel::hooks::exported
