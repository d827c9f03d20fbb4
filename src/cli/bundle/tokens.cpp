#include "tokens.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

namespace tegel::cli::bundle {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) != 0 || c == '_' || c == '$' || byte >= 0x80;
}

/// The text with "\n" for each of "\r\n" and "\r".
std::string with_plain_line_ends(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) result += text[i] == '\r' ? '\n' : text[i];
  }
  return result;
}

/// Past the quote that closes the one at `open`. A lone one, as in `#error don't`, is a token by itself.
std::size_t quoted_end(std::string_view text, std::size_t open) {
  for (std::size_t i = open + 1; i < text.size() && text[i] != '\n'; i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text[open]) return i + 1;
  }
  return open + 1;
}

std::size_t number_length(std::string_view text) {
  std::size_t i = 1;
  for (; i < text.size(); ++i) {
    const bool is_sign = (text[i] == '+' || text[i] == '-') && std::string_view("eEpP").find(text[i - 1]) != text.npos;
    const bool is_separator = text[i] == '\'' && i + 1 < text.size() && is_word(text[i + 1]);
    if (!is_word(text[i]) && text[i] != '.' && !is_sign && !is_separator) break;
  }
  return i;
}

/// The length of the blank, continuation or comment that starts the text: 0 if none does, npos if it has no end.
std::size_t gap_length(std::string_view text) {
  if (text.starts_with("\\\n")) return 2;
  if (text.starts_with("/*")) {
    const std::size_t end = text.find("*/", 2);
    return end == text.npos ? end : end + 2;
  }
  if (text.starts_with("//")) {
    std::size_t end = text.find('\n');
    while (end != text.npos && text[end - 1] == '\\') end = text.find('\n', end + 1);
    return std::min(end, text.size());
  }
  return text[0] != '\n' && std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
}

}  // namespace

std::size_t token_length(std::string_view text) {
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) return number_length(text);
  if (text[0] == '"' || text[0] == '\'') return quoted_end(text, 0);
  if (is_word(text[0])) {
    const std::size_t length = std::ranges::find_if_not(text, is_word) - text.begin();
    const std::string_view word = text.substr(0, length);
    const bool is_raw_prefix = word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
    if (!is_raw_prefix || !text.substr(length).starts_with('"')) return length;
    const std::string end = ')' + std::string(text.substr(length + 1, text.find('(') - length - 1)) + '"';
    const std::size_t at = text.find(end, length);
    return at == text.npos ? at : at + end.size();
  }
  // Only these must be told from their parts. `>>` is two tokens, as it is at the end of template arguments.
  for (const std::string_view sign : {"...", "<=>", "::", "->", "##", "&&", "||", "==", "!=", "<=", ">=", "<<"}) {
    if (text.starts_with(sign)) return sign.size();
  }
  return 1;
}

bool Token::is_name() const { return is_word(text[0]) && !is_digit(text[0]) && text.back() != '"'; }

std::string_view Line::directive() const {
  return is_directive() && tokens.size() > 1 ? std::string_view(tokens[1].text) : std::string_view();
}

Tokens Line::operands() const { return Tokens(tokens).subspan(std::min<std::size_t>(2, tokens.size())); }

std::string Line::place() const { return file + ':' + std::to_string(number) + ": "; }

Lines tokenize(std::string_view text, const std::string& file) {
  const std::string plain = with_plain_line_ends(text) + '\n';
  Lines lines;
  Line line{{}, file, 1};
  std::string space;
  int number = 1;
  for (std::string_view rest = plain; !rest.empty();) {
    if (line.tokens.empty()) line.number = number;
    const std::size_t gap = gap_length(rest);
    const std::size_t length = gap > 0 ? gap : token_length(rest);
    if (length == rest.npos) {
      throw Failure(Line{{}, file, number}.place() + (gap > 0 ? "this comment" : "this raw string") + " never ends");
    }
    const std::string_view piece = rest.substr(0, length);
    if (gap > 0) {
      space += piece[0] == '/' ? " " : piece;
    } else if (piece != "\n") {
      line.tokens.push_back({std::string(piece), std::exchange(space, "")});
    } else {
      if (!line.tokens.empty()) lines.push_back(line);
      line.tokens.clear();
      space.clear();
    }
    number += static_cast<int>(std::ranges::count(piece, '\n'));
    rest.remove_prefix(length);
  }
  if (!line.tokens.empty()) lines.push_back(line);
  return lines;
}

Line line_of(const std::string& text) { return tokenize(text, "").at(0); }

std::size_t closing(Tokens tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    if (tokens[i] == "(" || tokens[i] == "[" || tokens[i] == "{") ++depth;
    if ((tokens[i] == ")" || tokens[i] == "]" || tokens[i] == "}") && --depth == 0) return i;
  }
  return tokens.size();
}

std::string spelled(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) text += token.space + token.text;
  return text;
}

std::string squeezed(const Line& line) {
  const auto joins = [](char c) { return is_word(c) || c == '"' || c == '\'' || c == '.'; };
  const auto parts = [](char c) { return std::string_view("()[]{},;").find(c) != std::string_view::npos; };
  std::string text;
  for (const Token& token : line.tokens) {
    if (!text.empty() && !token.space.empty()) {
      const char left = text.back();
      const char right = token.text[0];
      // In a directive, `#define A (x)` is not `#define A(x)`. Elsewhere `- -` is not `--`, nor `0xe +` a number.
      const bool is_needed = joins(left) == joins(right) ? !parts(left) && !parts(right) : right == '+' || right == '-';
      if (is_needed || line.is_directive()) text += ' ';
    }
    text += token.text;
  }
  return text;
}

}  // namespace tegel::cli::bundle
