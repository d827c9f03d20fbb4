#include "source_text.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <iterator>
#include <map>
#include <string_view>
#include <utility>

namespace tegel::check {
namespace {

using Text = std::string_view;

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || (c & 0x80) != 0; }
bool holds(Text text, Text part) { return text.find(part) != Text::npos; }

/// Where the comment or the literal that starts at `at` ends; `at` itself if none does.
std::size_t end_of_noise(Text text, std::size_t at) {
  const auto after = [&](const std::string& end, std::size_t from) {
    return std::min(text.find(end, from), text.size() - std::min(end.size(), text.size())) + end.size();
  };
  const Text rest = text.substr(at);
  if (rest.starts_with("//")) return after("\n", at);
  if (rest.starts_with("/*")) return after("*/", at + 2);
  if (rest.starts_with("R\"")) return after(')' + std::string(rest.substr(2, rest.find('(') - 2)) + '"', at);
  if (rest[0] != '"' && (rest[0] != '\'' || (at > 0 && is_word(text[at - 1])))) return at;
  std::size_t end = at + 1;
  while (end < text.size() && text[end] != rest[0] && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
  return end + 1;
}

/// The file with blanks for its comments and literals.
const std::string& code_of(const std::string& file) {
  static auto& known = *new std::map<std::string, std::string>;
  const auto [entry, is_new] = known.try_emplace(file);
  std::string& code = entry->second;
  if (!is_new) return code;
  std::ifstream stream(file, std::ios::binary);
  code.assign(std::istreambuf_iterator<char>(stream), {});
  // Compilers end a line at a lone CR too.
  for (std::size_t at = 0; (at = code.find('\r', at)) != Text::npos; ++at) code[at] = code[at + 1] == '\n' ? ' ' : '\n';
  for (std::size_t at = 0; at < code.size();) {
    const std::size_t end = std::min(end_of_noise(code, at), code.size());
    if (end <= at) ++at;
    for (; at < end; ++at) code[at] = code[at] == '\n' ? '\n' : ' ';
  }
  return code;
}

Text line_of(const std::string& file, int line) {
  Text rest = code_of(file);
  for (; line > 1 && !rest.empty(); --line) rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  return rest.substr(0, rest.find('\n'));
}

/// Each word, and each other character but blanks.
std::vector<Text> tokens_of(Text text) {
  std::vector<Text> tokens;
  for (std::size_t at = 0, end = 1; at < text.size(); at = end++) {
    while (is_word(text[at]) && end < text.size() && is_word(text[end])) ++end;
    if (std::isspace(static_cast<unsigned char>(text[at])) == 0) tokens.push_back(text.substr(at, end - at));
  }
  return tokens;
}

/// True for `__shfl_sync` and `warpBroadcast`, but not for `shuffled`.
bool names_broadcast(Text name) {
  std::string words = "_";
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto c = static_cast<unsigned char>(name[i]);
    if (i > 0 && std::islower(c) == 0 && std::islower(static_cast<unsigned char>(name[i - 1])) != 0) words += '_';
    words += static_cast<char>(std::tolower(c));
  }
  words += '_';
  return holds(words, "_shfl_") || holds(words, "_shuffle_") || holds(words, "_broadcast_") || holds(words, "_bcast_");
}

/// What stands between the start of a statement and its brace.
Text head_of(Text code, std::size_t brace) {
  std::size_t start = brace;
  for (int depth = 0; start > 0; --start) {
    const char c = code[start - 1];
    depth += static_cast<int>(c == ')') - static_cast<int>(c == '(');
    if (depth < 0 || (depth == 0 && (c == ';' || c == '{' || c == '}'))) break;
  }
  return code.substr(start, brace - start);
}

/// The heads of the braces that reach over a line, inner ones first.
std::vector<Text> heads_around(const std::string& file, int line) {
  const Text code = code_of(file);
  std::vector<std::pair<std::size_t, int>> open;
  std::vector<Text> heads;
  int now = 1;
  for (std::size_t at = 0; at < code.size(); ++at) {
    if (code[at] == '\n') ++now;
    if (code[at] == '{') open.emplace_back(at, now);
    if (code[at] != '}' || open.empty()) continue;
    if (open.back().second <= line && line <= now) heads.push_back(head_of(code, open.back().first));
    open.pop_back();
  }
  return heads;
}

/// The declarations in the head's first parentheses that begin with a thread or a block; none if there are no such.
std::vector<Text> kernel_parameters(Text head) {
  for (std::size_t open = head.find('('); open != Text::npos; open = head.find('(', open + 1)) {
    std::vector<Text> parts;
    int depth = 0;
    for (std::size_t at = open + 1, start = at; at < head.size() && depth >= 0; ++at) {
      depth += static_cast<int>(Text("(<[{").find(head[at]) != Text::npos) -
               static_cast<int>(Text(")>]}").find(head[at]) != Text::npos);
      if (depth > 0 || (depth == 0 && head[at] != ',')) continue;
      parts.push_back(head.substr(start, at - start));
      start = at + 1;
    }
    for (const char* scope : {"Thread ", "Thread&", "Block<", "scope_type"}) {
      if (!parts.empty() && (holds(parts[0], scope) || parts[0].ends_with("Thread"))) return parts;
    }
  }
  return {};
}

std::string declared_name(Text declaration) {
  declaration = declaration.substr(0, declaration.find('='));
  declaration = declaration.substr(0, declaration.find_last_not_of(" \t\r\n") + 1);
  std::size_t start = declaration.size();
  while (start > 0 && is_word(declaration[start - 1])) --start;
  const bool is_type = declaration.find_first_not_of(" \t\r\n") == start || declaration[start - 1] == ':';
  return std::string(is_type ? "" : declaration.substr(start));
}

}  // namespace

std::vector<std::string> parameter_names(const std::string& file, int line, std::size_t count) {
  for (const Text head : heads_around(file, line)) {
    const std::vector<Text> parts = kernel_parameters(head);
    if (parts.size() != count || holds(head, "...")) continue;
    std::vector<std::string> names(count);
    for (std::size_t i = 0; i < count; ++i) {
      if (parts[i].find_first_not_of(" \t\r\n") != Text::npos) names[i] = declared_name(parts[i]);
    }
    return names;
  }
  return {};
}

bool has_alternatives(const std::string& file, int line) {
  const std::vector<Text> tokens = tokens_of(line_of(file, line));
  const auto count = [&](Text token) { return std::ranges::count(tokens, token); };
  return count("else") + count("?") + count("case") > 0 || count("if") > 1;
}

bool only_broadcasts(const std::string& file, int line, const std::string& variable) {
  const std::vector<Text> tokens = tokens_of(line_of(file, line));
  const auto at = [&](std::size_t i) { return i < tokens.size() ? tokens[i] : Text(); };
  bool has_call = false;
  // Of the parentheses from such a call's own on.
  int depth = 0;
  bool is_called = false;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (names_broadcast(tokens[i]) && (at(i + 1) == "(" || at(i + 1) == "<")) has_call = is_called = true;
    if (tokens[i] == "(" && (std::exchange(is_called, false) || depth > 0)) ++depth;
    if (tokens[i] == ")" && depth > 0) --depth;
    if (tokens[i] != variable || depth > 0) continue;
    // What is assigned to, whole or in part, or declared, is not read.
    std::size_t next = i + 1;
    for (int open = 0; next < tokens.size() && (open > 0 || holds("[(.", at(next)) || at(next - 1) == "."); ++next)
      open += static_cast<int>(holds("[(", at(next))) - static_cast<int>(holds("])", at(next)));
    const bool is_declared = i > 0 && is_word(tokens[i - 1][0]) && tokens[i - 1] != "return";
    if (!is_declared && (at(next) != "=" || at(next + 1) == "=")) return false;
  }
  return has_call;
}

std::vector<std::string> indexed_names(const std::string& file, int line, int column) {
  const Text text = line_of(file, line);
  std::multimap<std::size_t, std::string> found;
  for (std::size_t open = text.find('['); open != Text::npos; open = text.find('[', open + 1)) {
    std::size_t start = open;
    while (start > 0 && is_word(text[start - 1])) --start;
    // Compilers point at the name, or at the bracket that closes an index.
    std::size_t distance = std::abs(static_cast<int>(start) + 1 - column);
    int depth = 0;
    for (std::size_t at = open; at < text.size() && (depth > 0 || text[at] == '['); ++at) {
      depth += static_cast<int>(text[at] == '[') - static_cast<int>(text[at] == ']');
      if (depth == 0) distance = std::min<std::size_t>(distance, std::abs(static_cast<int>(at) + 1 - column));
    }
    if (start < open) found.emplace(distance, text.substr(start, open - start));
  }
  std::vector<std::string> names;
  for (auto& [distance, name] : found) names.push_back(std::move(name));
  return names;
}

bool is_kernel_code(const std::string& file, int line) {
  return std::ranges::any_of(heads_around(file, line), [](Text head) {
    return holds(head, "TEGEL_FN") || holds(head, "TEGEL_LAMBDA") || !kernel_parameters(head).empty();
  });
}

}  // namespace tegel::check
