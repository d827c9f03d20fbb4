#pragma once

#include "tegel/kernel/copy/run.hpp"
#include "tegel/kernel/for_each.hpp"

// Accesses that say how caches should treat them. None changes a result.
namespace TEGEL_NAMESPACE {

enum class CacheHint {
  /// The data is used once, and is the first to go.
  streaming,
  /// The data passes the L1 cache by.
  l2_only
};

namespace detail {

/// Whether one instruction of a GPU moves a T.
template <class T>
inline constexpr bool is_one_access = sizeof(T) <= 16 && alignof(T) == sizeof(T);

}  // namespace detail

/// Reads an element, as in `hinted_load<CacheHint::streaming>(x(i))`. For several at once, `vectorize` the tensor.
template <CacheHint Hint, class T>
TEGEL_FN T hinted_load(const T& element) {
  static_assert(!Viewable<const T>, "hinted_load takes one element: hinted_load<CacheHint::streaming>(x(i))");
  if constexpr (detail::arch::sm != 0 && detail::is_one_access<T>) {
    if (detail::arch::is_global(&element)) return detail::arch::load_hinted<Hint == CacheHint::streaming>(&element);
  }
  return element;
}

template <CacheHint Hint, class T>
TEGEL_FN void hinted_store(T& element, const std::type_identity_t<T>& value) {
  static_assert(!Viewable<const T>, "hinted_store takes one element: hinted_store<CacheHint::streaming>(x(i), value)");
  if constexpr (detail::arch::sm != 0 && detail::is_one_access<T>) {
    if (detail::arch::is_global(&element))
      return detail::arch::store_hinted<Hint == CacheHint::streaming>(&element, value);
  }
  element = value;
}

/// One thread's own copy of an element. From global to shared memory, one of 4, 8 or 16 bytes may go on in the
/// background until `commit_copies` and `wait_copies`.
template <class T>
TEGEL_FN void copy_async(const T& from, T& to) {
  static_assert(!Viewable<const T>, "copy_async of tensors needs a scope first: copy_async(blk, from, to)");
  if constexpr (detail::arch::has_async_copy && detail::is_one_access<T> && sizeof(T) >= 4) {
    if (detail::arch::is_global(&from) && detail::arch::is_shared(&to))
      return detail::arch::copy_async<sizeof(T)>(&to, &from);
  }
  to = from;
}

namespace block_level {

/// The scope's threads ask the L2 cache for a tensor that they will soon read.
template <Scope S, Viewable V>
TEGEL_FN void prefetch(const S& scope, const V& source) {
  const auto t = source.view();
  constexpr int last = decltype(t)::rank - 1;
  constexpr Index line = ceil_div(64, Index{sizeof(typename decltype(t)::value_type)});
  // A tile is cut up by its capacity, which makes the divisions constant.
  const auto fetch = [&](Index step) {
    const Coord<last + 1> lines = detail::with_indices<last + 1>([&](auto... axis) {
      return Coord<last + 1>(
          ceil_div(t.capacity(axis) != dyn ? t.capacity(axis) : t.extent(axis), axis == last ? step : 1)...);
    });
    detail::share_out<last>(scope, lines, [&](Coord<last + 1> at) {
      at[last] *= step;
      if (t.contains(at)) detail::arch::prefetch(t.data() + t.layout()(at), 1);
    });
  };
  t.stride(last) == 1 ? fetch(line) : fetch(1);
}

}  // namespace block_level
}  // namespace TEGEL_NAMESPACE
