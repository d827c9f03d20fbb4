#pragma once

#include <span>

#include "cli/system.hpp"

// C++ text as the preprocessor sees it, without comments.
namespace tegel::cli::bundle {

struct Token {
  std::string text;
  /// The blanks before it. A comment counts as one.
  std::string space;

  bool operator==(std::string_view other) const { return text == other; }
  bool is_name() const;
};

using Tokens = std::span<const Token>;

/// A line with its continuations. It has at least one token.
struct Line {
  std::vector<Token> tokens;
  /// Empty for a line that no file holds.
  std::string file;
  int number = 0;

  bool is_directive() const { return tokens[0] == "#"; }
  /// "include", "if" and so on; empty for any other line.
  std::string_view directive() const;
  /// What follows a directive's name.
  Tokens operands() const;
  /// "FILE:LINE: ", to start a message with.
  std::string place() const;
};

using Lines = std::vector<Line>;

/// The length of the token that starts the text; npos for a raw string with no end.
std::size_t token_length(std::string_view text);

/// Throws Failure where a comment or a raw string never ends.
Lines tokenize(std::string_view text, const std::string& file);

/// One line that the bundler writes itself.
Line line_of(const std::string& text);

/// The position of the bracket that closes the `(`, `[` or `{` at `open`, or the number of tokens if none does.
std::size_t closing(Tokens tokens, std::size_t open);

/// The tokens as they were written.
std::string spelled(Tokens tokens);

/// The line with no more blanks than keep its meaning.
std::string squeezed(const Line& line);

}  // namespace tegel::cli::bundle
