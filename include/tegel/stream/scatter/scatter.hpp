#pragma once

#include "tegel/stream/scatter/in_order.hpp"
#include "tegel/stream/scatter/wide_targets.hpp"
#include "tegel/stream/scatter/windows.hpp"

namespace TEGEL_NAMESPACE {
namespace detail::streams {

template <class Rule>
inline constexpr bool is_alone = false;
template <class Op>
inline constexpr bool is_alone<Alone<Op>> = true;

inline Unique collision_rule(Unique rule) { return rule; }
inline Alone<KeepLast> collision_rule(Deterministic /*rule*/) { return {}; }
template <class Op>
Alone<Op> collision_rule(const InOrder<Op>& rule) {
  return {rule.op};
}
template <class Op>
Atomically<Op> collision_rule(const Atomically<Op>& rule) {
  return rule;
}
template <class Other>
Unique collision_rule(const Other& /*rule*/) {
  static_assert(sizeof(Other) == 0,
                "scatter needs a rule for collisions: unique_indices, combine(op), deterministic or deterministic(op)");
  return {};
}

/// For the checker: each element's own thread writes its own position at its place. So any collision is a race, even
/// where one thread of the scatter itself holds both elements, or their values are equal.
template <class In>
struct UniqueScatterHasNoCollision {
  In indices;
  Locator<typename In::value_type> locator;

  TEGEL_FN void operator()(Thread t, Span<Index> target) const {
    const Index place = locator(indices[t.global.x], t.global.x);
    if (place >= 0) target(place) = t.global.x;
  }
};

template <class Work>
TEGEL_LAUNCHES void scatter_in_any_order(Queue& q, const Work& work, Index places) {
  by_device(q, [&](auto gpu) {
    if constexpr (decltype(gpu)::value) {
      if constexpr (sizeof(typename Work::V) <= 16) {
        Index place_bytes = 0;
        work.sink.targets.for_each_output([&](const Operand& target, auto) { place_bytes += target.element_bytes; });
        if (scatter_through_windows(q, work, places, place_bytes)) return;
      }
      using Kernel = ScatterOnGpu<Work>;
      launch_blocks(q, ceil_div(work.size, Kernel::threads * Kernel::ThreadShare::count), Kernel{work});
    } else {
      launch_tasks(q, ceil_div(work.size, task), ScatterOnCpu<Work>{work});
    }
  });
}

template <class Values, class In, class Targets, class Rule>
TEGEL_LAUNCHES void scatter_stream(Queue& q, Values values, In indices, Targets targets, const Rule& rule,
                                   BadIndex bad) {
  const Operands inputs(q, "scatter", "input", values, indices);
  const Operands written(q, "scatter", "target", targets);
  const Route route(inputs.shape());
  written.demand_writable(inputs, false);
  const AnyLayout all(targets.shape);
  Locator<typename In::value_type> locator("scatter", "target", all, route.size(), bad);
  if (route.size() == 0) return;
  inputs.follow(route);
  written.follow(targets.route);
  watching_indices(q, indices, locator, true, [&] {
    const auto into = [&]<class Cells>(const Cells& cells) {
      const Scattering<Values, In, Sink<Cells, Rule>> work{values, indices, locator, {cells, rule}, route.size()};
      if constexpr (is_alone<Rule>) {
        scatter_in_order(q, work, all.size());
      } else {
        scatter_in_any_order(q, work, all.size());
      }
    };
    if constexpr (std::is_same_v<Rule, Unique>) {
#ifdef TEGEL_CHECKED
      launch(q, Grid::over(route.size()), UniqueScatterHasNoCollision<In>{indices, locator},
             q.allocate<Index>(all.size()));
#endif
      into(targets);
    } else {
      using V = typename Values::value_type;
      if constexpr (std::is_same_v<Rule, Atomically<plus>>) {
        // Atomic additions have no order in which to make pieces, so a long run of floats is summed in double. A few
        // elements in a large target would not pay for its copy.
        const bool is_long = route.size() > 16384 && route.size() >= all.size() / 4 && q.device().has_doubles;
        if (is_long) return with_wide_targets<V, plus, true>(q, targets, all.size(), into);
      }
      with_wide_targets<V, decltype(rule.op), false>(q, targets, all.size(), into);
    }
  });
}

}  // namespace detail::streams

// Rules for elements that land on one place, beside `deterministic`.

/// There are none. The checker verifies it.
inline constexpr detail::streams::Unique unique_indices{};

/// Each replaces the element by op(element, value), atomically and in any order; in a vector, lane by lane.
template <class Op>
detail::streams::Atomically<Op> combine(const Op& op) {
  return {op};
}

namespace streams {

/// target(indices) = values, which broadcast together. An index is a flat row-major position, or a coordinate as a
/// `Coord` or an integer `Vec`. The target is a tensor, `lanes<"xy">(tensor)`, or `outputs(...)` of those.
///
/// `collisions` is `unique_indices`, `combine(op)`, `deterministic`, where the last in row-major order wins, or
/// `deterministic(op)`, which combines in that order. `bad` is the rule for an index outside the target: `refused`,
/// `skipped`, `clamped` or `wrapped`.
template <class Values, class Indices, class Out, class Collisions = detail::streams::Nothing,
          class Bad = std::remove_const_t<decltype(refused)>>
TEGEL_LAUNCHES void scatter(Queue& q, const Values& values, const Indices& indices, const Out& target,
                            const Collisions& collisions = {}, Bad /*bad*/ = {}) {
  using namespace detail::streams;
  scatter_stream(q, node_of(values), node_of(indices), cells_of(outputs_of(target)), collision_rule(collisions),
                 bad_index_rule<Bad>());
}

}  // namespace streams
}  // namespace TEGEL_NAMESPACE
