#include "declarations.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace tegel::cli::bundle {
namespace {

bool is_one_of(const Token& token, std::initializer_list<std::string_view> texts) {
  return std::ranges::find(texts, std::string_view(token.text)) != texts.end();
}

/// The position of the `>` for the `<` at `open`, or the number of tokens.
std::size_t closing_angle(Tokens tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    if (is_one_of(tokens[i], {"(", "[", "{"})) {
      i = closing(tokens, i);
    } else if (tokens[i] == "<") {
      ++depth;
    } else if (tokens[i] == ">" && --depth == 0) {
      return i;
    }
  }
  return tokens.size();
}

/// Whether the `requires` at `at` starts an expression with a body, and not a clause.
bool is_requires_expression(Tokens tokens, std::size_t at) {
  return at > 0 && tokens[at] == "requires" && is_one_of(tokens[at - 1], {"requires", "&&", "||", "!", "="});
}

/// Past a requires-expression that starts at `at`.
std::size_t skip_requires_expression(Tokens tokens, std::size_t at) {
  const bool has_parameters = at + 1 < tokens.size() && tokens[at + 1] == "(";
  return closing(tokens, has_parameters ? closing(tokens, at + 1) + 1 : at + 1) + 1;
}

/// A declaration up to the token that follows its name.
struct Head {
  /// The name with its qualifiers; empty for an operator and whatever else cannot be told.
  Words names;
  std::size_t end = 0;
  bool is_type = false;
  /// Whether it is an alias, a concept, a template or a constant, and thus has no effect unless it is used.
  bool is_inert = false;
};

Head head_of(Tokens tokens, const std::set<std::string>& macro_functions) {
  Head head;
  std::size_t& i = head.end;
  for (; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (is_requires_expression(tokens, i)) {
      i = skip_requires_expression(tokens, i) - 1;
    } else if (is_one_of(token, {"operator", "namespace", "static_assert"}) || macro_functions.contains(token.text)) {
      head.names.clear();
      return head;
    } else if (token == "<") {
      i = closing_angle(tokens, i);
    } else if (token == "[" && i + 1 < tokens.size() && tokens[i + 1] == "[") {
      i = closing(tokens, i);
    } else if (token == "(" && i > 0 &&
               (tokens[i - 1].text.starts_with("__") ||
                is_one_of(tokens[i - 1], {"requires", "decltype", "alignas", "_Pragma", "&&", "||"}))) {
      head.names.clear();
      i = closing(tokens, i);
    } else if (is_one_of(token, {"(", "[", "{", "=", ";", ":", ","})) {
      break;
    } else if (token.is_name() && token != "final") {
      head.is_type |= is_one_of(token, {"struct", "class", "union", "enum"});
      head.is_inert |= is_one_of(token, {"using", "concept", "template", "constexpr"});
      if (i == 0 || tokens[i - 1] != "::") head.names.clear();
      head.names.push_back(token.text);
    }
  }
  return head;
}

/// The position past the declaration that starts the tokens, or npos if it goes on after them.
std::size_t end_of(Tokens tokens, const Head& head) {
  bool needs_semicolon = head.end < tokens.size() && (head.is_type ? tokens[head.end] != "(" : tokens[head.end] == "=");
  needs_semicolon &= !head.names.empty();
  for (std::size_t i = head.end; i < tokens.size(); ++i) {
    if (tokens[i] == ";") return i + 1;
    // A run of macro calls may end with nothing at all.
    if (tokens[i] == "}" || (tokens[i] == "namespace" && i > 0 && tokens[i - 1] != "using")) return i;
    if (is_requires_expression(tokens, i)) {
      i = skip_requires_expression(tokens, i) - 1;
    } else if (is_one_of(tokens[i], {"(", "[", "{"})) {
      const bool may_be_body = tokens[i] == "{" && !needs_semicolon;
      i = closing(tokens, i);
      if (!may_be_body || i >= tokens.size()) continue;
      if (i + 1 == tokens.size() || tokens[i + 1].is_name() || is_one_of(tokens[i + 1], {"}", "["})) return i + 1;
    }
  }
  return std::string::npos;
}

Words names_of(Tokens tokens, const Head& head) {
  const auto is_stream = [](const Token& token) { return token.text.ends_with("ostream"); };
  if (head.end + 1 < tokens.size() && tokens[head.end] == "operator" && tokens[head.end + 1] == "<<" &&
      std::ranges::any_of(tokens.first(head.end), is_stream)) {
    return {stream_output};
  }
  if (head.names.empty() || head.names[0] == "std" || head.end >= tokens.size()) return {};
  const bool is_function = tokens[head.end] == "(";
  if (is_function && is_one_of(tokens[head.end + 1], {"*", "&"})) return {};  // a pointer to one, named inside
  if (!is_function && !head.is_type && !head.is_inert) return {};             // its initialiser may have effects
  Words names = head.names;
  const auto word = std::ranges::find_if(tokens.first(head.end), [](const Token& token) { return token == "enum"; });
  const bool has_open_names = word != tokens.first(head.end).end() && !is_one_of(word[1], {"class", "struct"});
  // Enumerators, and the further names of `int a = 1, b = 2;` or `struct A {} a;`.
  for (std::size_t i = head.end; i + 1 < tokens.size() && !is_function; ++i) {
    if (!has_open_names && is_one_of(tokens[i], {"(", "[", "{"})) {
      i = closing(tokens, i);
    } else if (tokens[i] == "<" && closing_angle(tokens, i) < tokens.size()) {
      i = closing_angle(tokens, i);
    } else if (tokens[i].is_name() && is_one_of(tokens[i - 1], {",", "{", "}"}) &&
               is_one_of(tokens[i + 1], {"=", ";", ",", "{", "[", "}"})) {
      names.push_back(tokens[i].text);
    }
  }
  return names;
}

std::string subject_of(Tokens tokens, const Head& head) {
  for (std::size_t open = 0; open < head.end; ++open) {
    if (tokens[open] != "<" || closing_angle(tokens, open) != head.end - 1) continue;
    const auto is_same = [&](const Token& token) { return token.text == tokens[open + 1].text; };
    return std::ranges::any_of(tokens.first(open), is_same) ? "" : tokens[open + 1].text;
  }
  return "";
}

/// The code's tokens in a row, with the line of each.
struct Code {
  std::vector<Token> tokens;
  std::vector<std::size_t> line_of;
  std::set<std::string> macro_functions;
  /// The lines that are one call of a macro that defines a function.
  std::set<std::size_t> defining_calls;
};

/// The calls of these macros that make up a whole line, each as a line.
Lines calls_in(const Line& line, const std::set<std::string>& macros) {
  const std::vector<Token>& tokens = line.tokens;
  Lines calls;
  for (std::size_t i = 0; i < tokens.size(); i += calls.back().tokens.size()) {
    if (!macros.contains(tokens[i].text) || closing(tokens, i + 1) >= tokens.size()) return {};
    calls.emplace_back(line).tokens.assign(&tokens[i], &tokens[closing(tokens, i + 1)] + 1);
  }
  return calls;
}

Code code_of(Lines& lines) {
  Code code;
  std::set<std::string> defining_macros;
  for (const Line& line : std::exchange(lines, {})) {
    const std::vector<Token>& tokens = line.tokens;
    if (line.directive() == "define" && tokens.size() > 4 && tokens[3] == "(" && tokens[3].space.empty()) {
      code.macro_functions.insert(tokens[2].text);
      defining_macros.erase(tokens[2].text);
      if (tokens[4] == "name") defining_macros.insert(tokens[2].text);
    }
    const Lines calls = calls_in(line, defining_macros);
    for (const Line& piece : calls.empty() ? std::span(&line, 1) : std::span(calls)) {
      if (!calls.empty()) code.defining_calls.insert(lines.size());
      if (!line.is_directive()) code.tokens.insert(code.tokens.end(), piece.tokens.begin(), piece.tokens.end());
      code.line_of.resize(code.tokens.size(), lines.size());
      lines.push_back(piece);
    }
  }
  return code;
}

/// The end of the macro calls from `at` on, if one that defines a function follows them; otherwise `at`.
std::size_t macro_calls_before_function(const Code& code, std::size_t at) {
  for (std::size_t i = at; i < code.tokens.size() && code.macro_functions.contains(code.tokens[i].text);
       i = closing(code.tokens, i + 1) + 1) {
    if (code.defining_calls.contains(code.line_of[i])) return i;
  }
  return at;
}

}  // namespace

std::vector<Part> split_declarations(Lines& lines) {
  const Code code = code_of(lines);
  std::vector<Part> parts;
  const auto add_directives = [&](std::size_t end) {
    for (std::size_t i = parts.empty() ? 0 : parts.back().end; i < end; ++i) {
      const bool is_macro = (lines[i].directive() == "define" || lines[i].directive() == "undef");
      parts.push_back({i, i + 1, is_macro && lines[i].tokens.size() > 2 ? Words{lines[i].tokens[2].text} : Words{}});
    }
  };
  const auto fail = [&](std::size_t at) {
    throw Failure(lines[code.line_of[at]].place() + "cannot bundle this header: its brackets must pair in each #if");
  };
  std::vector<bool> in_tegel;  // for each open namespace
  for (std::size_t at = 0; at < code.tokens.size();) {
    const Tokens rest = Tokens(code.tokens).subspan(at);
    Part part{code.line_of[at], 0};
    std::size_t length = 1;
    const Head head = rest[0] == "}" ? Head{} : head_of(rest, code.macro_functions);
    const auto stop = std::ranges::find_if(rest, [](const Token& token) { return token == "{" || token == ";"; });
    if (rest[0] == "}") {
      if (in_tegel.empty()) fail(at);
      in_tegel.pop_back();
      part.opens = -1;
    } else if (head.end < 2 && head.end < rest.size() && rest[head.end] == "namespace" && stop != rest.end() &&
               *stop == "{") {
      in_tegel.push_back(in_tegel.empty() ? is_one_of(rest[1], {"tegel", "TEGEL_NAMESPACE"}) : in_tegel.back());
      length = stop - rest.begin() + 1;
      part.opens = 1;
    } else if (code.defining_calls.contains(part.first) && !in_tegel.empty() && in_tegel.back()) {
      length = lines[part.first].tokens.size();
      part.names = {rest[2].text};
      part.is_function = true;
    } else if (const std::size_t end = macro_calls_before_function(code, at); end > at) {
      length = end - at;
    } else {
      length = end_of(rest, head);
      if (length == std::string::npos) fail(at);
      if (!in_tegel.empty() && in_tegel.back()) part.names = names_of(rest.first(length), head);
      if (!part.names.empty()) {
        const auto defines = [](const Token& token) { return token == "{" || token == "="; };
        part.is_promise = std::ranges::none_of(rest.subspan(head.end, length - head.end), defines);
        part.is_function = rest[head.end] == "(" && head.names.size() == 1 && !part.is_promise;  // no deduction guide
        part.extends = head.names.size() > 1 || rest[head.end - 1] == ">";
        part.is_type = head.is_type && !part.is_function;
        part.subject = subject_of(rest, head);
      }
    }
    at += length;
    part.end = code.line_of[at - 1] + 1;
    if (!parts.empty() && part.first < parts.back().end) {
      // It shares a line with the part before it.
      parts.back() = {parts.back().first, part.end, {}, false, false, false, parts.back().opens + part.opens};
    } else {
      add_directives(part.first);
      parts.push_back(std::move(part));
    }
  }
  if (!in_tegel.empty()) fail(code.tokens.size() - 1);
  add_directives(lines.size());
  return parts;
}

}  // namespace tegel::cli::bundle
