#pragma once

#include <cstdint>
#include <type_traits>

#include "tegel/cuda/types.hpp"

namespace tegel::hooks::checker {
void start_watching();
void stop_watching();
}  // namespace tegel::hooks::checker

// What rewritten CUDA calls, and what the intrinsics stand on.
namespace tegel::plain {

namespace api {

// The library sets them whenever a thread goes on.
#ifdef TEGEL_SETS_BUILT_INS
extern constinit thread_local uint3 threadIdx, blockIdx;
extern constinit thread_local dim3 blockDim, gridDim;
#else
extern constinit thread_local const uint3 threadIdx, blockIdx;
extern constinit thread_local const dim3 blockDim, gridDim;
#endif
inline constexpr int warpSize = 32;

}  // namespace api

/// These two come before anything else. In lockstep, each volatile access lets the block's other threads go first.
bool use_checker();
bool run_in_lockstep();

/// What the checker needs to know of the elements of an array.
struct ElementType {
  std::size_t bytes;
  /// Zeroes an element's padding. Null where the compiler cannot tell.
  void (*clear_padding)(void* element);
  std::size_t alignment;
};

template <class Element>
constexpr ElementType element_type() {
  if constexpr (std::is_function_v<Element> || !requires { sizeof(Element); }) {
    return {1, nullptr, 1};
  } else if constexpr (std::is_scalar_v<Element> || std::has_unique_object_representations_v<Element>) {
    return {sizeof(Element), [](void*) {}, alignof(Element)};
#if __has_builtin(__builtin_clear_padding)
  } else if constexpr (std::is_trivially_copyable_v<Element>) {
    return {sizeof(Element), [](void* one) { __builtin_clear_padding(static_cast<std::remove_cv_t<Element>*>(one)); },
            alignof(Element)};
#endif
  } else {
    return {sizeof(Element), nullptr, alignof(Element)};
  }
}

struct Argument {
  const char* name;
  const volatile void* object;
  std::size_t bytes;
  /// For a pointer; otherwise zeros.
  ElementType pointee;
  bool is_const;
};

template <class Value>
Argument argument(const char* name, const Value& value) {
  return {name, __builtin_addressof(value), sizeof value, {}, false};
}

template <class Element>
Argument argument(const char* name, Element* const& pointer) {
  return {name, &pointer, sizeof pointer, element_type<Element>(), std::is_const_v<Element>};
}

template <class Element>
Argument argument(const char* name, Element* const __restrict__& pointer) requires(!std::is_function_v<Element>) {
  return {name, (const void*)&pointer, sizeof pointer, element_type<Element>(), std::is_const_v<Element>};
}

struct Kernel {
  const char* name;
  /// From `__launch_bounds__`, or 0.
  unsigned most_threads;
  void (*run_thread)(const void* body);
  const void* body;
  const Argument* arguments;
  int count;
};

/// What stands between <<< and >>>, for the next launch.
void configure(dim3 blocks, dim3 threads, std::size_t shared_bytes = 0, cudaStream_t stream = nullptr);
void launch(const Kernel& kernel);

template <class Body, class... Arguments>
void launch(const char* name, unsigned most_threads, const Body& body, const Arguments&... arguments) {
  const auto run_thread = [](const void* original) {
    Body own = *static_cast<const Body*>(original);
#ifdef TEGEL_CHECKED
    hooks::checker::start_watching();
    own();
    hooks::checker::stop_watching();
#else
    own();
#endif
  };
  const Argument all[] = {arguments..., {}};
  launch({name, most_threads, run_thread, &body, all, sizeof...(arguments)});
}

constexpr unsigned first_of(unsigned threads, unsigned /*blocks*/ = 0, unsigned /*cluster*/ = 0) { return threads; }

/// The thread has come to its kernel's end with no `return`.
void note_last_brace();

/// For a `__device__`, `__constant__` or `__managed__` one.
bool add_variable(const char* name, const volatile void* address, std::size_t bytes, std::size_t element_bytes,
                  bool is_managed);

template <class Variable>
bool add_variable(const char* name, const Variable& variable, bool is_managed) {
  return add_variable(name, __builtin_addressof(variable), sizeof variable, sizeof(std::remove_all_extents_t<Variable>),
                      is_managed);
}

struct SharedVariable {
  ElementType element;
  /// An `extern` one has 0 for its first extent.
  int rank;
  std::int64_t shape[4];
};

/// The calling block's copy.
void* shared(const SharedVariable& variable, const char* name);

/// `Key` tells it from other variables of its type.
template <class Variable, class Key>
Variable& shared(const char* name) {
  static_assert(std::rank_v<Variable> <= 4, "without a GPU, a __shared__ array may have at most 4 axes");
#ifndef TEGEL_CHECKED
  if constexpr (!std::is_unbounded_array_v<Variable>) {
    alignas(128) alignas(Variable) static thread_local unsigned char bytes[sizeof(Variable)];
    return *reinterpret_cast<Variable*>(bytes);
  }
#endif
  static constexpr SharedVariable described{
      element_type<std::remove_all_extents_t<Variable>>(),
      std::rank_v<Variable>,
      {std::extent_v<Variable, 0>, std::extent_v<Variable, 1>, std::extent_v<Variable, 2>, std::extent_v<Variable, 3>}};
  return *static_cast<Variable*>(shared(described, name));
}

/// The block's barrier. Returns how many threads voted true.
int barrier(bool vote);

/// Lanes meet only in calls of one kind. Only a `barrier` orders memory.
enum class Meeting : std::uint8_t { barrier, shuffle, vote, gather, convergence };

/// What the lanes of a meeting gave.
struct Lanes {
  std::uint64_t values[32];
  unsigned present;
};

/// Waits for those lanes of the mask that have not ended. The result lasts until the thread's next meeting.
const Lanes& meet(Meeting kind, unsigned mask, std::uint64_t value);
std::uint64_t shuffle(unsigned mask, std::uint64_t value, int source);

/// The lanes that are at this same call.
unsigned converged_lanes();

/// Adds a warp's product of m by k and k by n. Each lane has every 32nd element of the factors, in row-major order, and
/// the sums at the `places` of such an order.
void multiply_in_warp(int m, int n, int k, const double* left, const double* right, double* sums, const int* places);

/// The thread may be waiting for memory to change.
void poll();

// For the host and for kernels.
[[gnu::format(printf, 1, 2)]] int print(const char* format, ...);
[[noreturn]] void fail_assertion(const char* condition, const char* file, unsigned line, const char* function);
[[noreturn]] void trap();

std::uint16_t narrow(double value, bool to_bfloat16);
float widen(std::uint16_t bits, bool from_bfloat16);

template <class To, class From>
To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  return __builtin_bit_cast(To, from);
}

}  // namespace tegel::plain
