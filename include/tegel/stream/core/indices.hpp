#pragma once

#include "tegel/kernel/atomic.hpp"
#include "tegel/kernel/require.hpp"
#include "tegel/stream/core/leaf.hpp"

// From the indices of `gather` and `scatter` to row-major positions in a tensor.
namespace TEGEL_NAMESPACE {
namespace detail::streams {

enum class BadIndex { refuse, skip, clamp, wrap };

template <BadIndex Rule>
struct BadIndexRule {};

template <class Rule>
constexpr BadIndex bad_index_rule() {
  if constexpr (std::is_same_v<Rule, Clamp>) {
    return BadIndex::clamp;
  } else if constexpr (std::is_same_v<Rule, Wrap>) {
    return BadIndex::wrap;
  } else if constexpr (std::is_same_v<Rule, BadIndexRule<BadIndex::refuse>>) {
    return BadIndex::refuse;
  } else {
    static_assert(std::is_same_v<Rule, BadIndexRule<BadIndex::skip>>,
                  "the rule for a bad index is refused, skipped, clamped or wrapped; gather also takes fill(value)");
    return BadIndex::skip;
  }
}

/// How many integers an index has, or 0 for a flat one.
template <class I>
constexpr int parts_of_index() {
  static_assert(!Floating<LaneOf<I>>,
                "an index must be an integer, not a float: round it first, with mapped(f, indices) or convert<int>(v)");
  static_assert(Floating<LaneOf<I>> || coord_rank<I> > 0 || (std::is_integral_v<LaneOf<I>> && !std::is_same_v<I, bool>),
                "an index must be an integer, a Coord or a Vec of integers");
  return is_vec<I> ? width_of<I> : coord_rank<I>;
}

template <class I>
struct Locator {
  static constexpr int parts = parts_of_index<I>();
  static constexpr int axes = parts > 0 ? parts : 1;
  Coord<axes> extents;
  BadIndex rule;
  /// For `refuse`: 0, or INT64_MAX less the first position with a bad index. In a scatter, two more zeros follow it.
  Index* first_bad = nullptr;

  /// For `count` indices into `tensor`, which is called `name`.
  Locator(const char* op, const char* name, const AnyLayout& tensor, Index count, BadIndex bad) : rule(bad) {
    if (parts > 0 && parts != tensor.rank()) {
      refuse(op, ": the ", name, " has shape ", tensor.shape(), ", but each index has ", parts,
             " coordinates; give one for each axis, or one flat integer");
    }
    if (count > 0 && tensor.size() == 0 && (rule == BadIndex::clamp || rule == BadIndex::wrap)) {
      refuse(op, ": the ", name, " has shape ", tensor.shape(), ", and so no element to clamp or wrap an index to");
    }
    for (int axis = 0; axis < axes; ++axis) extents[axis] = parts > 0 ? tensor.extent(axis) : tensor.size();
  }

  /// Where the index at `position` points; -1 for nowhere.
  TEGEL_FN Index operator()(const I& index, Index position) const {
    Index where = 0;
    TEGEL_UNROLL
    for (int axis = 0; axis < axes; ++axis) {
      auto i = static_cast<Index>(part(index, axis));
      if (static_cast<std::uint64_t>(i) >= static_cast<std::uint64_t>(extents[axis])) {
        i = mend(part(index, axis), extents[axis], position);
        if (i < 0) return -1;
      }
      where = where * extents[axis] + i;
    }
    return where;
  }

  /// The same for each element of a GPU thread's share.
  template <class Place = Index, class In, class S>
  TEGEL_FN Array<Place, S::count> locate_all(const In& indices, const S& share) const {
    const auto given = indices.load(share);
    Array<Place, S::count> found;
    unsigned outside = 0;
    TEGEL_UNROLL
    for (int k = 0; k < S::count; ++k) {
      bool inside = true;
      const Index where = unchecked(given[k], inside);
      if (!inside) outside |= 1U << k;
      found[k] = share.has(k) ? static_cast<Place>(where) : -1;
    }
    // Bad indices are rare, so one copy of their code serves all.
    TEGEL_NO_UNROLL
    for (outside &= share.present; outside != 0; outside &= outside - 1) {
      const auto bad = static_cast<int>(ctz(outside));
      const auto where = static_cast<Place>((*this)(element_of(given, bad), share.position(bad)));
      TEGEL_UNROLL
      for (int k = 0; k < S::count; ++k) found[k] = k == bad ? where : found[k];
    }
    return found;
  }

  /// The same for a CPU worker's chunk.
  void locate_chunk(const I* indices, Index first, int count, Index* places) const {
    const Locator self = *this;
    int outside = 0;
    for (int k = 0; k < count; ++k) {
      bool inside = true;
      places[k] = self.unchecked(indices[k], inside);
      outside |= inside ? 0 : 1;
    }
    for (int k = 0; outside != 0 && k < count; ++k) places[k] = self(indices[k], first + k);
  }

 private:
  /// Has no branch. The place means nothing where it clears `inside`.
  TEGEL_FN Index unchecked(const I& index, bool& inside) const {
    std::uint64_t where = 0;
    TEGEL_UNROLL
    for (int axis = 0; axis < axes; ++axis) {
      const auto i = static_cast<std::uint64_t>(static_cast<Index>(part(index, axis)));
      inside &= i < static_cast<std::uint64_t>(extents[axis]);
      where = where * extents[axis] + i;
    }
    return static_cast<Index>(where);
  }

  TEGEL_FN static auto part(const I& index, [[maybe_unused]] int axis) {
    if constexpr (parts > 0) {
      return index[axis];
    } else {
      return index;
    }
  }

  template <class Part>
  TEGEL_FN Index mend(Part i, Index extent, Index position) const {
    constexpr bool huge = std::is_unsigned_v<Part>;
    if (rule == BadIndex::clamp) return huge ? extent - 1 : Clamp::move_inside(static_cast<Index>(i), extent);
    if (rule == BadIndex::wrap) {
      if (huge) return static_cast<Index>(static_cast<std::uint64_t>(i) % static_cast<std::uint64_t>(extent));
      return Wrap::move_inside(static_cast<Index>(i), extent);
    }
    if (rule == BadIndex::refuse && atomic_load(*first_bad) < INT64_MAX - position) {
      atomic_max(*first_bad, INT64_MAX - position);
    }
    return -1;
  }
};

/// Runs after the kernel that met the indices, when the first bad one is known.
template <class In>
struct ReportBadIndex {
  In indices;
  Locator<typename In::value_type> locator;
  bool scatters;

  TEGEL_FN void operator()(Thread t) const {
    if (*locator.first_bad == 0) return;
    const Index position = INT64_MAX - *locator.first_bad;
    const typename In::value_type index = indices[position];
    const char* const lead = scatters ? "scatter: the index at position" : "gather: the index at position";
    if constexpr (decltype(locator)::parts > 0) {
      require(t, false, lead, position, "is", index, "but must lie inside the shape", locator.extents);
    } else {
      require(t, false, lead, position, "is", +index, "but must be 0 or more, and less than", locator.extents[0]);
    }
  }
};

/// Calls work(), which launches kernels that use `locator`, and has the queue's next wait report a bad index.
template <class In, class Work>
TEGEL_LAUNCHES void watching_indices(Queue& q, const In& indices, Locator<typename In::value_type>& locator,
                                     bool scatters, Work work) {
  const bool reports = locator.rule == BadIndex::refuse;
  const auto notes = zeros<Index>(q, reports || scatters ? 3 : 0);
  locator.first_bad = notes.data();
  work();
  if (reports) launch(q, Grid::over(1), ReportBadIndex<In>{indices, locator, scatters});
}

}  // namespace detail::streams

// Rules for an index outside its tensor, beside `clamped` and `wrapped`. A negative index is outside.

/// Its element is left out, and the queue's next wait throws a KernelError with the first such position and index.
inline constexpr detail::streams::BadIndexRule<detail::streams::BadIndex::refuse> refused{};

/// Its element is left out.
inline constexpr detail::streams::BadIndexRule<detail::streams::BadIndex::skip> skipped{};

}  // namespace TEGEL_NAMESPACE
