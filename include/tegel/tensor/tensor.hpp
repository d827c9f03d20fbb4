#pragma once

#include <cstddef>

#include "tegel/layout/nested.hpp"
#include "tegel/layout/packed.hpp"
#include "tegel/tensor/bounds.hpp"
#include "tegel/tensor/edge.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// No alignment beyond this is tracked. Buffers have it.
inline constexpr int max_alignment = 256;

/// The largest power of two, up to `max_alignment`, that divides a number whose bits are `bytes`.
TEGEL_FN constexpr int alignment_of(std::uint64_t bytes) {
  const auto low = static_cast<unsigned>(bytes) | unsigned{max_alignment};
  return static_cast<int>(low & (0U - low));
}

/// Whether every layout of type From is also one of type To.
template <class To, class From>
TEGEL_FN constexpr bool always_fits() {
  if constexpr (std::is_same_v<To, From> || is_swizzled<To> || is_swizzled<From> || To::rank != From::rank) {
    return std::is_same_v<To, From>;
  } else if constexpr (To::is_nested || From::is_nested) {
    return false;
  } else {
    for (int i = 0; i < To::rank; ++i) {
      const Index extent = To::static_extent(i);
      const bool within = is_bounded(extent) && From::capacity(i) != dyn && From::capacity(i) <= To::capacity(i);
      if (extent != dyn && extent != From::static_extent(i) && !within) return false;
      const bool derived = To::static_stride(i) == dyn && order_of<To> != Order::any;
      if (derived && order_of<To> != order_of<From>) return false;
      if (To::static_stride(i) != dyn && To::static_stride(i) != From::static_stride(i)) return false;
    }
    return true;
  }
}

template <class To, class From>
concept SameOrMoreConst = std::is_same_v<To, From> || std::is_same_v<To, const From>;

/// A buffer, and not a reference to one.
template <class B>
concept Owning = !std::is_reference_v<B> && requires(const B& buffer) {
  buffer.owner(Trusted{});
};

/// Whether some tensors of U and M convert to one of T and L.
template <class T, class L, class U, class M>
concept MayConvert = SameOrMoreConst<T, U> && L::rank == M::rank &&
                     (std::is_same_v<L, M> || !(is_swizzled<L> || is_swizzled<M>));

/// Whether all do, given what each promises of its alignment.
template <class T, class L, int Align, class M, int A>
TEGEL_FN constexpr bool always_converts() {
  for (int i = 0; i < L::rank && !L::is_nested; ++i) {
    const bool forgotten = L::static_stride(i) == dyn && M::static_stride(i) != dyn;
    if (forgotten && M::static_stride(i) * Index{sizeof(T)} % Align != 0) return false;
  }
  return (Align <= A || Align <= int{alignof(T)}) && always_fits<L, M>();
}

}  // namespace detail

/// A view of elements of type T, placed in memory by the layout L. It owns nothing and is passed by value.
///
/// `Align` promises that the first element's address and every run-time stride are multiples of that many bytes. It
/// lets `copy` and `mma` choose their widest accesses at compile time, and views derive theirs from it.
template <class T, class L, int Align = 1>
class Tensor {
  static_assert(Align > 0 && (Align & (Align - 1)) == 0 && Align <= detail::max_alignment,
                "a tensor's alignment must be a power of two, up to 256");

 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;
  using layout_type = L;
  static constexpr int rank = L::rank;
  static constexpr int static_alignment = Align > int{alignof(T)} ? Align : int{alignof(T)};

  constexpr Tensor() = default;
  constexpr Tensor(const Tensor&) = default;

  /// Assignment makes a variable view something else. On a temporary it would do nothing.
  constexpr Tensor& operator=(const Tensor&) & = default;
  template <class Other>
  TEGEL_FN void operator=(const Other&) && {  // NOLINT(misc-unconventional-assign-operator)
    static_assert(sizeof(Other) == 0, "= on a view writes no elements; use assign, copy or ops::copy");
  }

  template <detail::Owning Temporary>
  Tensor(Temporary&&) {  // NOLINT(bugprone-forwarding-reference-overload): it takes only buffers
    static_assert(sizeof(Temporary) == 0, "a view of a temporary buffer would dangle; keep the buffer with auto");
  }

  /// Refused where the address or a stride is misaligned.
  TEGEL_FN Tensor(T* data, const L& layout) : layout_(layout), data_(data) { demand_aligned(); }

  TEGEL_FN constexpr Tensor(detail::Trusted, T* data, const L& layout) : layout_(layout), data_(data) {}

  /// A conversion that cannot fail is implicit.
  template <class U, class M, int A>
  TEGEL_FN constexpr Tensor(const Tensor<U, M, A>& other) requires(
      detail::MayConvert<T, L, U, M>&& detail::always_converts<T, L, Align, M, A>())
      : layout_(converted(other.layout(), detail::Trusted{})), data_(other.data()) {}

  /// Any other is explicit, and refused where the shape, strides or alignment do not fit.
  template <class U, class M, int A>
  TEGEL_FN explicit Tensor(const Tensor<U, M, A>& other) requires(detail::MayConvert<T, L, U, M> &&
                                                                  !detail::always_converts<T, L, Align, M, A>())
      : Tensor(other.data(), converted(other.layout())) {}

#ifndef TEGEL_BOUNDS_CHECKS
  /// The element at a coordinate, which must lie inside the tensor.
  template <class... I>
  TEGEL_ELEMENT_ACCESS constexpr T& operator()(I... coordinate) const {
    static_assert(sizeof...(I) == rank,
                  "a tensor takes one index for each axis: t(i) for a Span, t(i, j) for a Matrix");
    static_assert((detail::Integer<I> && ...), "a tensor's index must be an integer");
    if constexpr (sizeof...(I) == rank && (detail::Integer<I> && ...)) {
#ifdef TEGEL_CHECKED
      if (!__builtin_is_constant_evaluated()) {
        if constexpr (L::is_static && !L::is_nested && !detail::is_swizzled<L>) {
          return detail::checked_static_element<Tensor>(data_, std::make_integer_sequence<Index, rank>{},
                                                        static_cast<std::uint64_t>(coordinate)...);
        } else {
          return detail::checked_element(*this, coordinate...);
        }
      }
#endif
      return data_[layout_(coordinate...)];
    } else {
      return *data_;
    }
  }

  TEGEL_FN constexpr T& operator()(Coord<rank> coordinate) const requires(rank > 0) { return at(coordinate); }
#else
  // The same, with the caller's line. They have no constraints, because nvcc would give the line of one of those.
  template <int N = rank>
  TEGEL_FN constexpr T& operator()(Coord<N> coordinate, const char* file = __builtin_FILE(),
                                   int line = __builtin_LINE()) const {
    static_assert(N == rank, "a tensor takes one index for each axis: t(i) for a Span, t(i, j) for a Matrix");
    if (!contains(coordinate)) {
      detail::fail_outside(const_cast<const value_type*>(data_), size(), coordinate, shape(), file, line);
    }
    return detail::with_indices<rank>([&](auto... axis) -> T& { return data_[layout_(coordinate[axis]...)]; });
  }

  template <class... I>
  TEGEL_FN constexpr T& operator()(detail::LocatedIndex first, I... rest) const {
    return (*this)(Coord<1 + sizeof...(I)>(first.value, rest...), first.file, first.line);
  }

  TEGEL_FN constexpr T& operator()() const { return data_[layout_()]; }
#endif

  TEGEL_FN constexpr bool contains(const Coord<rank>& coordinate) const {
    const Coord<rank> ends = shape();
    return detail::with_indices<rank>([&](auto... axis) {
      return ((static_cast<std::uint64_t>(coordinate[axis]) < static_cast<std::uint64_t>(ends[axis])) && ...);
    });
  }

  /// The element at any coordinate; outside the tensor, what `edge` says: `fill(value)`, `clamped` or `wrapped`.
  template <detail::EdgeRule Edge>
  TEGEL_FN constexpr value_type load(Coord<rank> coordinate, [[maybe_unused]] Edge edge) const {
    if constexpr (detail::is_fill<Edge>) {
      return contains(coordinate) ? at(coordinate) : static_cast<value_type>(edge.value);
    } else {
      if (size() == 0) return value_type{};
      unroll<rank>([&](auto axis) { coordinate[axis] = Edge::move_inside(coordinate[axis], extent(axis)); });
      return at(coordinate);
    }
  }

  /// Writes at any coordinate; outside the tensor, nothing happens.
  TEGEL_FN constexpr void store(const Coord<rank>& coordinate, value_type value) const {
    static_assert(!std::is_const_v<T>, "cannot write to a tensor of const elements");
    if constexpr (!std::is_const_v<T>) {
      if (contains(coordinate)) at(coordinate) = value;
    }
  }

  /// Where offset 0 lies.
  TEGEL_FN constexpr T* data() const { return data_; }
  TEGEL_FN constexpr const L& layout() const { return layout_; }
  TEGEL_FN constexpr Coord<rank> shape() const { return layout_.shape(); }
  TEGEL_FN constexpr Coord<rank> strides() const { return layout_.strides(); }
  TEGEL_FN constexpr Index extent(Index axis) const { return layout_.extent(axis); }
  TEGEL_FN constexpr Index stride(Index axis) const { return layout_.stride(axis); }
  TEGEL_FN constexpr Index size() const { return layout_.size(); }

  /// The most elements an axis can have, as the type tells it; `dyn` if it does not.
  TEGEL_FN static constexpr Index capacity(Index axis) { return L::capacity(axis); }

  /// The bytes, a power of two up to 256, to which every run of neighbouring elements is aligned.
  TEGEL_FN int alignment() const {
    auto bits = reinterpret_cast<std::uintptr_t>(data_);
    const auto& flat = layout_.leaves();
    unroll<L::Leaves::rank>([&](auto i) {
      if (flat.stride(i) != 1 && flat.extent(i) > 1) bits |= static_cast<std::uint64_t>(flat.stride(i)) * sizeof(T);
    });
    if constexpr (detail::is_swizzled<L>) bits |= (layout_.origin.value | L::swizzle_type::run) * sizeof(T);
    return detail::alignment_of(bits);
  }

  /// The plain view of a tensor, a buffer, shared memory or registers.
  TEGEL_FN constexpr Tensor view() const { return *this; }

 private:
  template <class M, class... Trust>
  TEGEL_FN static constexpr L converted(const M& layout, [[maybe_unused]] Trust... trust) {
    if constexpr (std::is_same_v<L, M>) {
      return layout;
    } else {
      static_assert(detail::same_nesting<L, M>(), "a tensor converts only to a layout that is nested like its own");
      return L(trust..., layout.leaves().shape(), layout.leaves().strides());
    }
  }

  TEGEL_FN constexpr T& at(const Coord<rank>& coordinate) const {
    return detail::with_indices<rank>([&](auto... axis) -> T& { return (*this)(coordinate[axis]...); });
  }

  TEGEL_FN void demand_aligned() const {
    if (size() == 0) return;
    TEGEL_TELL_CHECKER(note_view(data_, layout_.min_offset(), layout_.max_offset(), sizeof(T)));
    constexpr int needed = static_alignment;
    detail::arch::demand(data_ != nullptr, "the address is null, but the shape ", shape(), " has elements");
    const int found = detail::alignment_of(reinterpret_cast<std::uintptr_t>(data_));
    detail::arch::demand(found >= needed, "the address is aligned to ", found, " bytes, but its type needs ", needed);
    using Leaves = typename L::Leaves;
    const Leaves& flat = layout_.leaves();
    unroll<Leaves::rank>([&]<Index I>(Const<I>) {
      const auto bytes = static_cast<Index>(static_cast<std::uint64_t>(flat.stride(I)) * sizeof(T));
      detail::arch::demand(Const<Leaves::static_stride(I)>::value != dyn || flat.extent(I) == 1 || bytes % needed == 0,
                           "axis ", I, " has a stride of ", bytes, " bytes, but its type needs alignment to ", needed);
    });
  }

  // An empty member must come first: anywhere else nvcc gives it room on the GPU but not on the host.
  [[no_unique_address]] L layout_{};
  T* data_ = nullptr;
};

template <class T>
using Span = Tensor<T, RowMajor<dyn>>;

template <class T>
using Matrix = Tensor<T, RowMajor<dyn, dyn>>;

/// A matrix whose rows lie any distance apart, such as a part of a wider one.
template <class T>
using PitchedMatrix = Tensor<T, Layout<Axis<dyn, dyn>, Axis<dyn, 1>>>;

namespace detail {

template <class T>
inline constexpr bool is_tensor = false;
template <class T, class L, int A>
inline constexpr bool is_tensor<Tensor<T, L, A>> = true;

template <class X>
using ViewOf = decltype(std::declval<X&>().view());

}  // namespace detail

/// A tensor, or something that holds one: a buffer, shared memory or registers.
template <class X>
concept Viewable = detail::is_tensor<detail::ViewOf<X>>;

}  // namespace TEGEL_NAMESPACE
