#pragma once

#include "tegel/arch/target.hpp"
#include "tegel/layout/coord.hpp"

// How `t(i, j)` checks its coordinate, in the builds where it does.
#ifndef TEGEL_CHECKED
#define TEGEL_ELEMENT_ACCESS TEGEL_FN
#else
// Each call that is not inlined costs the checker as much as an access.
#define TEGEL_ELEMENT_ACCESS __attribute__((flatten)) TEGEL_FN

namespace TEGEL_NAMESPACE::detail {

template <class L, class... I>
constexpr bool lies_inside([[maybe_unused]] const L& layout, I... coordinate) {
  return [&]<Index... A>(std::integer_sequence<Index, A...>, auto... i) {
    return ((static_cast<std::uint64_t>(i) < static_cast<std::uint64_t>(layout.extent(A))) && ...);
  }
  (std::make_integer_sequence<Index, sizeof...(I)>{}, static_cast<Index>(coordinate)...);
}

template <class V, class... I>
[[gnu::noinline]] void* report_outside(const V& t, I... coordinate) {
  const Index at[] = {static_cast<Index>(coordinate)..., 0};
  const Coord<V::rank> shape = t.shape();
  return hooks::checker::outside(const_cast<const typename V::value_type*>(t.data()), at, shape.values.items, V::rank,
                                 sizeof(typename V::value_type));
}

}  // namespace TEGEL_NAMESPACE::detail
#endif
