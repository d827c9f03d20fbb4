#include "prune.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "declarations.hpp"

namespace tegel::cli::bundle {
namespace {

using Names = std::set<std::string>;

/// Whether pieces can be pasted together to give `name`.
bool can_paste(const std::string& name, const Names& pieces) {
  std::vector<bool> reached(name.size() + 1);
  reached[0] = true;
  for (std::size_t from = 0; from < name.size(); ++from) {
    for (std::size_t to = from + 1; reached[from] && to <= name.size(); ++to) {
      if (pieces.contains(name.substr(from, to - from))) reached[to] = true;
    }
  }
  return reached.back();
}

bool opens_branch(const Line& line) { return line.directive().starts_with("if"); }
bool changes_branch(const Line& line) { return line.directive().starts_with("el"); }
bool is_conditional(const Line& line) {
  return opens_branch(line) || changes_branch(line) || line.directive() == "endif";
}

/// Whether a name that follows this word is being declared, and not used.
bool is_type_like(const Token& word) {
  static const Names operators{"return", "else", "do", "throw",    "case",     "sizeof",   "new",       "delete",
                               "not",    "and",  "or", "template", "requires", "co_await", "co_return", "co_yield"};
  const bool may_be_macro = word.text.size() > 1 && std::ranges::none_of(word.text, [](char c) { return c >= 'a'; });
  return !may_be_macro && !operators.contains(word.text);
}

/// The names that some lines may look up in a namespace of the library's, each with whether it may be a function's.
/// It is not where the lines declare something of that name themselves, and never call or qualify it.
std::map<std::string, bool> names_in(std::span<const Line> lines) {
  static const Token nothing{";", ""};
  std::vector<const Token*> tokens{&nothing, &nothing};
  for (const Line& line : lines) {
    for (const Token& token : line.tokens) tokens.push_back(&token);
    if (line.is_directive()) tokens.push_back(&nothing);
  }
  tokens.push_back(&nothing);
  std::map<std::string, bool> names;
  Names declared;
  for (std::size_t i = 2; i + 1 < tokens.size(); ++i) {
    const Token &before = *tokens[i - 1], &token = *tokens[i], &after = *tokens[i + 1];
    const bool is_member = before == "." && after != "::" && !token.text.starts_with("TEGEL_");
    if (!token.is_name() || is_member || (before == "::" && *tokens[i - 2] == "std")) continue;
    const bool follows_word = before.is_name() && is_type_like(before) && *tokens[i - 2] != "define";
    const bool follows_sign = before == ">" || (before == "&" && before.space.empty() && !token.space.empty());
    if (follows_word || follows_sign) declared.insert(token.text);
    names[token.text] |= !follows_word && (after == "(" || after == "<" || before == "::");
  }
  for (auto& [name, may_be_function] : names) may_be_function |= !declared.contains(name);
  return names;
}

/// Finds the parts that are needed.
class Search {
 public:
  Search(const Inlined& inlined, const std::vector<Part>& parts)
      : inlined_(inlined), parts_(parts), needed_(parts.size()) {
    for (std::size_t i = 0; i < parts.size(); ++i) {
      for (const std::string& name : parts[i].names) by_name_[name].push_back(i);
      if (parts[i].names.empty()) work_.push_back(i);
    }
    for (const Line& line : inlined.library) {
      if (is_conditional(line)) use({&line, 1}, anywhere);
    }
    use_from(inlined.user);
    while (!work_.empty()) {
      const std::size_t i = work_.back();
      work_.pop_back();
      if (!needed_[i]) keep(i);
    }
  }

  bool is_needed(std::size_t part) const { return needed_[part]; }

 private:
  /// As the header in which a name is used: one that sees all others.
  static inline const std::string anywhere;

  const Line& first_line(std::size_t part) const { return inlined_.library[parts_[part].first]; }

  bool is_unused_type(const std::string& name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() &&
           std::ranges::all_of(found->second, [&](std::size_t i) { return parts_[i].is_type && !needed_[i]; });
  }

  void keep(std::size_t i) {
    const Part& part = parts_[i];
    if (is_unused_type(part.subject)) return waiting_for_[part.subject].push_back(i);
    needed_[i] = true;
    for (const std::string& name : part.names) {
      const std::vector<std::size_t> waiting = std::exchange(waiting_for_[name], {});
      work_.insert(work_.end(), waiting.begin(), waiting.end());
    }
    const std::string& header = first_line(i).file;
    if (first_line(i).is_directive()) return;
    if (part.opens == 0 && needed_headers_.insert(header).second) {
      work_.insert(work_.end(), out_of_sight_[header].begin(), out_of_sight_[header].end());
    }
    use(std::span(inlined_.library).subspan(part.first, part.end - part.first), header);
    if (part.is_promise) use(part.names[0], true, anywhere);
  }

  void use(std::span<const Line> lines, const std::string& header) {
    for (const auto& [name, may_be_function] : names_in(lines)) use(name, may_be_function, header);
  }

  /// A macro's body is read where it is called. With `##`, it can name any macro that starts with the word before.
  void use_macro(const Line& line, const std::string& header) {
    use({&line, 1}, header);
    for (std::size_t i = 1; i < line.tokens.size(); ++i) {
      if (line.tokens[i].text != "##") continue;
      for (const auto& [name, parts] : by_name_) {
        if (name.starts_with("TEGEL_") && name.starts_with(line.tokens[i - 1].text)) use(name, true, header);
      }
    }
  }

  void use(const std::string& name, bool may_be_function, const std::string& header) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end() || !used_.emplace(name, may_be_function, header).second) return;
    for (const std::size_t i : found->second) {
      const Line& line = first_line(i);
      if (parts_[i].is_function && !may_be_function) continue;
      if (line.is_directive()) use_macro(line, header);
      const bool is_overload = parts_[i].is_function || parts_[i].is_promise;
      if (line.is_directive() || parts_[i].extends || sees(header, line.file) ||
          (is_overload && needed_headers_.contains(line.file))) {
        work_.push_back(i);
      } else if (is_overload) {
        out_of_sight_[line.file].push_back(i);
      }
    }
  }

  bool sees(const std::string& header, const std::string& other) {
    if (header == anywhere) return true;
    Names& seen = seen_from_[header];
    for (Words next{header}; !next.empty();) {
      const std::string file = std::move(next.back());
      next.pop_back();
      const auto found = inlined_.includes.find(file);
      if (seen.insert(file).second && found != inlined_.includes.end()) append(next, found->second);
    }
    return seen.contains(other);
  }

  void use_from(const Lines& user) {
    use(user, anywhere);
    // The language itself looks these up, for range loops and structured bindings, and the standard library `swap`.
    for (const char* name : {"begin", "end", "get", "swap"}) use(name, true, anywhere);
    Names pieces;
    for (const Line& line : user) {
      for (const Token& token : line.tokens) pieces.insert(token.text);
    }
    // Only a system header can bring a stream.
    if (pieces.contains("<<") && pieces.contains("include")) use(stream_output, true, anywhere);
    if (!pieces.contains("##")) return;
    // With `##`, a macro can make a name that stands nowhere in the text.
    for (const auto& [name, parts] : by_name_) {
      if (can_paste(name, pieces)) use(name, true, anywhere);
    }
  }

  const Inlined& inlined_;
  const std::vector<Part>& parts_;
  std::vector<bool> needed_;
  std::vector<std::size_t> work_;
  std::map<std::string, std::vector<std::size_t>> by_name_;
  std::set<std::tuple<std::string, bool, std::string>> used_;
  std::map<std::string, Names> seen_from_;
  Names needed_headers_;
  /// By type: specialisations for it, which matter only once something else needs that type.
  std::map<std::string, std::vector<std::size_t>> waiting_for_;
  /// By header: functions that are named in code which does not include it. Argument-dependent lookup may still find
  /// them, so they are needed as soon as anything else in their header is.
  std::map<std::string, std::vector<std::size_t>> out_of_sight_;
};

/// Collects lines, but no #if with nothing in it, and no system header twice.
class Output {
 public:
  void add(const Line& line) {
    if (opens_branch(line)) ++branches_;
    if (line.directive() == "endif") {
      --branches_;
      follow_visibility();
      while (changes_branch(lines.back())) lines.pop_back();
      if (opens_branch(lines.back())) return lines.pop_back();
    }
    if (line.directive() == "include") {
      if (included_.contains(squeezed(line))) return;
      if (branches_ == 0) included_.insert(squeezed(line));
    }
    follow_visibility();
    lines.push_back(line);
  }

  /// A judge may load many solutions into one process. Each has its own copy of the CUDA runtime, and so needs its own
  /// copy of Tegel's static variables, which the loader would merge if it could see them.
  void hide(bool hidden) { hides_next_ = hidden; }

  void finish() {
    hide(false);
    follow_visibility();
  }

  Lines lines;

 private:
  void follow_visibility() {
    if (hides_next_ == hides_) return;
    hides_ = hides_next_;
    lines.push_back(line_of(hides_ ? "#pragma GCC visibility push(hidden)" : "#pragma GCC visibility pop"));
  }

  int branches_ = 0;
  bool hides_ = false;
  bool hides_next_ = false;
  Names included_;
};

}  // namespace

Lines prune(Inlined inlined) {
  Lines& library = inlined.library;
  const std::vector<Part> parts = split_declarations(library);
  const Search search(inlined, parts);
  Output output;
  int depth = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Part& part = parts[i];
    if (depth == 0) output.hide(part.opens > 0 && library[part.first].tokens[1] != "std");
    for (std::size_t line = part.first; line < part.end; ++line) {
      if (search.is_needed(i) || is_conditional(library[line])) output.add(library[line]);
    }
    depth += part.opens;
  }
  output.finish();
  return std::move(output.lines);
}

}  // namespace tegel::cli::bundle
