#include "conditions.hpp"

#include <algorithm>

namespace tegel::cli::bundle {
namespace {

Truth negated(Truth truth) { return truth == Truth::maybe ? truth : truth == Truth::no ? Truth::yes : Truth::no; }

/// The position of the first `sign` outside parentheses, or the number of tokens.
std::size_t find_outside(Tokens tokens, std::string_view sign) {
  std::size_t i = 0;
  while (i < tokens.size() && tokens[i] != sign) i = (tokens[i] == "(" ? closing(tokens, i) : i) + 1;
  return std::min(i, tokens.size());
}

}  // namespace

Truth Conditions::is_defined(const std::string& macro) const {
  if (const auto found = macros_.find(macro); found != macros_.end()) return found->second;
  if (macro == "__CUDACC__" || macro == "__NVCC__") return Truth::yes;
  for (const char* other_target : {"__HIP", "__SPIR", "__OPENCL", "TEGEL_CHECKED"}) {
    if (macro.starts_with(other_target)) return Truth::no;
  }
  return in_library_ && macro.starts_with("TEGEL_") ? Truth::no : Truth::maybe;
}

Truth Conditions::is_reached() const {
  Truth reached = Truth::yes;
  for (const Chain& chain : open_) reached = std::min(reached, chain.branch);
  return reached;
}

Words Conditions::open_branches() const {
  Words branches;
  for (const Chain& chain : open_) {
    if (chain.branch == Truth::maybe) branches.push_back(chain.text);
  }
  return branches;
}

Truth Conditions::evaluate(Tokens expression) const {
  const std::size_t size = expression.size();
  if (size == 0 || find_outside(expression, "?") < size) return Truth::maybe;
  for (const std::string_view sign : {"||", "&&"}) {
    if (const std::size_t at = find_outside(expression, sign); at < size) {
      const Truth left = evaluate(expression.first(at));
      const Truth right = evaluate(expression.subspan(at + 1));
      return sign == "||" ? std::max(left, right) : std::min(left, right);
    }
  }
  const Token& first = expression[0];
  if (first == "!") return negated(evaluate(expression.subspan(1)));
  if (first == "(" && closing(expression, 0) == size - 1) return evaluate(expression.subspan(1, size - 2));
  if (first == "defined" && size == 2) return is_defined(expression[1].text);
  if (first == "defined" && size == 4 && expression[1] == "(") return is_defined(expression[2].text);
  if (size > 1) return Truth::maybe;
  if (first == "0" || first == "1") return first == "1" ? Truth::yes : Truth::no;
  return first.is_name() && is_defined(first.text) == Truth::no ? Truth::no : Truth::maybe;
}

Truth Conditions::condition_of(const Line& line) const {
  const std::string_view name = line.directive();
  if (name == "else") return Truth::yes;
  if (!name.ends_with("def")) return evaluate(line.operands());
  if (line.operands().empty()) throw Failure(line.place() + '#' + std::string(name) + " needs a macro's name");
  const Truth defined = is_defined(line.operands()[0].text);
  return name.ends_with("ndef") ? negated(defined) : defined;
}

std::optional<Line> Conditions::enter_branch(Line line) {
  Chain& chain = open_.back();
  chain.branch = chain.is_settled ? Truth::no : condition_of(line);
  if (chain.branch == Truth::no) return std::nullopt;
  if (chain.branch == Truth::yes) {
    chain.is_settled = true;
    if (!chain.stays) return std::nullopt;
    chain.branch = Truth::maybe;
    line.tokens.resize(2);
    line.tokens[1].text = "else";
  } else if (!chain.stays) {
    chain.stays = true;
    chain.before = macros_;
    if (line.directive().starts_with("el")) line.tokens[1].text.erase(0, 2);
  }
  chain.text += squeezed(line) + '\n';
  return line;
}

void Conditions::leave_branch() {
  Chain& chain = open_.back();
  if (chain.branch != Truth::maybe) return;
  for (const auto& [macro, defined] : macros_) {
    const auto old = chain.before.find(macro);
    if (old == chain.before.end() || old->second != defined) chain.changed.push_back(macro);
  }
  macros_ = chain.before;
}

std::optional<Line> Conditions::pass(Line line) {
  const std::string_view name = line.directive();
  if (name == "if" || name == "ifdef" || name == "ifndef") {
    open_.push_back({Truth::no, is_reached() == Truth::no, false, {}, {}, ""});
    return enter_branch(std::move(line));
  }
  if (name.starts_with("elif") || name == "else" || name == "endif") {
    if (open_.empty()) throw Failure(line.place() + '#' + std::string(name) + " has no #if");
    leave_branch();
    if (name != "endif") return enter_branch(std::move(line));
    const bool stays = open_.back().stays;
    for (const std::string& macro : open_.back().changed) set(macro, Truth::maybe);
    open_.pop_back();
    return stays ? std::optional(std::move(line)) : std::nullopt;
  }
  if (is_reached() == Truth::no) return std::nullopt;
  const Tokens operands = line.operands();
  if ((name == "define" || name == "undef") && !operands.empty()) {
    set(operands[0].text, name == "define" ? Truth::yes : Truth::no);
  }
  if (name == "pragma" && operands.size() > 2 && operands[0] == "pop_macro") {
    set(operands[2].text.substr(1, operands[2].text.size() - 2), Truth::maybe);
  }
  return line;
}

}  // namespace tegel::cli::bundle
