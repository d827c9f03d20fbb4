#include "outline.hpp"

#include <algorithm>

namespace tegel::cli::rewrite {

using Kind = Braces::Kind;

Outline::Outline(const Code& code) : code_(code) {
  braces.push_back({Kind::space, 0, 0, code.size(), nullptr, nullptr, false, false});
  around_.assign(code.size(), &braces.back());
  scan(0, code.size(), braces.back(), false);
}

void Outline::scan(std::size_t first, std::size_t end, const Braces& within, bool in_expression) {
  for (std::size_t i = first, head = first; i < end; ++i) {
    if (const std::size_t body = code_[i] == "[" ? lambda_body(i) : nowhere; body != nowhere) {
      i = add(Kind::function, i, body, within, true);
    } else if (code_.is_one_of(i, {"(", "["})) {
      scan(i + 1, code_.partner(i), within, true);
      i = code_.partner(i);
    } else if (code_[i] == "{") {
      const Kind kind = in_expression                ? Kind::list
                        : within.function != nullptr ? kind_in_function(head, i)
                                                     : kind_outside(head, i);
      i = add(kind, head, i, within);
      if (kind != Kind::list && kind != Kind::type) head = i + 1;
    } else if (code_[i] == ";" && !in_expression) {
      statements.push_back({head, i, &within});
      head = i + 1;
    }
  }
}

std::size_t Outline::add(Kind kind, std::size_t head, std::size_t open, const Braces& outer, bool is_lambda) {
  const std::size_t close = code_.partner(open);
  const bool is_marked = kind == Kind::function && code_.find(head, open, {"__global__", "__device__"}) != nowhere;
  Braces& added =
      braces.emplace_back(Braces{kind, head, open, close, &outer, nullptr, is_lambda, outer.is_on_device || is_marked});
  added.function = kind == Kind::function ? &added : kind == Kind::block ? outer.function : nullptr;
  for (std::size_t i = open; i <= close; ++i) around_[i] = &added;
  scan(open + 1, close, added, kind == Kind::list);
  return close;
}

std::size_t Outline::lambda_body(std::size_t open) const {
  const bool follows_value = code_.is_name(open - 1) || code_.is_one_of(open - 1, {")", "]", "["});
  if ((follows_value && code_[open - 1] != "return") || code_[open + 1] == "[") return nowhere;
  std::size_t i = code_.partner(open) + 1;
  if (code_[i] == "<") i = std::min(code_.find(i, code_.size(), {"("}), code_.size());
  while (i < code_.size() && !code_.is_one_of(i, {"{", ";", ",", ")", "]", "}", "=", ":"})) i = code_.after(i);
  return code_[i] == "{" ? i : nowhere;
}

Kind Outline::kind_in_function(std::size_t head, std::size_t open) const {
  if (open == head || code_.is_one_of(open - 1, {"else", "do", "try", ":"})) return Kind::block;
  if (code_[open - 1] == "]" && code_[code_.partner(open - 1) + 1] == "[") return Kind::block;
  if (code_[open - 1] == ")" &&
      code_.is_one_of(code_.partner(open - 1) - 1, {"if", "constexpr", "for", "while", "switch", "catch"})) {
    return Kind::block;
  }
  return kind_outside(head, open) == Kind::type ? Kind::type : Kind::list;
}

Kind Outline::kind_outside(std::size_t head, std::size_t open) const {
  if (code_[open - 1].starts_with('"')) return Kind::space;
  if (code_[open - 1] == "requires") return Kind::list;
  bool is_type = false, is_operator = false, has_parameters = false, has_initializers = false;
  for (std::size_t i = after_attributes(head); i < open; i = after_attributes(code_.after(i))) {
    if (code_[i] == "namespace") return Kind::space;
    if (code_[i] == "=" && !is_operator) return Kind::list;
    is_type |= code_.is_one_of(i, {"struct", "class", "union", "enum"});
    is_operator |= code_[i] == "operator";
    has_initializers |= has_parameters && code_[i] == ":";
    has_parameters |= code_[i] == "(" && code_[i - 1] != "decltype";
  }
  if (!has_parameters) return is_type ? Kind::type : Kind::list;
  return has_initializers && (code_.is_name(open - 1) || code_[open - 1] == ">") ? Kind::list : Kind::function;
}

std::size_t Outline::after_attributes(std::size_t i) const {
  for (;;) {
    if (code_.is_one_of(i, {"alignas", "__attribute__", "__launch_bounds__"}) && code_[i + 1] == "(") {
      i = code_.after(i + 1);
    } else if (code_[i] == "[" && code_[i + 1] == "[") {
      i = code_.after(i);
    } else {
      return i;
    }
  }
}

std::vector<Declarator> Outline::declarators(const Statement& statement) const {
  std::vector<Declarator> found;
  bool has_type = false;
  std::size_t name = nowhere;
  for (std::size_t i = after_attributes(statement.first); i <= statement.end; i = after_attributes(code_.after(i))) {
    if (code_.is_one_of(i, {"return",   "goto",     "delete",    "new",      "throw",    "else", "do",        "using",
                            "typedef",  "case",     "sizeof",    "not",      "and",      "or",   "namespace", "friend",
                            "template", "operator", "co_return", "co_yield", "co_await", "asm"})) {
      return {};
    }
    const bool is_specifier = code_.is_one_of(
        i, {"const", "volatile", "static", "extern", "inline", "constexpr", "typename", "struct", "class", "union",
            "enum", "__restrict__", "__restrict", "__shared__", "__device__", "__constant__", "__managed__"});
    if (code_.is_name(i) && !is_specifier) {
      has_type |= name != nowhere && code_[i - 1] != "::";
      name = i;
    } else if (code_[i] == "{" && around(i).kind == Kind::type) {
      has_type = true;
      name = nowhere;
    } else if (code_[i] == "(" && code_[i - 1] == "decltype") {
      continue;
    } else if (code_.is_one_of(i, {"[", "=", "{", "(", ",", ";"})) {
      if (!has_type || name == nowhere || after_attributes(name + 1) != i || code_[name - 1] == "::") return found;
      while (code_[i] == "[") i = after_attributes(code_.after(i));
      const bool has_value = !code_.is_one_of(i, {",", ";"});
      const bool is_call = code_[i] == "(";
      while (i < statement.end && code_[i] != ",") i = code_.after(i);
      // Parentheses may as well declare a function.
      if (!is_call) found.push_back({name, i, has_value});
      name = nowhere;
    } else if (!is_specifier && !code_.is_one_of(i, {"::", "*"}) && (code_[i] != "<" || code_.after(i) == i + 1)) {
      return found;
    }
  }
  return found;
}

}  // namespace tegel::cli::rewrite
