#include "code.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include "cli/build/preprocessed.hpp"
#include "cli/bundle/tokens.hpp"

namespace tegel::cli::rewrite {
namespace {

std::string place_of(const std::string& file, int line) { return file + ':' + std::to_string(line) + ": "; }

}  // namespace

Code::Code(std::string preprocessed, const fs::path& library) : text_(std::move(preprocessed)) {
  Paths others;
  bool is_users = false, follows_pragma = false;
  int line = 1;
  for (std::size_t at = 0; at < text_.size(); ++at, ++line) {
    const std::size_t end = std::min(text_.find('\n', at), text_.size());
    Text rest = Text(text_).substr(at, end - at);
    if (is_users) rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
    if (is_users && !rest.starts_with('#')) {
      while (at < text_.size() && text_[at] != '\n') {
        const bool is_blank = std::isspace(static_cast<unsigned char>(text_[at])) != 0;
        const Text token = Text(text_).substr(at, is_blank ? 1 : bundle::token_length(Text(text_).substr(at)));
        if (!is_blank) tokens_.push_back({token, &files_.back(), line, std::exchange(follows_pragma, false)});
        line += static_cast<int>(std::ranges::count(token, '\n'));
        at += token.size();
      }
      continue;
    }
    if (const std::optional<Marker> marker = marker_in(rest)) {
      // What a system header's macro expands to is marked as the system's, in the user's file too.
      if (marker->enters && marker->is_system) others.insert(marker->file);
      is_users = !others.contains(marker->file) && !marker->file.starts_with(library.native());
      if (is_users) files_.push_back(marker->file);
      line = std::atoi(rest.data() + 2) - 1;
    } else if (rest.starts_with("#include") || (is_users && rest.starts_with("#pragma unroll"))) {
      if (const std::size_t open = rest.find_first_of("<\""); is_users && open != nowhere) {
        includes.push_back(
            {std::string(rest.substr(open + 1, rest.find_last_of(">\"") - open - 1)), place_of(files_.back(), line)});
      }
      text_.replace(at, end - at, end - at, ' ');
    } else if (is_users && rest.starts_with("#pragma") && !rest.starts_with("#pragma GCC pch")) {
      follows_pragma = true;
    }
    at = end;
  }
  pair_brackets();
}

/// Code with brackets that do not pair is left to the compiler.
void Code::pair_brackets() {
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < size(); ++i) {
    if (is_one_of(i, {"(", "[", "{"})) open.push_back(i);
    if (!is_one_of(i, {")", "]", "}"})) continue;
    if (open.empty()) return tokens_.clear();
    tokens_[i].partner = open.back();
    tokens_[open.back()].partner = i;
    open.pop_back();
  }
  if (!open.empty()) tokens_.clear();
}

bool Code::is_one_of(std::size_t i, std::initializer_list<Text> words) const {
  return std::ranges::find(words, (*this)[i]) != words.end();
}

bool Code::is_name(std::size_t i) const { return i < size() && bundle::Token{std::string((*this)[i]), ""}.is_name(); }

std::size_t Code::find(std::size_t first, std::size_t end, std::initializer_list<Text> words) const {
  while (first < end && !is_one_of(first, words)) ++first;
  return first < end ? first : nowhere;
}

std::string Code::spelled(std::size_t first, std::size_t end) const {
  std::string text;
  for (std::size_t i = first; i < end; ++i) {
    const bool touches = i > first && tokens_[i - 1].text.end() == tokens_[i].text.begin();
    (text += touches || i == first ? "" : " ") += tokens_[i].text;
  }
  return text;
}

std::string Code::place(std::size_t i) const { return place_of(*tokens_[i].file, tokens_[i].line); }

std::size_t Code::closing_angle(std::size_t open) const {
  int depth = 0;
  for (std::size_t i = open; i < size() && !is_one_of(i, {";", ")", "]", "}"}); ++i) {
    if (is_one_of(i, {"(", "[", "{"})) i = partner(i);
    if ((*this)[i] == "<" && is_name(i - 1)) ++depth;
    if ((*this)[i] == ">" && --depth == 0) return i;
  }
  return nowhere;
}

std::size_t Code::after(std::size_t i) const {
  if (is_one_of(i, {"(", "[", "{"})) return partner(i) + 1;
  const bool may_open = (*this)[i] == "<" && is_name(i - 1) && (*this)[i - 1] != "operator";
  const std::size_t close = may_open ? closing_angle(i) : nowhere;
  return (close != nowhere ? close : i) + 1;
}

void Code::insert_before(std::size_t i, const std::string& text) {
  tokens_[i].before.insert(0, text + ' ');
  is_changed_ = true;
}

void Code::insert_after(std::size_t i, const std::string& text) {
  tokens_[i].after += ' ' + text + ' ';
  is_changed_ = true;
}

void Code::replace(std::size_t i, std::string text) {
  text.resize(std::max(text.size(), tokens_[i].text.size()), ' ');  // so that columns stay, where they can
  tokens_[i].replacement = std::move(text);
  is_changed_ = true;
}

void Code::erase(std::size_t first, std::size_t end) {
  for (; first < end; ++first) replace(first, "");
}

std::string Code::text() const {
  std::string result;
  const char* done = text_.data();
  for (const Token& token : tokens_) {
    result.append(done, token.text.data());
    result += token.before + token.replacement.value_or(std::string(token.text)) + token.after;
    done = token.text.data() + token.text.size();
  }
  return result.append(done, text_.data() + text_.size());
}

}  // namespace tegel::cli::rewrite
