#pragma once

#include "tegel/layout/algebra/invert.hpp"
#include "tegel/layout/algebra/recast.hpp"

// Division and products, and the one entry to every operation.
// clang-format off
#define TEGEL_LAYOUT_OPERATIONS(X) \
  X(coalesce) X(drop_broadcast) X(right_inverse) X(left_inverse) X(complement) X(recast) X(reshape) X(compose) \
  X(logical_divide) X(zipped_divide) X(tiled_divide) X(flat_divide) \
  X(logical_product) X(zipped_product) X(tiled_product) X(flat_product) \
  X(blocked_product) X(raked_product) X(tile_to_shape)
// clang-format on

namespace TEGEL_NAMESPACE::detail::algebra {

#define TEGEL_OPERATION_NAME(name) name,
enum class Op { TEGEL_LAYOUT_OPERATIONS(TEGEL_OPERATION_NAME) };
#undef TEGEL_OPERATION_NAME

/// (within a tile, which tile): `layout` composed with `tile` and with the starts of the tiles that cover it.
template <int N>
TEGEL_FN constexpr Tree<N> divide(const Tree<N>& layout, const Tree<N>& tile, Verdict& verdict) {
  return compose(layout, pair_of(tile, complement(tile, layout.size(), verdict, true)), verdict);
}

/// Where copies of `block` start when they are placed as `places` says. It is shaped like `places`.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> copies(const Tree<N>& block, const Tree<N>& places, Verdict& verdict) {
  for (int i = 0; i < places.count; ++i) {
    const Leaf& leaf = places[i];
    if (verdict.knows(leaf.is_fixed()) && leaf.extent.value > 1 && leaf.stride.value < 0) {
      verdict.refuse(Clash::backwards, 0, leaf);
    }
  }
  if (!verdict.admits(places)) return places;
  return compose(complement(block, product(block.size(), places.cosize()), verdict, true), places, verdict);
}

/// Mode i of the result is mode i of `block` and that of its copies: in that order, or the other if `raked`.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> interleave(const Tree<N>& block, Tree<N> places, bool raked, Verdict& verdict) {
  if (places.is_bare()) places.enclose();
  const Tree<N> starts = copies(block, places, verdict);
  Tree<N> result;
  for (int i = 0; i < block.rank() || i < places.rank(); ++i) {
    result.append(raked ? pair_of(starts.mode(i), block.mode(i)) : pair_of(block.mode(i), starts.mode(i)));
  }
  result.enclose();
  return result;
}

/// The blocked product of `block` that has the extents of `shape`, with its copies in column-major order.
template <int N>
TEGEL_FN constexpr Tree<N> tile_to_shape(const Tree<N>& block, const Tree<N>& shape, Verdict& verdict) {
  if (block.rank() > shape.rank()) verdict.refuse(Clash::small_shape, shape.rank(), block.mode(shape.rank())[0]);
  Tree<N> counts;
  for (int i = 0; i < shape.rank(); ++i) {
    const Tree<N> mode = block.mode(i);
    const Number part = mode.size();
    const Number whole = shape.mode(i).size();
    if (verdict.knows(part.is_fixed() && whole.is_fixed()) && part.value > 0 && whole.value % part.value != 0) {
      verdict.refuse(Clash::partial_block, part.value, mode[0], Leaf{whole, Number{1}});
    }
    counts.push(Leaf{quotient(whole, part)});
  }
  counts.enclose();
  return interleave(block, packed(counts), false, verdict);
}

/// Runs an operation that gives two modes, on whole layouts or mode by mode, and arranges them as its name says.
template <Op Which, int N>
TEGEL_FN constexpr Tree<N> paired(const Tree<N>& a, const Tree<N>& b, bool by_mode, Verdict& verdict) {
  constexpr bool divides = Which <= Op::flat_divide;
  constexpr bool logical = Which == Op::logical_divide || Which == Op::logical_product;
  constexpr bool zipped = Which == Op::zipped_divide || Which == Op::zipped_product;
  constexpr bool flat = Which == Op::flat_divide || Which == Op::flat_product;
  Tree<N> firsts;
  Tree<N> seconds;
  for (int i = 0; i < (by_mode ? a.rank() : 1); ++i) {
    Tree<N> part = by_mode ? a.mode(i) : a;
    if (!by_mode || i < b.rank()) {
      const Tree<N> tiler = by_mode ? b.mode(i) : b;
      if constexpr (divides) {
        part = divide(part, tiler, verdict);
      } else {
        part = pair_of(part, copies(part, tiler, verdict));
      }
      if (!verdict.admits(part) || (!by_mode && (logical || zipped))) return part;
      if (!logical) firsts.append(part.mode(0));
      if (!logical) part = part.mode(1);
    }
    seconds.append(part);
  }
  if (by_mode) firsts.enclose();
  if (by_mode) seconds.enclose();
  if (logical) return seconds;
  if (zipped) return pair_of(firsts, seconds);
  Tree<N> result;
  flat ? result.append_modes(firsts) : result.append(firsts);
  result.append_modes(seconds);
  result.enclose();
  return result;
}

/// Runs an operation on `a` and `b`. Numbers come as the extents of `b`. With `by_mode`, each mode of `b` goes with
/// that mode of `a`, and further modes of `a` stay as they are.
template <Op Which, int N>
TEGEL_LARGE_FN constexpr Tree<N> apply(const Tree<N>& a, const Tree<N>& b, bool by_mode, Verdict& verdict) {
  if (by_mode && b.rank() > a.rank()) verdict.refuse(Clash::too_many_modes, a.rank(), b.mode(a.rank())[0]);
  if (!verdict.admits(a) || (Which != Op::recast && !verdict.admits(b))) return a;
  Tree<N> result;
  if constexpr (Which == Op::coalesce) {
    result = coalesce(a);
  } else if constexpr (Which == Op::drop_broadcast) {
    result = drop_broadcast(a);
  } else if constexpr (Which == Op::right_inverse) {
    result = right_inverse(a, verdict);
  } else if constexpr (Which == Op::left_inverse) {
    result = left_inverse(a, verdict);
  } else if constexpr (Which == Op::complement) {
    result = complement(a, b.size(), verdict);
  } else if constexpr (Which == Op::recast) {
    result = recast(a, b[0].extent.value, b[1].extent.value, verdict);
  } else if constexpr (Which == Op::reshape) {
    result = reshape(a, b, verdict);
  } else if constexpr (Which == Op::compose) {
    for (int i = 0; i < (by_mode ? a.rank() : 1); ++i) {
      const Tree<N> part = by_mode ? a.mode(i) : a;
      result.append(by_mode && i >= b.rank() ? part : compose(part, by_mode ? b.mode(i) : b, verdict));
    }
    if (by_mode) result.enclose();
  } else if constexpr (Which == Op::blocked_product || Which == Op::raked_product) {
    result = interleave(a, b, Which == Op::raked_product, verdict);
  } else if constexpr (Which == Op::tile_to_shape) {
    result = tile_to_shape(a, b, verdict);
  } else {
    result = paired<Which>(a, b, by_mode, verdict);
  }
  return verdict.admits(result) ? result : a;
}

}  // namespace TEGEL_NAMESPACE::detail::algebra
