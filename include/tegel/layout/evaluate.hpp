#pragma once

#include "tegel/layout/algebra/text.hpp"
#include "tegel/layout/nested.hpp"

// From typed layouts to the algebra's trees and back. An operation runs once at compile time, to find its result's
// type, and again at run time if an operand has run-time values.
namespace TEGEL_NAMESPACE::detail::algebra {

/// A second operand whose modes each go with one mode of the first.
template <class L>
struct ByMode {
  [[no_unique_address]] L modes;
};

/// Adds the parentheses of L, whose leaves start at `first`.
template <class L, int N>
TEGEL_FN constexpr void add_parentheses(Tree<N>& tree, int first) {
  if constexpr (!is_axis<L>) {
    if constexpr (L::is_nested) {
      unroll<L::rank>([&]<Index I>(Const<I>) {
        add_parentheses<typename L::template Mode<I>>(tree, first + static_cast<int>(L::first_leaf(I)));
      });
    }
    if constexpr (L::Leaves::rank > 0) {
      ++tree[first].opens;
      ++tree[first + L::Leaves::rank - 1].closes;
    }
  }
}

/// The tree of the type L. Its run-time values are stand-ins, and are numbered from `source` on: an extent, its stride,
/// the next extent.
template <int N, class L>
TEGEL_FN constexpr Tree<N> tree_of_type(int source = 0) {
  using Leaves = typename L::Leaves;
  static_assert(Leaves::rank <= N, "the layout algebra takes layouts of at most 32 leaves");
  Tree<N> tree;
  for (int i = 0; i < Leaves::rank; ++i) {
    const Index extent = Leaves::static_extent(i);
    const Index stride = Leaves::static_stride(i);
    tree.push(Leaf{extent < 0 ? Number{1, source + 2 * i} : Number{extent},
                   stride == dyn ? Number{1, source + 2 * i + 1} : Number{stride}});
  }
  add_parentheses<L>(tree, 0);
  return tree;
}

template <int N, class L>
TEGEL_FN constexpr Tree<N> tree_of(const L& layout, int source = 0) {
  Tree<N> tree = tree_of_type<N, L>(source);
  unroll<L::Leaves::rank>([&](auto i) {
    tree[i].extent.value = layout.leaves().axis(i).extent;
    tree[i].stride.value = layout.leaves().axis(i).stride;
  });
  return tree;
}

/// A layout of rank 0 takes part as 1:0, and one of a single leaf as that leaf, unless it gives the result its rank.
template <Op Which, int N>
TEGEL_FN constexpr Tree<N> operand(Tree<N> tree) {
  if (tree.count == 0) tree.push(Leaf{});
  if (tree.count == 1 && Which != Op::compose) tree[0].opens = tree[0].closes = 0;
  return tree;
}

TEGEL_FN constexpr Index in_type(const Number& number) { return number.is_fixed() ? number.value : dyn; }

/// The type of `Source::tree`. Parentheses around a single leaf are dropped, except the outermost.
template <class Source, class Modes = std::make_integer_sequence<int, Source::tree.rank()>>
struct TypeOf;

template <class Source, int I>
struct ModeOf {
  static constexpr Tree<max_leaves> tree = Source::tree.mode(I);
};

template <class Source, bool Single = Source::tree.count == 1>
struct ModeType : TypeOf<Source> {};
template <class Source>
struct ModeType<Source, true> {
  using type = Axis<in_type(Source::tree[0].extent), in_type(Source::tree[0].stride)>;
};

template <class Source, int... I>
struct TypeOf<Source, std::integer_sequence<int, I...>> {
  using type = Layout<typename ModeType<ModeOf<Source, I>>::type...>;
};

/// Fails to compile unless Why is `none`. The compiler names the modes as it lists the template's arguments.
template <Clash Why, class First, class Second, class Third, Index Count>
TEGEL_FN constexpr auto accepted() {
#define TEGEL_ASSERT_NO_CLASH(name, text) static_assert(Why != Clash::name, text);
  TEGEL_LAYOUT_CLASHES(TEGEL_ASSERT_NO_CLASH)
#undef TEGEL_ASSERT_NO_CLASH
  return std::true_type();
}

struct Outcome {
  Tree<max_leaves> tree;
  Verdict verdict;
};

template <Op Which, class A, class B>
TEGEL_FN constexpr Outcome plan(bool by_mode, bool confined) {
  Outcome outcome{Tree<max_leaves>{}, Verdict{true, confined}};
  outcome.tree =
      apply<Which>(operand<Which>(tree_of_type<max_leaves, A>()),
                   operand<Which>(tree_of_type<max_leaves, B>(2 * A::Leaves::rank)), by_mode, outcome.verdict);
  return outcome;
}

/// Whether every run-time number of a result follows from one input by its formula.
TEGEL_FN constexpr bool has_formulas(const Tree<max_leaves>& tree) {
  for (int i = 0; i < tree.count; ++i) {
    if (tree[i].extent.source == Number::opaque || tree[i].stride.source == Number::opaque) return false;
  }
  return true;
}

/// Whether every run-time stride of a result is a multiple of a run-time stride among the first `leaves` leaves.
TEGEL_FN constexpr bool scales_strides(const Tree<max_leaves>& tree, int leaves) {
  for (int i = 0; i < tree.count; ++i) {
    const Number& stride = tree[i].stride;
    if (!stride.is_fixed() && (stride.source % 2 != 1 || stride.source >= 2 * leaves || stride.over != 1)) return false;
  }
  return true;
}

template <Op Which, class A, class B, bool EachMode, bool Confined>
struct Plan {
  static constexpr Outcome outcome = plan<Which, A, B>(EachMode, Confined);
  static constexpr Tree<max_leaves> tree = outcome.tree;
  template <int I>
  using Clashing = Axis<in_type(outcome.verdict.modes[I].extent), in_type(outcome.verdict.modes[I].stride)>;
  static_assert(
      decltype(accepted<outcome.verdict.clash, Clashing<0>, Clashing<1>, Clashing<2>, outcome.verdict.count>())::value);

  static constexpr int leaves = tree.count;
  static constexpr bool by_formulas = has_formulas(tree);
  static constexpr bool keeps_alignment = scales_strides(tree, A::Leaves::rank);
  /// The size of the trees at run time, which lie on the stack.
  static constexpr int room = leaves <= 8 && A::Leaves::rank < 8 && B::Leaves::rank < 8 ? 8 : max_leaves;
};

/// The value of a planned number, given the operands' leaves side by side.
template <int Source, int Over, int Times, class Inputs>
TEGEL_FN constexpr Index by_formula([[maybe_unused]] const Inputs& inputs) {
  if constexpr (Source < 0) {
    return 0;
  } else {
    const auto axis = inputs.axis(Const<Source / 2>{});
    return ceil_div(Source % 2 == 0 ? static_cast<Index>(axis.extent) : static_cast<Index>(axis.stride), Index{Over}) *
           Times;
  }
}

template <class P, class Result, class Inputs, int... I>
TEGEL_FN constexpr Result by_formulas(const Inputs& inputs, std::integer_sequence<int, I...>) {
  using Values = Coord<sizeof...(I)>;
  return Result(
      Trusted{},
      Values(by_formula<P::tree[I].extent.source, P::tree[I].extent.over, P::tree[I].extent.times>(inputs)...),
      Values(by_formula<P::tree[I].stride.source, P::tree[I].stride.over, P::tree[I].stride.times>(inputs)...));
}

/// Runs an operation on run-time values. It depends on no layout's type, so a program holds it once.
template <Op Which, int N>
TEGEL_FN constexpr Tree<N> run(const Tree<N>& a, const Tree<N>& b, bool by_mode, bool confined) {
  Verdict verdict{false, confined};
  const Tree<N> result = apply<Which>(a, b, by_mode, verdict);
  arch::demand(!verdict.is_refused(), Refusal<N>{Which, a, b, by_mode, verdict});
  return result;
}

template <class P, Op Which, bool EachMode, bool Confined, class A, class B>
TEGEL_FN constexpr auto evaluate_plan(const A& a, const B& b) {
  using Result = typename TypeOf<P>::type;
  if constexpr (A::is_static && B::is_static) {
    return Result();
  } else if constexpr (arch::sm != 0 && P::by_formulas) {
    // A GPU checks nothing, so a few products are all that is left.
    return by_formulas<P, Result>(layout_of_modes(a.leaves(), b.leaves()).leaves(),
                                  std::make_integer_sequence<int, P::leaves>{});
  } else {
    const Tree<P::room> tree = run<Which>(operand<Which>(tree_of<P::room>(a)),
                                          operand<Which>(tree_of<P::room>(b, 2 * A::Leaves::rank)), EachMode, Confined);
    Coord<P::leaves> shape;
    Coord<P::leaves> strides;
    for (int i = 0; i < P::leaves; ++i) {
      shape[i] = tree[i].extent.value;
      strides[i] = tree[i].stride.value;
    }
    return Result(Trusted{}, shape, strides);
  }
}

/// A number n as the layout n:1, and a layout as it is.
template <class X>
TEGEL_FN constexpr auto as_operand(const X& x) {
  if constexpr (Integer<X>) {
    static_assert(static_value<X> == dyn || static_value<X> >= 0, "an extent must be 0 or more");
    return layout_of_modes(Axis(x, Const<1>{}));
  } else {
    static_assert(is_axis<X> || IsLayout<X>, "the second operand must be a layout, an integer or by_mode(...)");
    static_assert(!is_swizzled<X>, "only the first operand can have a swizzle");
    return as_layout(x);
  }
}

template <class L>
TEGEL_FN constexpr L as_operand(const ByMode<L>& tiler) {
  return tiler.modes;
}

template <class X>
inline constexpr bool is_by_mode = false;
template <class L>
inline constexpr bool is_by_mode<ByMode<L>> = true;

template <Op Which, class A, class B, bool Confined>
using PlanFor = Plan<Which, A, decltype(as_operand(std::declval<B>())), is_by_mode<B>, Confined>;

/// The result of an operation on what lies inside the swizzle of `a`, if it has one.
template <Op Which, bool Confined = false, class A, class B>
TEGEL_FN constexpr auto evaluate_inside(const A& a, const B& b) {
  return evaluate_plan<PlanFor<Which, A, B, Confined>, Which, is_by_mode<B>, Confined>(a, as_operand(b));
}

/// The result of an operation. A swizzle stays around it.
template <Op Which, bool Confined = false, class A, class B>
TEGEL_FN constexpr auto evaluate(const A& a, const B& b) {
  static_assert(!is_swizzled<A> || (Which != Op::complement && Which != Op::left_inverse && Which != Op::right_inverse),
                "a swizzled layout has no complement or inverse that is a layout; a swizzle is its own inverse");
  return within_swizzle_of(a, evaluate_inside<Which, Confined>(a, b));
}

}  // namespace TEGEL_NAMESPACE::detail::algebra
