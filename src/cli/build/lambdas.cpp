#include "lambdas.hpp"

#include "cli/bundle/tokens.hpp"
#include "cli/rewrite/outline.hpp"
#include "source.hpp"

namespace tegel::cli {
namespace {

using rewrite::Braces, rewrite::Code, rewrite::nowhere;

/// The file's own text in the preprocessor's form, since its output no longer shows the macro.
std::string with_line_markers(const std::string& text, const std::string& file) {
  std::string marked;
  for (const bundle::Line& line : bundle::tokenize(text, file)) {
    if (line.is_directive()) continue;
    marked += "# " + std::to_string(line.number) + ' ' + c_literal(file) + '\n' + bundle::spelled(line.tokens) + '\n';
  }
  return marked;
}

/// For what follows a lambda's captures.
bool is_generic(const Code& code, std::size_t i) {
  if (code[i] == "TEGEL_LAMBDA") ++i;
  return code[i] == "<" || (code[i] == "(" && code.find(i, code.partner(i), {"auto"}) != nowhere);
}

bool is_public(const Code& code, const Braces& function) {
  const Braces& type = *function.outer;
  bool open = code.find(type.head, type.open, {"struct"}) != nowhere;
  for (std::size_t i = type.open + 1; i < function.open; i = code[i] == "{" ? code.partner(i) : i + 1) {
    if (code.is_one_of(i, {"public", "protected", "private"})) open = code[i] == "public";
  }
  return open;
}

const char* objection_to_home(const Code& code, const Braces* function) {
  for (; function != nullptr && function->is_lambda; function = function->outer->function) {
    if (is_generic(code, code.partner(function->head) + 1))
      return "lies in a generic lambda; make that a function template";
  }
  if (function == nullptr) return nullptr;
  const std::size_t name = code.find(function->head, function->open, {"("}) - 1;
  if (name >= function->open) return nullptr;
  const bool is_deduced = code[name - 1] == "auto" || (code[name] == "decltype" && code[name + 2] == "auto");
  if (is_deduced && code.find(name, function->open, {"->"}) == nowhere)
    return "lies in a function whose return type is deduced; name that type";
  const Braces& type = *function->outer;
  const bool is_member = type.kind == Braces::Kind::type;
  if (is_member ? code.find(type.head, type.open, {code[name]}) != nowhere
                : code[name - 1] == "::" && code[name - 2] == code[name])
    return "lies in a constructor or a destructor; move it to a function";
  if (is_member && (type.outer->function != nullptr || !is_public(code, *function)))
    return "lies in a member that is private, or of a local class; move it to a function";
  return nullptr;
}

const char* objection_to(const Code& code, const rewrite::Outline& outline, std::size_t mark) {
  for (std::size_t i = code.partner(mark - 1) + 1; i < mark - 1; ++i) {
    if (code[i] == "=" && code[i - 1] != "[")
      return "has a capture with a value; declare the variable first, and write [=]";
    if (code[i] == "&") return "captures by reference; write [=]";
  }
  if (is_generic(code, mark)) return "has an auto parameter; name its type, or write a function object";
  return objection_to_home(code, outline.around(mark).function);
}

}  // namespace

std::string warnings_on_lambdas(const Paths& sources) {
  std::string warnings;
  for (const std::string& file : sources) {
    const std::string text = read_file(file);
    if (text.find("TEGEL_LAMBDA") == std::string::npos) continue;
    const Code code(with_line_markers(text, file), "/nowhere/");
    const rewrite::Outline outline(code);
    for (std::size_t i = 1; i < code.size(); ++i) {
      if (code[i] != "TEGEL_LAMBDA" || code[i - 1] != "]" || code.partner(i - 1) == nowhere) continue;
      if (const char* why = objection_to(code, outline, i))
        warnings += code.place(i) + "warning: nvcc will refuse this TEGEL_LAMBDA, which " + why + '\n';
    }
  }
  return warnings;
}

}  // namespace tegel::cli
