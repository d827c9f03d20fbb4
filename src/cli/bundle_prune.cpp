#include "bundle_prune.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "bundle_declarations.hpp"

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

/// The names that a line may look up in a namespace of the library's.
Words names_in(const Line& line) {
  Words names;
  const std::vector<Token>& tokens = line.tokens;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool qualifies = i + 1 < tokens.size() && tokens[i + 1] == "::";
    const bool is_member = i > 0 && tokens[i - 1] == "." && !qualifies && !tokens[i].text.starts_with("TEGEL_");
    const bool is_standard = i > 1 && tokens[i - 1] == "::" && tokens[i - 2] == "std";
    if (tokens[i].is_name() && !is_member && !is_standard) names.push_back(tokens[i].text);
  }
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
      if (is_conditional(line)) use(line, anywhere);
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

  void keep(std::size_t i) {
    needed_[i] = true;
    const Part& part = parts_[i];
    const std::string& header = first_line(i).file;
    if (first_line(i).is_directive()) return;
    if (part.opens == 0 && needed_headers_.insert(header).second) {
      work_.insert(work_.end(), out_of_sight_[header].begin(), out_of_sight_[header].end());
    }
    for (std::size_t line = part.first; line < part.end; ++line) use(inlined_.library[line], header);
    if (part.is_promise) use(part.names[0], anywhere);
  }

  void use(const Line& line, const std::string& header) {
    for (const std::string& name : names_in(line)) use(name, header);
  }

  void use(const std::string& name, const std::string& header) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end() || !used_.emplace(name, header).second) return;
    for (const std::size_t i : found->second) {
      const Line& line = first_line(i);
      if (line.is_directive()) use(line, header);  // a macro's body is read where it is called
      if (line.is_directive() || parts_[i].extends || sees(header, line.file) || needed_headers_.contains(line.file)) {
        work_.push_back(i);
      } else {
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
    // The language itself looks these up, for range loops and structured bindings, and the standard library `swap`.
    Names names{"begin", "end", "get", "swap"};
    Names pieces;
    for (const Line& line : user) {
      for (const std::string& name : names_in(line)) names.insert(name);
      for (const Token& token : line.tokens) pieces.insert(token.text);
    }
    for (const auto& [name, parts] : by_name_) {
      // With `##`, a macro can make a name that stands nowhere in the text.
      if (names.contains(name) || (pieces.contains("##") && can_paste(name, pieces))) use(name, anywhere);
    }
  }

  const Inlined& inlined_;
  const std::vector<Part>& parts_;
  std::vector<bool> needed_;
  std::vector<std::size_t> work_;
  std::map<std::string, std::vector<std::size_t>> by_name_;
  std::set<std::pair<std::string, std::string>> used_;
  std::map<std::string, Names> seen_from_;
  Names needed_headers_;
  /// By header: parts that are named in code which does not include it. Argument-dependent lookup may still find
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
      while (changes_branch(lines.back())) lines.pop_back();
      if (opens_branch(lines.back())) return lines.pop_back();
    }
    if (line.directive() == "include") {
      if (included_.contains(squeezed(line))) return;
      if (branches_ == 0) included_.insert(squeezed(line));
    }
    lines.push_back(line);
  }

  /// A judge may load many solutions into one process. Each has its own copy of the CUDA runtime, and so needs its own
  /// copy of Tegel's static variables, which the loader would merge if it could see them.
  void hide(bool hidden) {
    if (hidden != hidden_) add(line_of(hidden ? "#pragma GCC visibility push(hidden)" : "#pragma GCC visibility pop"));
    hidden_ = hidden;
  }

  Lines lines;

 private:
  int branches_ = 0;
  bool hidden_ = false;
  Names included_;
};

}  // namespace

Lines prune(const Inlined& inlined) {
  const Lines& library = inlined.library;
  const std::vector<Part> parts = split_declarations(library);
  const Search search(inlined, parts);
  Output output;
  int depth = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Part& part = parts[i];
    if (depth == 0 && part.opens > 0) output.hide(library[part.first].tokens[1] != "std");
    for (std::size_t line = part.first; line < part.end; ++line) {
      if (search.is_needed(i) || is_conditional(library[line])) output.add(library[line]);
    }
    depth += part.opens;
    if (depth == 0) output.hide(false);
  }
  return std::move(output.lines);
}

}  // namespace tegel::cli::bundle
