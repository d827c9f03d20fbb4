#pragma once

#include "tegel/kernel/hopper/tma.hpp"
#include "tegel/runtime/launch/bind.hpp"

#ifdef TEGEL_LAUNCHES_CUDA
#include "tegel/runtime/cuda/tensor_map.hpp"
#endif

// How `launch` turns a tensor into the descriptor behind a TmaSource or a TmaTarget.
namespace TEGEL_NAMESPACE::detail {

/// Why TMA cannot take a tensor; empty if it can.
[[gnu::cold]] inline std::string tma_objection(const void* data, const AnyLayout& layout, Index element_bytes,
                                               bool writes) {
  if (layout.size() == 0) return "it has no elements";
  if (reinterpret_cast<std::uintptr_t>(data) % 16 != 0) return "its address is not a multiple of 16";
  if (layout.extent(-1) > 1 && layout.stride(-1) != 1) {
    return text("its last axis has stride ", layout.stride(-1), ", not 1");
  }
  // A store writes whole units of 16 bytes, even across the edge.
  if (const Index bytes = layout.extent(-1) * element_bytes; writes && bytes % 16 != 0) {
    return text("its rows have ", bytes, " bytes, but stores need a multiple of 16");
  }
  for (int axis = 0; axis < layout.rank(); ++axis) {
    const Index bytes = layout.stride(axis) * element_bytes;
    if (layout.extent(axis) > INT32_MAX) return text("axis ", axis, " has 2^31 elements or more");
    if (axis + 1 < layout.rank() && layout.extent(axis) > 1 && (bytes <= 0 || bytes % 16 != 0 || bytes >> 40 != 0)) {
      return text("axis ", axis, " has a stride of ", bytes, " bytes, which is no positive multiple of 16 below 2^40");
    }
  }
  return "";
}

/// The same for walking images in windows.
inline std::string im2col_objection(const AnyLayout& images, const Im2col& windows) {
  for (int axis = 0; axis < 2; ++axis) {
    const int first = windows.first[axis];
    const int last = windows.last[axis];
    if (windows.stride[axis] < 1 || windows.stride[axis] > 8) return "each stride must be from 1 to 8";
    if (first < -128 || first > 127 || last < -128 || last > 127) return "first and last must be from -128 to 127";
    if (first >= images.extent(1 + axis) + last) return "the images have no room for a window";
  }
  return "";
}

template <class X>
struct InWindows {
  X images;
  Im2col windows;
};

/// `box` lacks only the tensor's address, extents and strides.
[[gnu::noinline]] inline arch::TensorDescriptor describe_tensor(const Device& device, const void* data,
                                                                const AnyLayout& layout, hooks::BoxMap box,
                                                                bool writes) {
  if (device.sm < 90) refuse<DeviceError>("TMA needs sm_90 or later, which ", device.id, " is not");
  if (const std::string why = tma_objection(data, layout, box.element_bytes, writes); !why.empty()) {
    refuse("TMA cannot take a tensor of shape ", layout.shape(), " and strides ", layout.strides(), ": ", why,
           "; ops::copy can make one that it takes");
  }
  if (box.windows.stride[0] != 0 || box.windows.stride[1] != 0) {
    if (const std::string why = im2col_objection(layout, box.windows); !why.empty()) refuse("im2col: ", why);
  }
  box.data = static_cast<unsigned char*>(const_cast<void*>(data));
  for (int axis = 0; axis < box.rank; ++axis) {
    box.extents[axis] = static_cast<int>(layout.extent(-1 - axis));
    box.strides[axis] = box.extents[axis] > 1 ? layout.stride(-1 - axis) * box.element_bytes : 16;
  }
  arch::TensorDescriptor descriptor{};
  if (device.kind == DeviceKind::cpu) {
    descriptor.plain = box;
  } else if (hooks::encode_box_map != nullptr) {
    hooks::encode_box_map(device, box, descriptor.encoded);
  }
  return descriptor;
}

template <class Tile, int Rank, int Shares, bool Writes>
struct Binder<TensorMap<Tile, Rank, Shares, Writes>> {
  using Map = TensorMap<Tile, Rank, Shares, Writes>;
  using Bound = typename Carried<Map>::type;

  template <class X>
  static Bound from(const hooks::Backend& backend, const InWindows<X>& argument) {
    static_assert(Rank == 4 && !Writes, "im2col is for a TmaSource<Tile, 4>");
    return from(backend, argument.images, argument.windows);
  }

  template <class Argument>
  static Bound from(const hooks::Backend& backend, const Argument& argument, const Im2col& windows = {}) {
    using Stored = std::conditional_t<Map::rounds, float, typename Map::value_type>;
    using T = std::conditional_t<Writes, Stored, const Stored>;
    using Cut = typename Map::Cut;
    const auto tensor = convert_tensor<Tensor<T, typename AnyStrides<Rank>::type>>(backend, argument);
    // A target with no elements takes stores, and skips them all.
    if (Writes && tensor.size() == 0) return Bound{};
    const hooks::BoxMap box{nullptr,     Rank,   sizeof(T), {}, {}, {Cut::cols, Cut::rows}, Cut::Shape::swizzle,
                            Map::rounds, windows};
    return Bound{{describe_tensor(backend.device, tensor.data(), tensor.layout(), box, Writes), tensor.shape()}};
  }
};

}  // namespace TEGEL_NAMESPACE::detail

namespace TEGEL_NAMESPACE {

/// An argument for a `TmaSource<Tile, 4>`, which the kernel then reads by its `windows`.
template <Viewable V>
auto im2col(const V& images, const Im2col& windows) {
  return detail::InWindows<detail::ViewOf<const V>>{images.view(), windows};
}

}  // namespace TEGEL_NAMESPACE
