#include "scanner.hpp"

#include <algorithm>
#include <cctype>

#include "cli/system.hpp"
#include "tegel/layout/addressable.hpp"

namespace tegel::cli {
namespace {

/// What web pages, papers and word processors put in place of a space, a minus sign and the ring of composition.
constexpr std::pair<std::string_view, char> look_alikes[] = {
    {"\u00a0", ' '}, {"\u2002", ' '}, {"\u2003", ' '}, {"\u2009", ' '}, {"\u200b", ' '},
    {"\u202f", ' '}, {"\u3000", ' '}, {"\ufeff", ' '}, {"\u2212", '-'}, {"\u2218", 'o'}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0; }

}  // namespace

LayoutScanner::LayoutScanner(std::string_view text) {
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    const auto* const like = std::find_if(std::begin(look_alikes), std::end(look_alikes),
                                          [&](const auto& entry) { return text.starts_with(entry.first); });
    if (like != std::end(look_alikes)) {
      text_ += like->second;
    } else if (byte < 0x80 && std::isspace(byte) != 0) {
      text_ += ' ';
    } else {
      text_ += byte < 0x80 && std::isprint(byte) != 0 ? text[0] : '?';
    }
    text.remove_prefix(1);
    while (byte >= 0xc0 && !text.empty() && (text[0] & 0xc0) == 0x80) text.remove_prefix(1);
  }
  skip_spaces();
}

void LayoutScanner::skip_spaces() {
  while (text_[position_] == ' ') ++position_;
}

bool LayoutScanner::at_number() const {
  std::size_t at = position_;
  if (text_[at] == '_') ++at;
  if (text_[at] == '-' || text_[at] == '+') ++at;
  return is_digit(text_[at]);
}

bool LayoutScanner::take(std::string_view token) {
  if (text_.compare(position_, token.size(), token) != 0) return false;
  position_ += token.size();
  skip_spaces();
  return true;
}

void LayoutScanner::expect(std::string_view token, const std::string& wanted) {
  if (!take(token)) fail_expecting(wanted);
}

std::string LayoutScanner::take_name() {
  std::string name;
  for (char c = text_[position_]; is_letter(c) || (!name.empty() && (is_digit(c) || c == '_' || c == '.'));
       c = text_[++position_]) {
    name += c;
  }
  skip_spaces();
  return name;
}

Index LayoutScanner::take_number() {
  if (!at_number()) fail_expecting("a number");
  const std::size_t start = position_;
  Index sign = 1;
  for (; !is_digit(text_[position_]); ++position_) sign = text_[position_] == '-' ? -1 : sign;
  Index value = 0;
  for (; is_digit(text_[position_]); ++position_) {
    value = 10 * value + (text_[position_] - '0');
    if (value > detail::max_elements) fail(start, "this number is beyond 2^56, the most that is allowed");
  }
  skip_spaces();
  return sign * value;
}

void LayoutScanner::fail(std::size_t position, const std::string& message) const {
  constexpr std::size_t shown = 100;
  const std::size_t first = position > shown - 20 ? position - (shown - 20) : 0;
  throw Failure("column " + std::to_string(position + 1) + ": " + message + "\n  " + text_.substr(first, shown) +
                "\n  " + std::string(position - first, ' ') + "^");
}

void LayoutScanner::fail_expecting(const std::string& wanted) const {
  const std::string found = text_[position_] == '?' ? "another character" : "'" + text_.substr(position_, 1) + "'";
  fail(position_, "expected " + wanted + ", but " + (at_end() ? "the expression ends" : "found " + found));
}

}  // namespace tegel::cli
