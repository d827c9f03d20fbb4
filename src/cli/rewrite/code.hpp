#pragma once

#include <deque>
#include <initializer_list>

#include "cli/system.hpp"

// Changes to the preprocessor's output. They keep every token on its line.
namespace tegel::cli::rewrite {

using Text = std::string_view;

inline constexpr std::size_t nowhere = Text::npos;

/// The tokens of the user's own files, by their position.
class Code {
 public:
  /// Headers under `library` are not the user's, and nor are the system's.
  Code(std::string preprocessed, const fs::path& library);
  Code(const Code&) = delete;
  Code& operator=(const Code&) = delete;

  std::size_t size() const { return tokens_.size(); }
  /// As it was before any change. Empty past either end.
  Text operator[](std::size_t i) const { return i < size() ? tokens_[i].text : Text(); }
  bool is_one_of(std::size_t i, std::initializer_list<Text> words) const;
  bool is_name(std::size_t i) const;
  /// The first from `first` up to `end` that is one of the words, or `nowhere`.
  std::size_t find(std::size_t first, std::size_t end, std::initializer_list<Text> words) const;
  /// The tokens from `first` up to `end`, with blanks between.
  std::string spelled(std::size_t first, std::size_t end) const;
  /// "FILE:LINE: ".
  std::string place(std::size_t i) const;
  /// Whether a #pragma that the compiler knows belongs to it.
  bool follows_pragma(std::size_t i) const { return tokens_[i].follows_pragma; }

  struct Include {
    std::string header, place;
  };
  /// Those of the user's files, if the preprocessor had -dI.
  std::vector<Include> includes;

  /// The other bracket of a pair of (), [] or {}.
  std::size_t partner(std::size_t i) const { return tokens_[i].partner; }
  /// The `>` that would close template arguments which start at `open`, or `nowhere`.
  std::size_t closing_angle(std::size_t open) const;
  /// The position after the token, or after all that it opens. A `<` after a name counts as a bracket.
  std::size_t after(std::size_t i) const;

  // Of several insertions, the earlier stands nearer to the token.
  void insert_before(std::size_t i, const std::string& text);
  void insert_after(std::size_t i, const std::string& text);
  void replace(std::size_t i, std::string text);
  void erase(std::size_t first, std::size_t end);

  bool is_changed() const { return is_changed_; }
  /// Ready for a compiler.
  std::string text() const;

 private:
  struct Token {
    Text text;
    const std::string* file;
    int line;
    bool follows_pragma;
    std::size_t partner = nowhere;
    std::string before{}, after{};
    std::optional<std::string> replacement{};
  };

  void pair_brackets();

  std::string text_;
  std::deque<std::string> files_;
  std::vector<Token> tokens_;
  bool is_changed_ = false;
};

}  // namespace tegel::cli::rewrite
