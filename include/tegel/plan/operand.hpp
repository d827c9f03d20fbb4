#pragma once

#include "tegel/layout/overlap.hpp"
#include "tegel/plan/dtype.hpp"
#include "tegel/plan/untyped.hpp"
#include "tegel/runtime/backend.hpp"
#include "tegel/tensor/any_tensor.hpp"

namespace TEGEL_NAMESPACE::detail {

/// A tensor whose element type, too, is a value.
struct AnyOperand : AnyLayout {
  void* data = nullptr;
  Dtype dtype = Dtype::other;
  int element_bytes = 0;
  int element_alignment = 1;
  /// The queue that allocated it, where that is known.
  const hooks::Backend* owner = nullptr;

  AnyOperand(const AnyLayout& layout, const void* address, Dtype type)
      : AnyLayout(layout),
        data(const_cast<void*>(address)),
        dtype(type),
        element_bytes(bytes_of(type)),
        element_alignment(element_bytes) {}

  template <TensorLike X>
  AnyOperand(const X& tensor) : AnyOperand(tensor.layout(), tensor.data(), dtype_of<typename X::value_type>) {
    element_bytes = sizeof(typename X::value_type);
    element_alignment = alignof(typename X::value_type);
    if constexpr (requires { tensor.owner(Trusted{}); }) owner = tensor.owner(Trusted{});
  }

  Footprint footprint() const { return {data, element_bytes, *this}; }
  Index address() const { return reinterpret_cast<std::intptr_t>(data); }

  /// The same memory with another layout, from element `offset` on.
  AnyOperand viewed(const Dims& shape, const Dims& strides, Index offset = 0) const {
    AnyOperand other = *this;
    static_cast<AnyLayout&>(other) = AnyLayout(shape, strides);
    other.data = static_cast<unsigned char*>(data) + offset * element_bytes;
    return other;
  }

  /// Its last axes, for a kernel. Those that it lacks have extent 1.
  template <int Rank>
  Untyped<Rank> last_axes() const {
    Untyped<Rank> part{data, {}, {}};
    for (int axis = 1; axis <= Rank; ++axis) {
      part.shape[Rank - axis] = axis <= rank() ? extent(-axis) : 1;
      part.strides[Rank - axis] = axis <= rank() ? stride(-axis) : 0;
    }
    return part;
  }
};

template <TensorLike X>
AnyOperand output_operand(const X& tensor) {
  static_assert(!std::is_const_v<typename X::element_type>, "cannot write to a tensor of const elements");
  return tensor;
}

}  // namespace TEGEL_NAMESPACE::detail
