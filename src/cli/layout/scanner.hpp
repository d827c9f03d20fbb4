#pragma once

#include <string>
#include <string_view>

#include "tegel/base/index.hpp"

namespace tegel::cli {

/// Cuts a layout expression into signs, names and numbers. Spacing between them, of any kind, means nothing.
class LayoutScanner {
 public:
  explicit LayoutScanner(std::string_view text);

  /// Where the next token starts.
  std::size_t position() const { return position_; }
  bool at_end() const { return position_ == text_.size(); }
  bool at_number() const;

  /// Passes over `token` if it comes next.
  bool take(std::string_view token);
  void expect(std::string_view token, const std::string& wanted);

  /// Letters, digits, dots and underscores from a letter on; empty if none comes next.
  std::string take_name();

  /// An integer, with CuTe's underscore or without.
  Index take_number();

  /// Throws a Failure that shows the expression, with a mark under the character at `position`.
  [[noreturn]] void fail(std::size_t position, const std::string& message) const;
  [[noreturn]] void fail_expecting(const std::string& wanted) const;

 private:
  void skip_spaces();

  std::string text_;  // one byte for each character: a space for any spacing, and '?' for all else beyond ASCII
  std::size_t position_ = 0;
};

}  // namespace tegel::cli
