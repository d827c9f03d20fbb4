#pragma once

#include <map>

#include "tokens.hpp"

// Decides the #if lines that can be decided before any compiler is known, and leaves the others standing.
namespace tegel::cli::bundle {

enum class Truth { no, maybe, yes };

class Conditions {
 public:
  /// In the library, a `TEGEL_` macro that no line has defined is undefined. In a user's file it may be the library's.
  explicit Conditions(bool in_library) : in_library_(in_library) {}

  Truth is_defined(const std::string& macro) const;
  void set(const std::string& macro, Truth defined) { macros_[macro] = defined; }
  bool has_seen(const std::string& macro) const { return macros_.contains(macro); }

  /// Whether the lines at this point are compiled.
  Truth is_reached() const;
  /// The undecided branches that hold this point, from the outermost on. Each is its chain's lines up to its own.
  Words open_branches() const;
  std::size_t depth() const { return open_.size(); }

  /// Follows any line. Returns what stands in its place: itself, a simpler line, or nothing.
  std::optional<Line> pass(Line line);

 private:
  using Macros = std::map<std::string, Truth>;

  /// An #if and its other branches.
  struct Chain {
    Truth branch;
    /// Whether no later branch can be taken; and whether any of its lines stays, so that its #endif must.
    bool is_settled;
    bool stays;
    Macros before;
    /// The macros that an undecided branch has changed.
    Words changed;
    std::string text;
  };

  Truth evaluate(Tokens expression) const;
  Truth condition_of(const Line& line) const;
  std::optional<Line> enter_branch(Line line);
  void leave_branch();

  bool in_library_;
  Macros macros_;
  std::vector<Chain> open_;
};

}  // namespace tegel::cli::bundle
