#pragma once

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "tegel/layout/algebra/text.hpp"

// Random small layouts, and what they mean by plain enumeration. Nothing here uses the algebra's reasoning.
namespace tegel::test {

namespace algebra = detail::algebra;
using algebra::Op;
using Tree = algebra::Tree<algebra::max_leaves>;
using Offsets = std::vector<Index>;

inline constexpr int law_rounds = 100000;

/// All offsets, with the first leaf fastest. The last leaf goes on until there are `at_least`.
inline Offsets offsets_of(const Tree& layout, Index at_least = 0) {
  Offsets all{0};
  for (int i = 0; i < layout.count; ++i) {
    Offsets longer;
    const auto wants_more = [&] { return i + 1 == layout.count && !all.empty() && std::ssize(longer) < at_least; };
    for (Index step = 0; step < layout[i].extent.value || wants_more(); ++step) {
      for (const Index offset : all) longer.push_back(offset + step * layout[i].stride.value);
    }
    all = std::move(longer);
  }
  return all;
}

/// a[i] + b[j], with i fastest.
inline Offsets sums(const Offsets& a, const Offsets& b) {
  Offsets all;
  for (const Index right : b) {
    for (const Index left : a) all.push_back(left + right);
  }
  return all;
}

/// outer(i) for each of the indices, none of them negative.
inline Offsets looked_up(const Tree& outer, Offsets indices) {
  const Offsets table = offsets_of(outer, indices.empty() ? 0 : *std::max_element(indices.begin(), indices.end()) + 1);
  for (Index& index : indices) index = table.at(index);
  return indices;
}

inline Offsets sorted(Offsets values) {
  std::sort(values.begin(), values.end());
  return values;
}

inline Offsets first_integers(std::size_t count) {
  Offsets values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// The bytes that elements of this width cover, in order.
inline Offsets bytes_of(const Tree& layout, Index width) {
  Offsets starts = offsets_of(layout);
  for (Index& start : starts) start *= width;
  return sorted(sums(first_integers(width), starts));
}

/// Whether some layout has these offsets: tries every extent for its first leaf.
inline bool forms_layout(const Offsets& offsets) {  // NOLINT(misc-no-recursion)
  const Index size = std::ssize(offsets);
  for (Index extent = 2; extent <= size; ++extent) {
    if (size % extent != 0) continue;
    Offsets first;
    Offsets rest;
    for (Index i = 0; i < extent; ++i) first.push_back(i * offsets[1]);
    for (Index i = 0; i < size; i += extent) rest.push_back(offsets[i]);
    if (sums(first, rest) == offsets && forms_layout(rest)) return true;
  }
  return size <= 1;
}

/// Whether outer(inner(i)) is a layout in which each leaf of `inner` has become one mode.
inline bool has_composition(const Tree& outer, const Tree& inner) {
  Offsets total{0};
  for (int i = 0; i < inner.count; ++i) {
    Tree leaf;
    leaf.push(inner[i]);
    const Offsets mode = looked_up(outer, offsets_of(leaf));
    if (!forms_layout(mode)) return false;
    total = sums(total, mode);
  }
  return total == looked_up(outer, offsets_of(inner));
}

/// The starts of the fewest copies of `piece` that cover 0, 1, ... exactly once, at least up to `size`, and end
/// together; none if they cannot. Each copy has to start at the first free offset.
inline Offsets tiling(const Offsets& piece, Index size) {
  const Index span = *std::max_element(piece.begin(), piece.end()) + 1;
  std::vector<bool> taken(size + 4 * span);
  Offsets starts;
  for (Index free = 0; free < size + 2 * span;) {
    starts.push_back(free);
    for (const Index offset : piece) {
      if (offset < 0 || taken[free + offset]) return {};
      taken[free + offset] = true;
    }
    while (taken[free]) ++free;
    if (free >= size && free == std::ssize(starts) * std::ssize(piece)) return starts;
  }
  return {};
}

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  Index between(Index least, Index most) { return least + static_cast<Index>(engine_() % (most - least + 1)); }

  /// Up to `leaves` leaves, sometimes nested. Half of the layouts have strides that build on each other, in any order
  /// and with gaps, because few random strides allow any operation.
  Tree layout(int leaves, Index least_stride = 0, Index most_extent = 4) {
    Tree tree;
    const bool orderly = between(0, 1) == 0;
    Index end = 1;
    for (Index i = between(1, leaves); i > 0; --i) {
      const Index extent = between(1, most_extent);
      const Index stride = orderly ? end * (between(0, 3) == 0 ? between(2, 3) : 1) : between(least_stride, 9);
      tree.push(algebra::fixed_leaf(extent, stride));
      std::swap(tree[tree.count - 1], tree[static_cast<int>(between(0, tree.count - 1))]);
      end = extent * stride;
    }
    if (tree.count > 2 && between(0, 1) == 0) tree.enclose(tree.count - 2);
    if (tree.count > 1 || between(0, 3) == 0) tree.enclose();
    return tree;
  }

 private:
  std::mt19937 engine_;
};

/// Integers as an operand.
inline Tree numbers(const Offsets& values) {
  Tree tree;
  for (const Index value : values) tree.push(algebra::fixed_leaf(value, 1));
  tree.enclose();
  return tree;
}

struct Answer {
  Tree layout;
  bool refused;
  algebra::Clash clash;
};

template <Op Which>
Answer answer(const Tree& a, const Tree& b = numbers({1}), bool by_mode = false, algebra::Verdict verdict = {}) {
  const Tree layout = algebra::apply<Which>(a, b, by_mode, verdict);
  return Answer{layout, verdict.is_refused(), verdict.clash};
}

}  // namespace tegel::test
