#pragma once

#include "tegel/layout/algebra/verdict.hpp"

// Coalescing and composition. Think of an index into the outer layout as a number with one digit for each leaf: the
// outer layout is additive as long as no digit carries.
namespace TEGEL_NAMESPACE::detail::algebra {

/// Where digits do carry, the effects can still cancel. At most this many indices are tried to find out.
inline constexpr Index max_trials = Index{1} << 20;

/// The bare leaves of `layout`, less those of one element, and with each merged into the one before where it continues
/// it. Unless `by_value`, only fixed numbers count. With `keep_last`, the offsets past the end stay the same too.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> merged(const Tree<N>& layout, bool by_value, bool keep_last = false) {
  Tree<N> result;
  for (int i = 0; i < layout.count; ++i) {
    const Leaf& leaf = layout[i];
    const bool single = (by_value || leaf.extent.is_fixed()) && leaf.extent.value == 1;
    if (single && !(keep_last && i + 1 == layout.count)) continue;
    if (result.count > 0) {
      Leaf& last = result[result.count - 1];
      const Number end = product(last.extent, last.stride);
      if ((by_value || (end.is_fixed() && leaf.stride.is_fixed())) && end.value == leaf.stride.value) {
        last.extent = product(last.extent, leaf.extent);
        continue;
      }
    }
    result.push(Leaf{leaf.extent, leaf.stride});
  }
  return result;
}

/// A flat layout R with R(i) == layout(i), of as few leaves as the fixed numbers allow.
template <int N>
TEGEL_FN constexpr Tree<N> coalesce(const Tree<N>& layout) {
  Tree<N> result = merged(layout, false);
  result.gather();
  return result;
}

/// The same without the leaves whose stride is fixed at 0.
template <int N>
TEGEL_FN constexpr Tree<N> drop_broadcast(Tree<N> layout) {
  for (int i = 0; i < layout.count; ++i) {
    if (layout[i].stride.is_fixed_at(0) && !layout[i].extent.is_fixed_at(0)) layout[i].extent = Number{1};
  }
  return coalesce(layout);
}

/// Composes one outer layout, by value, with the leaves of an inner one. It finds the answer wherever there is one,
/// short of `max_trials`: the fewest runs into which a leaf's offsets fall are forced, so it only has to check them.
template <int N>
class Composer {
 public:
  TEGEL_FN constexpr Composer(const Tree<N>& outer, Verdict& verdict)
      : outer_(merged(outer, true, true)), verdict_(verdict) {}

  /// Appends to `result` the runs of i -> outer(i * leaf.stride). A `flat` result allows only one.
  TEGEL_FN constexpr void add(const Leaf& leaf, bool flat, Tree<N>& result) {
    Index rest = leaf.extent.value;
    Index step = leaf.stride.value;
    if (rest > 1 && step < 0 && outer_.count > 1) verdict_.refuse(Clash::before_start, 0, leaf, outer_[0]);
    for (int i = 0; i + 1 < outer_.count; ++i) {
      if (outer_[i].extent.value == 0) verdict_.refuse(Clash::from_nothing, 0, outer_[i]);
    }
    while (rest > 1 && !verdict_.is_refused()) {
      int crossed = 0;
      const Index image = outer_.offset(step);
      const Index length = even_steps(leaf, step, rest, crossed);
      if (length < rest && (flat || rest % length != 0)) {
        verdict_.refuse(flat ? Clash::no_single_stride : Clash::uneven, 0, leaf, outer_[crossed]);
      }
      if (count_ == N) return verdict_.refuse(Clash::too_many_leaves, N);
      runs_[count_++] = Run{length, step, image, leaf.extent.value, leaf.stride.value};
      result.push(fixed_leaf(length, image));
      rest /= length;
      step *= length;
    }
  }

  /// Refuses unless the runs' offsets add up. The result must be addressable.
  TEGEL_FN constexpr void check_sums() {
    Index weight = 1;
    for (int digit = 0; digit + 1 < outer_.count && count_ > 1; weight *= outer_[digit++].extent.value) {
      const Index base = outer_[digit].extent.value;
      Index sum = 0;
      for (int i = 0, first = 0; i < count_; ++i) {
        if (sum == 0) first = i;
        sum += (runs_[i].length - 1) * (runs_[i].step / weight % base);
        if (sum >= base) return try_all_sums(runs_[first], runs_[i], outer_[digit]);
      }
    }
  }

 private:
  /// `length` indices, `step` apart, whose offsets are `image` apart; and the inner leaf that they belong to.
  struct Run {
    Index length = 0;
    Index step = 0;
    Index image = 0;
    Index leaf_extent = 0;
    Index leaf_stride = 0;
  };

  /// After this many steps, every digit but the last is back where it began.
  TEGEL_LARGE_FN constexpr Index period(Index step) const {
    Index weight = 1;
    for (int i = 0; i + 1 < outer_.count; ++i) weight *= outer_[i].extent.value;
    return weight / common_divisor(weight, step);
  }

  /// How many of the indices 0, step, 2 * step, ..., at most `limit`, have evenly spaced offsets. `crossed` gets the
  /// digit that carries first.
  TEGEL_LARGE_FN constexpr Index even_steps(const Leaf& leaf, Index step, Index limit, int& crossed) {
    Index length = limit;
    Index digits = step;
    for (int i = 0; i + 1 < outer_.count; digits /= outer_[i++].extent.value) {
      const Index digit = digits % outer_[i].extent.value;
      if (digit == 0 || ceil_div(outer_[i].extent.value, digit) >= length) continue;
      length = ceil_div(outer_[i].extent.value, digit);
      crossed = i;
    }
    const Index image = outer_.offset(step);
    for (const Index repeat = period(step); length < limit && length <= repeat; ++length) {
      if (outer_.offset(length * step) != saturated_product(length, image)) return length;
      if (++trials_ <= max_trials) continue;
      verdict_.refuse(Clash::undecided, max_trials, leaf, outer_[crossed]);
      break;
    }
    return limit;
  }

  /// Starts from the far corner, where the most digits carry: nearly every refusal takes one trial.
  TEGEL_LARGE_FN constexpr void try_all_sums(const Run& one, const Run& other, const Leaf& crossed) {
    const Leaf first = fixed_leaf(one.leaf_extent, one.leaf_stride);
    const Leaf second = fixed_leaf(other.leaf_extent, other.leaf_stride);
    Index last[N] = {};
    Index at[N] = {};
    for (int i = 0; i < count_; ++i) {
      const Index repeat = period(runs_[i].step);
      at[i] = last[i] = (repeat > runs_[i].length ? runs_[i].length : repeat) - 1;
    }
    while (++trials_ <= max_trials) {
      Index index = 0;
      Index offset = 0;
      for (int i = 0; i < count_; ++i) {
        index += at[i] * runs_[i].step;
        offset += at[i] * runs_[i].image;
      }
      if (outer_.offset(index) != offset) {
        if (one.leaf_extent == other.leaf_extent && one.leaf_stride == other.leaf_stride &&
            one.leaf_extent > one.length) {
          return verdict_.refuse(Clash::uneven, 0, first, crossed);
        }
        return verdict_.refuse(Clash::carry, 0, first, second, crossed);
      }
      int i = 0;
      for (; i < count_ && at[i] == 0; ++i) at[i] = last[i];
      if (i == count_) return;
      --at[i];
    }
    verdict_.refuse(Clash::undecided, max_trials, second, crossed);
  }

  Tree<N> outer_;
  Verdict& verdict_;
  Run runs_[N]{};
  int count_ = 0;
  Index trials_ = 0;
};

/// Notes, and in a confined operation refuses, an inner layout whose offsets are not all indices of the outer one.
template <int N>
TEGEL_LARGE_FN constexpr void check_reach(const Tree<N>& outer, const Tree<N>& inner, Verdict& verdict) {
  const Number size = outer.size();
  if (!verdict.knows(size.is_fixed() && inner.is_fixed()) || inner.size().value == 0) return;
  verdict.extended = verdict.extended || inner.reach(1) >= size.value || inner.reach(-1) < 0;
  Index far = 0;
  for (int i = 0; i < inner.count && verdict.confined; ++i) {
    const Index length = (inner[i].extent.value - 1) * inner[i].stride.value;
    if (length < 0) verdict.refuse(Clash::before_start, 0, inner[i], outer[0]);
    far += length;
    if (far >= size.value) verdict.refuse(Clash::past_end, size.value, inner[i], outer[outer.count - 1]);
  }
}

/// The layout R, shaped like `inner`, with R(i) == outer(inner(i)). Unless `flat`, a leaf may become several.
template <int N>
TEGEL_LARGE_FN constexpr Tree<N> compose(const Tree<N>& outer, const Tree<N>& inner, Verdict& verdict,
                                         bool flat = false) {
  if (!verdict.admits(outer) || !verdict.admits(inner)) return inner;
  check_reach(outer, inner, verdict);
  Tree<N> typed = merged(outer, false, true);
  typed[typed.count - 1].extent = Number{1};  // it has no bearing on any offset
  const Number size = inner.size();
  Composer<N> composer(outer, verdict);
  Tree<N> result;
  for (int i = 0; i < inner.count && !result.overfull; ++i) {
    const Leaf& leaf = inner[i];
    const int first = result.count;
    if (typed.count == 1) {
      result.push(Leaf{leaf.extent, product(leaf.stride, typed[0].stride)});
    } else if (size.is_fixed_at(0) || leaf.extent.is_fixed_at(1) || leaf.stride.is_fixed_at(0)) {
      result.push(Leaf{leaf.extent, Number{0}});
    } else {
      const bool fixed = typed.is_fixed() && leaf.is_fixed();
      if (fixed || (!verdict.planning && size.value != 0)) {
        composer.add(leaf, flat, result);
      } else {
        result.push(fixed_leaf(leaf.extent.value, 0));
      }
      const int room = flat ? 1 : typed.count;
      if (!fixed && result.count - first > room) verdict.refuse(Clash::too_many_leaves, room);
      if (!fixed) result.blur(first, room);
      if (result.overfull || verdict.is_refused()) break;
      if (flat) result[first].extent = leaf.extent;
      result.gather(first);
    }
    if (result.overfull) break;
    result[first].opens += leaf.opens;
    result[result.count - 1].closes += leaf.closes;
  }
  if (verdict.admits(result)) composer.check_sums();
  return verdict.is_refused() ? inner : result;
}

/// The flat layout of `shape` that has the elements of `layout` in the same row-major order.
template <int N>
TEGEL_FN constexpr Tree<N> reshape(const Tree<N>& layout, const Tree<N>& shape, Verdict& verdict) {
  const Number size = layout.size();
  if (verdict.knows(size.is_fixed() && shape.size().is_fixed()) && size.value != shape.size().value) {
    verdict.refuse(Clash::other_size, size.value, shape[0]);
  }
  Tree<N> last_first;
  for (int i = layout.rank() - 1; i >= 0; --i) last_first.append(layout.mode(i));
  return compose(coalesce(last_first), packed(shape, true), verdict, true);
}

}  // namespace TEGEL_NAMESPACE::detail::algebra
