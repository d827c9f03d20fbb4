#include "expression.hpp"

#include <map>
#include <vector>

#include "scanner.hpp"
#include "tegel/layout/swizzle.hpp"

namespace tegel::cli {
namespace {

namespace algebra = detail::algebra;
using algebra::Op;
using detail::text;

struct Term {
  /// A tuple is nested integers, held as extents. A number is one that was computed.
  enum class Kind { tuple, number, layout, tiler };

  Kind kind = Kind::tuple;
  LayoutValue value;
  std::size_t position = 0;

  bool is_integers() const { return kind == Kind::tuple || kind == Kind::number; }
};
using Kind = Term::Kind;
using Terms = std::vector<Term>;

struct Operation {
  Op op;
  LayoutTree (*apply)(const LayoutTree&, const LayoutTree&, bool, algebra::Verdict&);
};

const std::map<std::string, Operation>& operations() {
#define TEGEL_ENTRY(name) {#name, {Op::name, algebra::apply<Op::name, algebra::max_leaves>}},
  static const std::map<std::string, Operation> all{TEGEL_LAYOUT_OPERATIONS(TEGEL_ENTRY)};
#undef TEGEL_ENTRY
  return all;
}

/// The functions that need no algebra.
constexpr std::string_view plain_functions[] = {"row_major", "col_major", "nest",  "flatten",
                                                "mode_of",   "size",      "cosize"};

/// Our name for one of CuTe's or Mojo's.
std::string our_name(const std::string& name) {
  static const std::map<std::string, std::string> theirs{{"composition", "compose"},
                                                         {"filter", "drop_broadcast"},
                                                         {"make_layout", "nest"},
                                                         {"Layout.row_major", "row_major"},
                                                         {"Layout.col_major", "col_major"}};
  return theirs.contains(name) ? theirs.at(name) : name;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than max_expression_depth
class Evaluator {
 public:
  explicit Evaluator(std::string_view expression) : scanner_(expression) {}

  Evaluation run() {
    const Term result = expression();
    if (!scanner_.at_end()) scanner_.fail_expecting("the end");
    Evaluation evaluation{layout_of(result), std::nullopt, extended_};
    if (!refusal_.empty()) throw Refused(refusal_);
    if (result.kind == Kind::number) evaluation.number = result.value.size();
    return evaluation;
  }

 private:
  Term expression() {
    const std::size_t start = scanner_.position();
    if (++depth_ > max_expression_depth) {
      scanner_.fail(start, text("this is nested more than ", max_expression_depth, " deep, the most that is allowed"));
    }
    Term result = primary();
    if (result.is_integers() && scanner_.take(":")) result = with_strides(result, primary());
    result.position = start;
    --depth_;
    return result;
  }

  Term primary() {
    const std::size_t start = scanner_.position();
    if (scanner_.at_number()) return integer(Kind::tuple, scanner_.take_number(), start);
    if (scanner_.take("<")) return tiler_of(list(">"), start);
    if (scanner_.take("[")) return tiler_of(list("]"), start);
    if (scanner_.take("(")) return parenthesized(list(")"), start);
    const std::string name = our_name(scanner_.take_name());
    if (name.empty()) scanner_.fail_expecting("a number, '(' or an operation");
    if (name == "Sw" || name == "Swizzle") return swizzled(start);
    std::string names;
    bool known = operations().contains(name) || name == "by_mode";
    for (const auto& entry : operations()) names += entry.first + ", ";
    for (const std::string_view plain : plain_functions) {
      names += std::string(plain) + ", ";
      known = known || name == plain;
    }
    if (!known) scanner_.fail(start, "there is no operation '" + name + "'; there are " + names + "and by_mode");
    scanner_.expect("(", "'('");
    const Terms arguments = list(")");
    if (name == "by_mode") return tiler_of(arguments, start);
    return operations().contains(name) ? operate(name, arguments, start) : call_plain(name, arguments, start);
  }

  /// One or more expressions, with commas between them and perhaps after the last.
  Terms list(const std::string& close) {
    Terms items;
    for (;;) {
      items.push_back(expression());
      const bool comma = scanner_.take(",");
      if (scanner_.take(close)) return items;
      if (!comma) scanner_.fail_expecting("',' or '" + close + "'");
    }
  }

  /// Integers make a tuple. Mojo prints parentheses around a layout, and CuTe prints a tiler as a tuple of layouts.
  Term parenthesized(const Terms& items, std::size_t start) const {
    LayoutTree tuple;
    for (const Term& item : items) {
      if (!item.is_integers()) return items.size() == 1 ? item : tiler_of(items, start);
      tuple.append(item.value.tree);
    }
    tuple.enclose();
    return Term{Kind::tuple, {within_room(tuple, start), {}}, start};
  }

  Term with_strides(const Term& shape, const Term& strides) const {
    LayoutTree tree = shape.value.tree;
    const LayoutTree& given = strides.value.tree;
    bool alike = strides.is_integers() && given.count == tree.count;
    for (int i = 0; alike && i < tree.count; ++i) {
      alike = given[i].opens == tree[i].opens && given[i].closes == tree[i].closes;
      tree[i].stride = given[i].extent;
    }
    if (!alike) scanner_.fail(strides.position, "the strides must be integers that are nested as the shape is");
    return Term{Kind::layout, {within_limits(tree, shape.position), {}}, shape.position};
  }

  /// `Sw<3,3,3> o 0 o LAYOUT`, from the '<' on. The origin may be left out.
  Term swizzled(std::size_t start) {
    Index numbers[3] = {};
    for (int i = 0; i < 3; ++i) {
      scanner_.expect(i == 0 ? "<" : ",", i == 0 ? "'<'" : "','");
      numbers[i] = scanner_.take_number();
    }
    scanner_.expect(">", "'>'");
    scanner_.expect("o", "'o' and a layout");
    if (scanner_.take("smem_ptr[") && detail::is_valid_swizzle(numbers[0], numbers[1], numbers[2])) {
      // CuTe's way to say that the swizzle is of byte addresses, and how many bits an element has.
      const Index bits = scanner_.take_number();
      scanner_.expect("b](unset)", "'b](unset)'");
      scanner_.expect("o", "'o' and a layout");
      numbers[1] = bits > 0 ? algebra::recast_swizzle_base(static_cast<int>(numbers[1]), 8, bits) : -1;
    }
    if (!detail::is_valid_swizzle(numbers[0], numbers[1], numbers[2])) {
      scanner_.fail(start, "Sw<Bits,Base,Shift> needs Shift >= Bits >= 0, Base >= 0, and their sum below 31");
    }
    SwizzleValue swizzle{static_cast<int>(numbers[0]), static_cast<int>(numbers[1]), static_cast<int>(numbers[2])};
    Term inner = expression();
    if (scanner_.take("o")) {
      swizzle.origin = number_of(inner);
      inner = expression();
    }
    return Term{Kind::layout, {plain_layout_of(inner), swizzle}, start};
  }

  Term tiler_of(const Terms& items, std::size_t start) const {
    return Term{Kind::tiler, {side_by_side(items, start), {}}, start};
  }

  Term call_plain(const std::string& name, const Terms& arguments, std::size_t start) const {
    if (name == "nest") return Term{Kind::layout, {within_limits(side_by_side(arguments, start), start), {}}, start};
    if (name == "row_major" || name == "col_major") {
      const LayoutTree tree = algebra::packed(shape_of(arguments, 0, start), name == "row_major");
      return Term{Kind::layout, {within_limits(tree, start), {}}, start};
    }
    if (name == "mode_of") {
      demand_count(name, arguments, 2, start);
      const LayoutTree tree = plain_layout_of(arguments[0]);
      const Index mode = number_of(arguments[1]);
      if (refusal_.empty() && (mode < 0 || mode >= tree.rank())) {
        scanner_.fail(arguments[1].position, text("there is no mode ", mode, " in ", tree));
      }
      return Term{Kind::layout, {tree.mode(refusal_.empty() ? static_cast<int>(mode) : 0), {}}, start};
    }
    demand_count(name, arguments, 1, start);
    LayoutValue layout = layout_of(arguments[0]);
    if (name == "size") return integer(Kind::number, layout.size(), start);
    if (name == "cosize") {
      Index last = layout.tree.cosize().value - 1;
      if (const auto& swizzle = layout.swizzle; swizzle && layout.size() > 0) {
        last = (last + swizzle->origin) | ((Index{1} << (swizzle->base + swizzle->bits)) - 1);
      }
      return integer(Kind::number, last + 1, start);
    }
    for (algebra::Leaf& leaf : layout.tree.leaves) leaf.opens = leaf.closes = 0;
    layout.tree.gather();
    return Term{Kind::layout, layout, start};
  }

  Term operate(const std::string& name, const Terms& arguments, std::size_t start) {
    const auto [op, apply] = operations().at(name);
    const bool needs_plain = op == Op::complement || op == Op::left_inverse || op == Op::right_inverse;
    LayoutValue layout = layout_of(arguments[0]);
    LayoutTree operand = integer(Kind::tuple, 1, start).value.tree;
    bool by_mode = false;
    if (op == Op::complement && arguments.size() == 1) {
      operand[0].extent = layout.tree.cosize();
    } else if (op == Op::recast) {
      demand_count(name, arguments, 3, start);
      operand[0].extent.value = number_of(arguments[1]);
      operand.push(algebra::fixed_leaf(number_of(arguments[2]), 1));
    } else if (op == Op::complement || op == Op::reshape || op == Op::tile_to_shape) {
      if (op == Op::complement || arguments.size() < 2) demand_count(name, arguments, 2, start);
      operand = shape_of(arguments, 1, start);
    } else if (op == Op::blocked_product || op == Op::raked_product) {
      demand_count(name, arguments, 2, start);
      operand = plain_layout_of(arguments[1]);
    } else if (op >= Op::compose) {
      demand_count(name, arguments, 2, start);
      by_mode = arguments[1].kind == Kind::tiler || (arguments[1].is_integers() && !arguments[1].value.tree.is_bare());
      operand = by_mode ? modes_of(arguments[1]) : plain_layout_of(arguments[1]);
    } else {
      demand_count(name, arguments, 1, start);
    }
    if (!refusal_.empty()) return Term{Kind::layout, layout, start};

    algebra::Verdict verdict;
    const LayoutTree result = apply(layout.tree, operand, by_mode, verdict);
    extended_ = extended_ || verdict.extended;
    if (layout.swizzle && needs_plain) {
      refusal_ = name + ": a swizzled layout has no complement or inverse that is a layout";
    } else if (verdict.is_refused()) {
      refusal_ = to_string(algebra::Refusal<algebra::max_leaves>{op, layout.tree, operand, by_mode, verdict});
    } else if (layout.swizzle && op == Op::recast) {
      recast(*layout.swizzle, operand[0].extent.value, operand[1].extent.value);
    }
    layout.tree = result;
    return Term{Kind::layout, layout, start};
  }

  void recast(SwizzleValue& swizzle, Index from, Index to) {
    const int base = algebra::recast_swizzle_base(swizzle.base, from, to);
    const Index common = algebra::common_divisor(from, to);
    const Index start = algebra::saturated_product(swizzle.origin, from / common);
    if (!detail::is_valid_swizzle(swizzle.bits, base, swizzle.shift) || start % (to / common) != 0 ||
        algebra::magnitude(start) > detail::max_elements) {
      refusal_ = text("recast: the swizzle and its origin do not move whole elements of width ", to);
    } else {
      swizzle = SwizzleValue{swizzle.bits, base, swizzle.shift, start / (to / common)};
    }
  }

  static Term integer(Kind kind, Index value, std::size_t position) {
    Term term{kind, {}, position};
    term.value.tree.push(algebra::fixed_leaf(value, 1));
    return term;
  }

  Index number_of(const Term& term) const {
    if (!term.is_integers() || !term.value.tree.is_bare()) scanner_.fail(term.position, "expected one integer here");
    return term.value.tree[0].extent.value;
  }

  /// A shape by itself is column-major, as in CuTe and Mojo.
  LayoutValue layout_of(const Term& term) const {
    if (term.kind == Kind::tiler) scanner_.fail(term.position, "expected a layout here, but found a list of them");
    if (term.kind == Kind::layout) return term.value;
    return {within_limits(algebra::packed(term.value.tree), term.position), {}};
  }

  LayoutTree plain_layout_of(const Term& term) const {
    if (term.value.swizzle) scanner_.fail(term.position, "a layout cannot have a swizzle here");
    return layout_of(term).tree;
  }

  /// The shape that the arguments from `first` on give: one tuple, or its items.
  LayoutTree shape_of(const Terms& arguments, std::size_t first, std::size_t start) const {
    const Terms items(arguments.begin() + static_cast<std::ptrdiff_t>(first), arguments.end());
    for (const Term& item : items) {
      if (!item.is_integers()) scanner_.fail(item.position, "expected integers here, without strides");
    }
    const Term shape = items.size() == 1 ? items[0] : parenthesized(items, start);
    return layout_of(shape).tree;
  }

  /// A tiler, or a flat tuple, in which n stands for n:1.
  LayoutTree modes_of(const Term& term) const {
    if (term.kind == Kind::tiler) return term.value.tree;
    const LayoutTree& tuple = term.value.tree;
    for (int i = 0; i < tuple.rank(); ++i) demand_bare(tuple.mode(i), term.position);
    return within_limits(tuple, term.position);
  }

  void demand_bare(const LayoutTree& tuple, std::size_t position) const {
    if (!tuple.is_bare())
      scanner_.fail(position, "a list has one integer or one SHAPE:STRIDES for each mode, and no tuple");
  }

  LayoutTree side_by_side(const Terms& items, std::size_t start) const {
    LayoutTree tree;
    for (const Term& item : items) {
      if (item.is_integers()) demand_bare(item.value.tree, item.position);
      tree.append(plain_layout_of(item));
    }
    tree.enclose();
    return within_room(tree, start);
  }

  LayoutTree within_room(const LayoutTree& tree, std::size_t position) const {
    if (tree.overfull) {
      scanner_.fail(position, text("this has more than ", algebra::max_leaves, " leaves, the most that are allowed"));
    }
    return tree;
  }

  LayoutTree within_limits(const LayoutTree& tree, std::size_t position) const {
    if (!tree.is_addressable()) scanner_.fail(position, text("this layout", detail::unaddressable()));
    return tree;
  }

  void demand_count(const std::string& name, const Terms& arguments, std::size_t count, std::size_t start) const {
    if (arguments.size() == count) return;
    scanner_.fail(
        start, text(name, " takes ", count, count == 1 ? " argument" : " arguments", ", but has ", arguments.size()));
  }

  LayoutScanner scanner_;
  int depth_ = 0;
  bool extended_ = false;
  std::string refusal_;  // the first; it waits until the rest of the text is known to be well-formed
};
// NOLINTEND(misc-no-recursion)

}  // namespace

Index LayoutValue::operator()(Index index) const {
  const Index offset = tree.offset(index);
  return swizzle ? detail::swizzled_offset(swizzle->origin + offset, swizzle->bits, swizzle->base, swizzle->shift)
                 : offset;
}

std::string to_string(const LayoutValue& layout) {
  algebra::Spelling out;
  if (const auto& swizzle = layout.swizzle)
    algebra::spell_swizzle(swizzle->bits, swizzle->base, swizzle->shift, swizzle->origin, out);
  algebra::spell(layout.tree, out);
  return out.text;
}

Evaluation evaluate_layout(std::string_view expression) {
  if (expression.size() > max_expression_bytes) {
    throw Failure(
        text("the expression has ", expression.size(), " bytes, but at most ", max_expression_bytes, " are allowed"));
  }
  return Evaluator(expression).run();
}

}  // namespace tegel::cli
