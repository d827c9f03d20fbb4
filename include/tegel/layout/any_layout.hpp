#pragma once

#include <string>

#include "tegel/layout/layout.hpp"
#include "tegel/layout/swizzle.hpp"

namespace TEGEL_NAMESPACE {

namespace detail {

template <class R>
concept IntegerRange = std::is_integral_v<std::remove_cvref_t<decltype(*std::begin(std::declval<const R&>()))>>;

}  // namespace detail

/// Up to `max_rank` integers: a shape or strides. Made from a braced list, a `Coord` or any range of integers.
class Dims {
 public:
  Dims() = default;

  template <detail::Integer... I>
  Dims(I... values) requires(sizeof...(I) > 0) {
    (push_back(static_cast<Index>(values)), ...);
  }

  template <int N>
  Dims(const Coord<N>& coord) {
    for (int i = 0; i < N; ++i) push_back(coord[i]);
  }

  template <detail::IntegerRange R>
  Dims(const R& range) {
    for (const auto value : range) push_back(static_cast<Index>(value));
  }

  void push_back(Index value) {
    if (size_ == max_rank) detail::refuse("a tensor has more than ", max_rank, " axes, the most that are allowed");
    values_[size_++] = value;
  }

  TEGEL_FN int size() const { return size_; }
  TEGEL_FN Index& operator[](Index i) { return values_[i]; }
  TEGEL_FN Index operator[](Index i) const { return values_[i]; }
  const Index* begin() const { return values_; }
  const Index* end() const { return values_ + size_; }

  friend bool operator==(const Dims& a, const Dims& b) {
    bool same = a.size_ == b.size_;
    for (int i = 0; same && i < a.size_; ++i) same = a[i] == b[i];
    return same;
  }

  friend std::string to_string(const Dims& dims) { return detail::list_text(dims.values_, dims.size_); }

 private:
  Index values_[max_rank] = {};
  int size_ = 0;
};

/// A layout whose rank, too, is known only at run time. It is for host code, which passes it on to kernels as a
/// layout of a fixed rank.
class AnyLayout {
 public:
  AnyLayout() = default;

  /// Row-major.
  explicit AnyLayout(const Dims& shape) : AnyLayout(shape, row_major_strides(shape)) {}

  AnyLayout(const Dims& shape, const Dims& strides) : shape_(shape), strides_(strides) {
    if (shape.size() != strides.size()) {
      detail::refuse("the shape ", shape, " and the strides ", strides, " need the same number of axes");
    }
    if (!detail::is_addressable(shape.begin(), strides.begin(), rank())) {
      detail::refuse("the shape ", shape, detail::unaddressable());
    }
  }

  template <class L>
  AnyLayout(const L& layout) requires(L::rank >= 0 && !detail::is_swizzled<L>)
      : shape_(layout.shape()), strides_(layout.strides()) {}

  int rank() const { return shape_.size(); }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }

  /// A negative axis counts from the end.
  Index extent(Index axis) const { return shape_[position(axis)]; }
  Index stride(Index axis) const { return strides_[position(axis)]; }

  Index size() const {
    Index size = 1;
    for (const Index extent : shape_) size *= extent;
    return size;
  }

  /// The least and the greatest offset; 0 and -1 for an empty layout.
  Index min_offset() const { return size() == 0 ? 0 : reach(-1); }
  Index max_offset() const { return size() == 0 ? -1 : reach(1); }

  /// The offset of element number `index`, in row-major order.
  Index offset_of(Index index) const {
    Index offset = 0;
    for (int axis = rank() - 1; axis >= 0; index /= shape_[axis--]) offset += index % shape_[axis] * strides_[axis];
    return offset;
  }

  /// Whether element number i lies at offset i.
  bool is_row_major() const {
    const Dims packed = row_major_strides(shape_);
    bool same = true;
    for (int axis = 0; axis < rank(); ++axis) same &= shape_[axis] == 1 || strides_[axis] == packed[axis];
    return same || size() == 0;
  }

  /// The same layout as an L. Refused where the rank, shape or strides do not fit.
  template <class L>
  L as() const {
    static_assert(!L::is_nested, "a tensor of run-time rank is flat, and cannot become a nested one");
    if (rank() != L::rank) {
      detail::refuse("the shape ", shape_, " has rank ", rank(), ", but its type needs rank ", L::rank);
    }
    return detail::with_indices<L::rank>(
        [&](auto... axis) { return L(Coord<L::rank>{shape_[axis]...}, Coord<L::rank>{strides_[axis]...}); });
  }

 private:
  static Dims row_major_strides(const Dims& shape) {
    Dims strides = shape;
    detail::packed_strides(shape.begin(), shape.size(), true, &strides[0]);
    return strides;
  }

  Index position(Index axis) const {
    if (axis < -rank() || axis >= rank()) detail::refuse("there is no axis ", axis, " at rank ", rank());
    return axis < 0 ? axis + rank() : axis;
  }

  Index reach(Index sign) const {
    Index far = 0;
    for (int axis = 0; axis < rank(); ++axis)
      far += strides_[axis] * sign > 0 ? (shape_[axis] - 1) * strides_[axis] : 0;
    return far;
  }

  Dims shape_;
  Dims strides_;
};

}  // namespace TEGEL_NAMESPACE
