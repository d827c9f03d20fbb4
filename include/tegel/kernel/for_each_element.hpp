#pragma once

#include "tegel/kernel/for_each.hpp"
#include "tegel/tensor/registers.hpp"

namespace TEGEL_NAMESPACE {

/// Calls f(element, i, j, ...) once for each element of a tensor, which it passes by reference. Neighbouring threads
/// take neighbours in memory, where the type says which those are. Over a tile they go by its static capacity, so
/// that nothing divides at run time and an edge does not shift them.
template <Scope S, Viewable V, class F>
TEGEL_FN void for_each(const S& scope, V&& tensor, F f) {
  using View = detail::ViewOf<V>;
  using L = typename View::layout_type;
  constexpr int rank = View::rank;
  static_assert(rank > 0 && !detail::is_registers<std::remove_cvref_t<V>>,
                "for_each shares out a tensor that has an axis, but Registers are one thread's; use unroll");
  static_assert(detail::takes_indices<F, std::make_integer_sequence<Index, rank>, typename View::element_type&>,
                "for_each over a tensor calls f(element, i, j, ...), with one integer for each axis");
  constexpr Index fastest = L::static_stride(0) == 1 && L::static_stride(rank - 1) != 1 ? 0 : rank - 1;
  constexpr bool by_capacity = L::has_static_capacity && !L::has_static_shape && !detail::runs_alone<S>;
  const View t = tensor.view();
  TEGEL_COLLECTIVE("for_each", scope, t);
  Coord<rank> box = t.shape();
  if constexpr (by_capacity) unroll<rank>([&]<Index A>(Const<A>) { box[A] = Const<L::capacity(A)>::value; });
  detail::share_out<fastest>(scope, box, [&](const Coord<rank>& at) {
    if (by_capacity && !t.contains(at)) return;
    detail::with_indices<rank>([&](auto... axis) { TEGEL_IN_TURN(f)(t(at), at[axis]...); });
  });
}

}  // namespace TEGEL_NAMESPACE
