#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/system.hpp"
#include "tegel/layout/algebra/text.hpp"

// The expressions of `tegel layout`. They are evaluated by the library's own algebra.
namespace tegel::cli {

using LayoutTree = detail::algebra::Tree<detail::algebra::max_leaves>;

inline constexpr std::size_t max_expression_bytes = 4096;
inline constexpr int max_expression_depth = 32;

/// A well-formed expression in which an operation is refused.
struct Refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct SwizzleValue {
  int bits = 0;
  int base = 0;
  int shift = 0;
  Index origin = 0;
};

struct LayoutValue {
  LayoutTree tree;
  std::optional<SwizzleValue> swizzle;

  Index size() const { return tree.size().value; }

  /// The offset of element number `index`, with the first mode fastest.
  Index operator()(Index index) const;
};

std::string to_string(const LayoutValue& layout);

struct Evaluation {
  LayoutValue layout;
  /// Set where the expression gives a number, as `size(...)` does, and no layout.
  std::optional<Index> number;
  /// Whether some operation followed a layout past its last element.
  bool extended = false;
};

/// Throws a Failure that points at the column where the text is malformed or beyond a limit, and otherwise Refused.
Evaluation evaluate_layout(std::string_view expression);

}  // namespace tegel::cli
