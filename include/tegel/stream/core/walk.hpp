#pragma once

#include "tegel/layout/batches.hpp"
#include "tegel/plan/divisor.hpp"
#include "tegel/runtime/queue.hpp"

// A stream operation numbers the elements of its shape 0, 1, 2, ... along a route, and its kernels know only those
// positions. Each operand turns them into offsets of its own, so a packed one needs no arithmetic beside a strided one.
namespace TEGEL_NAMESPACE::detail::streams {

/// The order in which the box from `begin` to `end` is visited. `axes` lists the slowest first, and may leave some out.
struct Route {
  Dims begin;
  Dims end;
  Dims axes;

  /// All of a shape, in row-major order.
  explicit Route(const Dims& shape) : end(shape) {
    for (int axis = 0; axis < shape.size(); ++axis) {
      begin.push_back(0);
      axes.push_back(axis);
    }
  }

  Index size() const {
    Index size = 1;
    for (const Index axis : axes) size *= end[axis] - begin[axis];
    return size;
  }
};

/// One of an operand's innermost axes along a route.
class RouteAxis {
 public:
  RouteAxis() = default;
  RouteAxis(Index count, Index apart) : extent(count), stride(apart), short_extent_(count <= INT32_MAX ? count : 1) {}

  /// Divides `n` by the extent, and returns the remainder.
  TEGEL_FN Index take(Index& n) const {
    const Index whole = n;
    n = (n | extent) >> 31 == 0 ? Index{short_extent_.quotient(static_cast<unsigned>(n))} : n / extent;
    return whole - n * extent;
  }

  Index extent = 1;
  Index stride = 1;

 private:
  Divisor short_extent_;
};

/// One tensor or counter of an operation.
struct Operand {
  enum class Kind {
    /// Has an element for each position. An axis of extent 1 repeats.
    stream,
    /// A counter that goes on along its axes of extent 1.
    open,
    /// Is read or written anywhere, by row-major position, and takes no part in broadcasting.
    table,
  };

  // For the host's checks. A counter has no bytes.
  AnyLayout layout;
  Kind kind = Kind::stream;
  const void* address = nullptr;
  Index element_bytes = 0;
  const hooks::Backend* owner = nullptr;
  Operand* next = nullptr;

  // For kernels: the route as planes of rows, and rows of elements. Until `follow`, a position is its own offset.
  Batches<1> planes;
  RouteAxis rows;
  RouteAxis elements{INT64_MAX, 1};
  Index origin = 0;
  bool one_row = true;

  Footprint footprint() const { return {address, element_bytes, layout}; }

  /// The stride along an axis of a shape of `rank` axes, to which this operand is broadcast.
  Index stride_along(Index axis, int rank) const {
    const Index own = axis - rank + layout.rank();
    return own < 0 || (layout.extent(own) == 1 && kind != Kind::open) ? 0 : layout.stride(own);
  }

  [[gnu::noinline]] void follow(const Route& route) {
    if (route.size() == 0) return;
    planes = {};
    origin = 0;
    for (const Index axis : route.axes) {
      const Index stride = stride_along(axis, route.end.size());
      planes.add(route.end[axis] - route.begin[axis], {stride});
      origin += route.begin[axis] * stride;
    }
    for (RouteAxis* axis : {&elements, &rows}) {
      const auto [extent, strides] = planes.take_innermost();
      *axis = RouteAxis(extent, extent > 1 ? strides[0] : 1);
    }
    one_row = rows.extent == 1;
  }

  TEGEL_FN Index offset_in_row(Index position) const { return origin + position * elements.stride; }
  TEGEL_FN Index offset_of(Index position) const { return one_row ? offset_in_row(position) : locate(position).offset; }

  /// Where a position lies, and how many its row has from there on, and how many rows of its plane follow.
  struct RowPosition {
    Index offset;
    Index left;
    Index rows_below;
  };

  TEGEL_FN RowPosition locate(Index position) const {
    const Index column = elements.take(position), row = rows.take(position);
    const Index corner = planes.count() > 1 ? origin + planes.offsets(position)[0] : origin;
    return {corner + row * rows.stride + column * elements.stride, elements.extent - column, rows.extent - 1 - row};
  }
};

/// The operands that play one part in a call, such as its inputs. They must stay where they are while it lasts.
class Operands {
 public:
  /// `name` is "input", "output" or the like. Refuses memory that the queue cannot reach.
  template <class... Nodes>
  Operands(const Queue& q, const char* op, const char* name, Nodes&... nodes)
      : backend_(q.backend(Trusted{})), op_(op), name_(name) {
    (nodes.enlist(*this), ...);
    demand_reachable_by(q);
  }

  void add(Operand& operand) {
    operand.next = nullptr;
    (last_ == nullptr ? first_ : last_->next) = &operand;
    last_ = &operand;
    if (operand.element_bytes > 0) ++tensors_;
  }

  /// The shape to which all broadcast, by NumPy's rule.
  [[gnu::noinline]] Dims shape() const {
    Dims shape;
    for (const Operand* o = first_; o != nullptr; o = o->next) {
      if (o->kind == Operand::Kind::table) continue;
      Dims longer = o->layout.rank() > shape.size() ? o->layout.shape() : shape;
      const Dims shorter = o->layout.rank() > shape.size() ? shape : o->layout.shape();
      for (int from = 0, to = longer.size() - shorter.size(); from < shorter.size(); ++from, ++to) {
        if (longer[to] == 1) longer[to] = shorter[from];
        if (shorter[from] == 1 || shorter[from] == longer[to]) continue;
        refuse(op_, ": the shapes ", shape, " and ", o->layout.shape(),
               " do not broadcast; counted from the last, each pair of extents must be equal or hold a 1");
      }
      shape = longer;
    }
    return AnyLayout(shape).shape();
  }

  /// Refuses an operand that does not broadcast to the output's `shape`.
  [[gnu::noinline]] void demand_fit(const Dims& shape) const {
    for (const Operand* o = first_; o != nullptr; o = o->next) {
      bool fits = o->layout.rank() <= shape.size();
      for (int i = 1; fits && i <= o->layout.rank(); ++i) {
        fits = o->layout.extent(-i) == 1 || o->layout.extent(-i) == shape[shape.size() - i];
      }
      if (fits || o->kind == Operand::Kind::table) continue;
      refuse(op_, ": ", name_of(*o), " has shape ", o->layout.shape(), ", which does not broadcast to the output's, ",
             shape);
    }
  }

  /// For outputs. Refuses different shapes, and any element that is written twice or that overlaps an input. Where
  /// `in_place`, an input may be an output itself.
  [[gnu::noinline]] void demand_writable(const Operands& inputs, bool in_place) const {
    for (const Operand* o = first_; o != nullptr; o = o->next) {
      if (o->layout.shape() != first_->layout.shape()) {
        refuse(op_, ": ", name_of(*o), " has shape ", o->layout.shape(), ", but needs that of the first, ",
               first_->layout.shape());
      }
      about([&] { demand_distinct_elements(o->layout); }, op_, ": ", name_of(*o));
      demand_apart(*o, *this, o->next, false);
      demand_apart(*o, inputs, inputs.first_, in_place);
      note_output(backend_, o->address, o->layout, o->element_bytes);
    }
  }

  /// Refuses any overlap with `others`.
  void demand_apart(const Operands& others) const {
    for (const Operand* o = first_; o != nullptr; o = o->next) demand_apart(*o, others, others.first_, false);
  }

  /// The axes of `shape` in the order in which the largest tensor lies in memory.
  [[gnu::noinline]] Dims memory_order(const Dims& shape) const {
    const Operand* lead = nullptr;
    for (const Operand* o = first_; o != nullptr; o = o->next) {
      const bool counts = o->element_bytes > 0 && o->kind == Operand::Kind::stream;
      if (counts && (lead == nullptr || o->layout.size() > lead->layout.size())) lead = o;
    }
    const auto reach = [&](Index axis) {
      const Index stride = lead != nullptr ? lead->stride_along(axis, shape.size()) : 0;
      return stride == 0 ? INT64_MAX : (stride < 0 ? -stride : stride);
    };
    Dims axes = Route(shape).axes;
    for (int i = 1; i < axes.size(); ++i) {
      for (int j = i; j > 0 && reach(axes[j - 1]) < reach(axes[j]); --j) std::swap(axes[j - 1], axes[j]);
    }
    return axes;
  }

  void follow(const Route& route) const {
    for (Operand* o = first_; o != nullptr; o = o->next) {
      if (o->kind != Operand::Kind::table) o->follow(route);
    }
  }

 private:
  [[gnu::cold, gnu::noinline]] std::string name_of(const Operand& operand) const {
    if (operand.element_bytes == 0) return "a generated stream";
    int number = 1;
    for (const Operand* o = first_; o != &operand; o = o->next) number += o->element_bytes > 0 ? 1 : 0;
    return tensors_ == 1 ? text("the ", name_) : text(name_, " ", number);
  }

  [[gnu::noinline]] void demand_reachable_by(const Queue& q) const {
    for (const Operand* o = first_; o != nullptr; o = o->next) {
      if (o->element_bytes == 0 || o->layout.size() == 0) continue;
      about([&] { demand_reachable(q.backend(Trusted{}), o->address, o->owner); }, op_, ": ", name_of(*o));
    }
  }

  [[gnu::noinline]] void demand_apart(const Operand& mine, const Operands& others, const Operand* from,
                                      bool in_place) const {
    for (const Operand* o = from; o != nullptr; o = o->next) {
      if (o->element_bytes == 0) continue;
      if (in_place && o->kind == Operand::Kind::stream && is_in_place(mine.footprint(), o->footprint())) continue;
      refuse_overlap(op_, mine.footprint(), o->footprint(),
                     [&] { return text(name_of(mine), " overlaps ", others.name_of(*o)); });
    }
  }

  const hooks::Backend& backend_;
  const char* op_;
  const char* name_;
  Operand* first_ = nullptr;
  Operand* last_ = nullptr;
  int tensors_ = 0;
};

}  // namespace TEGEL_NAMESPACE::detail::streams
