#pragma once

#include "code.hpp"

// What brackets and keywords tell of a program's structure, with no knowledge of its names.
namespace tegel::cli::rewrite {

/// A pair of braces, and from `head` on what leads up to them.
struct Braces {
  enum class Kind { space, type, function, block, list };
  Kind kind;
  std::size_t head, open, close;
  /// Null for the file itself.
  const Braces* outer;
  /// The function or lambda that this is, or is a block of.
  const Braces* function;
  bool is_lambda;
  /// Whether it lies in a function that is marked `__global__` or `__device__`.
  bool is_on_device;
};

/// From `first` up to the semicolon at `end`.
struct Statement {
  std::size_t first, end;
  const Braces* within;
};

struct Declarator {
  std::size_t name;
  /// The comma or semicolon after it.
  std::size_t end;
  bool has_value;
};

class Outline {
 public:
  explicit Outline(const Code& code);

  std::deque<Braces> braces;
  std::vector<Statement> statements;

  /// The innermost around a token.
  const Braces& around(std::size_t i) const { return *around_[i]; }

  /// The brace that starts the body of a lambda whose `[` is at `open`; `nowhere` if that is no lambda.
  std::size_t lambda_body(std::size_t open) const;

  /// The variables that a statement declares, if it can be nothing else.
  std::vector<Declarator> declarators(const Statement& statement) const;

  /// The position after any attributes that start at `i`.
  std::size_t after_attributes(std::size_t i) const;

 private:
  void scan(std::size_t first, std::size_t end, const Braces& within, bool in_expression);
  std::size_t add(Braces::Kind kind, std::size_t head, std::size_t open, const Braces& outer, bool is_lambda = false);
  Braces::Kind kind_in_function(std::size_t head, std::size_t open) const;
  Braces::Kind kind_outside(std::size_t head, std::size_t open) const;

  const Code& code_;
  std::vector<const Braces*> around_;
};

}  // namespace tegel::cli::rewrite
