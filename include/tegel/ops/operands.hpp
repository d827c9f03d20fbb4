#pragma once

#include "tegel/runtime/queue.hpp"

// The checks that every op makes before it writes anything.
namespace TEGEL_NAMESPACE::detail {

template <TensorLike X>
AnyTensor<const typename X::value_type> input_of(const Queue& q, const char* op, const char* name, const X& tensor) {
  about([&] { demand_on(q.backend(Trusted{}), tensor); }, op, ": ", name);
  return tensor;
}

template <TensorLike X>
AnyTensor<typename X::element_type> output_of(const Queue& q, const char* op, const char* name, const X& tensor) {
  static_assert(!std::is_const_v<typename X::element_type>, "cannot write to a tensor of const elements");
  const AnyLayout layout = input_of(q, op, name, tensor).layout();
  about([&] { demand_distinct_elements(layout); }, op, ": ", name);
  note_output(q.backend(Trusted{}), tensor.data(), layout, sizeof(typename X::value_type));
  return tensor;
}

/// Whether two tensors have each coordinate in the same place.
template <class T, class U>
bool is_in_place(const AnyTensor<T>& a, const AnyTensor<U>& b) {
  bool same = sizeof(T) == sizeof(U) && static_cast<const void*>(a.data()) == b.data() && a.shape() == b.shape();
  for (int axis = 0; same && axis < a.rank(); ++axis) same = a.extent(axis) == 1 || a.stride(axis) == b.stride(axis);
  return same;
}

template <class T, class U>
void demand_apart(const char* op, const AnyTensor<T>& output, const char* name, const AnyTensor<U>& input) {
  const auto distance = reinterpret_cast<std::intptr_t>(input.data()) - reinterpret_cast<std::intptr_t>(output.data());
  if (may_overlap(output.layout(), sizeof(T), input.layout(), sizeof(U), distance)) {
    refuse(op, ": the output overlaps ", name, ", which starts ", distance,
           " bytes from it; give the output memory of its own");
  }
}

}  // namespace TEGEL_NAMESPACE::detail
