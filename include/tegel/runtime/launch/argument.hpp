#pragma once

#include "tegel/kernel/shared.hpp"
#include "tegel/layout/overlap.hpp"
#include "tegel/runtime/buffer.hpp"
#include "tegel/tensor/any_tensor.hpp"

// From what a caller passes to what a kernel takes.
namespace TEGEL_NAMESPACE::detail {

/// Refuses memory that the queue's kernels cannot reach. `owner` is the queue that allocated it, where that is known.
#ifndef TEGEL_RUNTIME_FN
void demand_reachable(const hooks::Backend& backend, const void* data, const hooks::Backend* owner);
#else
[[gnu::noinline]] TEGEL_RUNTIME_FN void demand_reachable(const hooks::Backend& backend, const void* data,
                                                         const hooks::Backend* owner) {
  if (data == nullptr) refuse("the tensor has elements, but its address is null");
  if (owner == &backend || (owner != nullptr && owner->device.id == backend.device.id)) return;
  const std::string place = owner != nullptr ? text("on ", owner->device.id.c_str()) : backend.foreign_place(data);
  if (place.empty()) return;
  refuse("the tensor lies ", place.c_str(), ", but the queue runs on ", backend.device.id.c_str(),
         "; upload it there first");
}
#endif

template <class X>
void demand_on(const hooks::Backend& backend, const X& tensor) {
  if (tensor.size() == 0) return;
  if constexpr (requires { tensor.owner(Trusted{}); }) {
    demand_reachable(backend, tensor.data(), tensor.owner(Trusted{}));
  } else {
    demand_reachable(backend, tensor.data(), nullptr);
  }
}

/// Lets a trial of `tune` save a tensor that is about to be written.
template <class L>
void note_output(const hooks::Backend& backend, const void* data, const L& layout, Index element_bytes) {
  if (hooks::trial == nullptr || layout.size() == 0) return;
  const auto at = [&](Index offset) { return reinterpret_cast<std::uintptr_t>(data) + offset * element_bytes; };
  hooks::trial->will_write(backend, {at(layout.min_offset()), at(layout.max_offset() + 1)});
}

/// The same for whatever the tensors and pointers inside a value lead to.
template <class T>
void note_pointers_in([[maybe_unused]] const hooks::Backend& backend, [[maybe_unused]] const T& value) {
  if constexpr (alignof(T) >= alignof(void*) && !std::is_arithmetic_v<T>) {
    if (hooks::trial != nullptr) hooks::trial->may_write_through(backend, std::addressof(value), sizeof(T));
  }
}

/// Refuses an output in which two coordinates are one element.
inline void demand_distinct_elements(const AnyLayout& layout) {
  if (may_repeat_offsets(layout)) {
    refuse("an output of shape ", layout.shape(), " has strides ", layout.strides(),
           ", which repeat elements; an output needs distinct ones, and an input const ones");
  }
}

/// Calls f(), and says in any refusal what was being looked at.
template <class F, class... Subject>
decltype(auto) about(F f, Subject... subject) {
  try {
    return f();
  } catch (const ArgumentError& error) {
    refuse(subject..., ": ", error.what());
  }
}

template <class Param, class Argument>
Param convert_tensor(const hooks::Backend& backend, const Argument& argument) {
  using T = typename Param::element_type;
  using L = typename Param::layout_type;
  static_assert(Viewable<const Argument> || TensorLike<Argument>,
                "a kernel's tensor parameter needs a buffer or a view");
  using Given = typename Argument::element_type;
  static_assert(std::is_same_v<const T, const Given>, "a tensor's element type must be that of the kernel's parameter");
  static_assert(std::is_const_v<T> || !std::is_const_v<Given>,
                "a kernel's writable parameter cannot take a tensor of const elements");
  if constexpr (Viewable<const Argument>) {
    static_assert(Argument::rank == L::rank, "a tensor's rank must be that of the kernel's parameter");
  }
  demand_on(backend, argument);
  const auto param = static_cast<Param>(argument);
  if constexpr (!std::is_const_v<T> && order_of<L> == Order::any && L::Leaves::rank <= max_rank) {
    demand_distinct_elements(param.layout().leaves());
  }
  if constexpr (!std::is_const_v<T>) note_output(backend, param.data(), param.layout(), sizeof(T));
  return param;
}

template <class Param, class Argument>
Param convert_argument([[maybe_unused]] const hooks::Backend& backend, const Argument& argument) {
  if constexpr (is_shared<Param>) {
    static_assert(std::is_constructible_v<Param, Argument>,
                  "a Shared parameter with run-time extents takes an integer, a Coord or a layout");
    return Param(argument);
  } else if constexpr (is_tensor<Param>) {
    return convert_tensor<Param>(backend, argument);
  } else if constexpr (std::is_integral_v<Param> && !std::is_same_v<Param, bool>) {
    static_assert(Integer<Argument> || std::is_enum_v<Argument>, "a kernel's integer parameter needs an integer");
    using Given = std::conditional_t<std::is_unsigned_v<Argument>, std::uint64_t, Index>;
    using Taken = std::conditional_t<std::is_unsigned_v<Param>, std::uint64_t, Index>;
    const auto param = static_cast<Param>(argument);
    if (!std::cmp_equal(static_cast<Taken>(param), static_cast<Given>(argument))) {
      refuse(static_cast<Given>(argument), " does not fit the parameter's type, ",
             std::is_signed_v<Param> ? "a signed" : "an unsigned", " integer of ", 8 * sizeof(Param), " bits");
    }
    return param;
  } else {
    static_assert(std::is_convertible_v<const Argument&, Param>,
                  "an argument does not convert to the kernel's parameter");
    auto param = static_cast<Param>(argument);
    note_pointers_in(backend, param);
    return param;
  }
}

}  // namespace TEGEL_NAMESPACE::detail
