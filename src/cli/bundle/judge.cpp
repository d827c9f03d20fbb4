#include "judge.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <optional>
#include <regex>

namespace tegel::cli::bundle {
namespace {

/// What one request to the judge holds.
constexpr std::size_t most_bytes = 1'000'000;
constexpr std::size_t nowhere = std::string::npos;

/// Which line ends a string may hold, in each of the judge's three scans.
enum class LineEnds { escaped_or_not, unescaped, none };

/// A text as one of the judge's scans sees it. They have no lexer: they cut out strings, then characters, then
/// comments, so that a digit separator or a '"' opens a quotation.
class Scanned {
 public:
  Scanned(const std::string& bundle, LineEnds ends) : text(bundle), bundle_(bundle), origins_(bundle.size()) {
    std::iota(origins_.begin(), origins_.end(), 0);
    for (const char quote : {'"', '\''}) cut([&](std::size_t at) { return quotation_end(at, quote, ends); });
    cut([&](std::size_t at) {
      const std::size_t end = text.compare(at, 2, "/*") == 0 ? text.find("*/", at + 2) : nowhere;
      return end == nowhere ? at : end + 2;
    });
    cut([&](std::size_t at) {
      return text.compare(at, 2, "//") == 0 ? std::min(text.find('\n', at), text.size()) : at;
    });
    cut([&](std::size_t at) { return at > 0 && is_blank(at - 1) && is_blank(at) ? at + 1 : at; });
  }

  /// The bundle's line that holds a position of `text`.
  std::string line_at(std::size_t at) const {
    const std::size_t start = bundle_.rfind('\n', origins_[at]) + 1;
    return bundle_.substr(start, bundle_.find('\n', origins_[at]) - start);
  }

  bool is_blank(std::size_t at) const { return std::isspace(static_cast<unsigned char>(text[at])) != 0; }

  /// No two blanks follow each other.
  std::string text;

 private:
  std::size_t quotation_end(std::size_t open, char quote, LineEnds ends) const {
    if (text[open] != quote) return open;
    for (std::size_t i = open + 1; i < text.size(); ++i) {
      if (text[i] == quote) return i + 1;
      const bool escaped = text[i] == '\\';
      if (escaped) ++i;
      if (text[i] == '\n' && (ends == LineEnds::none || (escaped && ends == LineEnds::unescaped))) break;
    }
    return open;
  }

  /// Removes each piece [at, end_of(at)).
  template <class End>
  void cut(End end_of) {
    std::string kept;
    for (std::size_t at = 0; at < text.size();) {
      if (const std::size_t end = end_of(at); end > at) {
        at = end;
      } else {
        origins_[kept.size()] = origins_[at];
        kept += text[at++];
      }
    }
    text = std::move(kept);
  }

  const std::string& bundle_;
  std::vector<std::size_t> origins_;
};

/// The place of the user's first line that holds `piece`, to start a message with.
std::string place_of(const Lines& user, std::string_view piece) {
  for (const Line& line : user) {
    if (spelled(line.tokens).find(piece) != nowhere) return line.file.empty() ? "-D: " : line.place();
  }
  return "in Tegel's own headers: ";
}

void demand_no_banned_name(const Lines& user, const std::string& bundle) {
  const std::string banned = R"(#\s?include\s?<thrust/|\b(thrust::|std::(stable_)?sort\b|qsort\s?\())";
  for (const auto& [ends, letters] : {std::pair{LineEnds::unescaped, std::regex::icase},
                                      std::pair{LineEnds::escaped_or_not, std::regex::ECMAScript}}) {
    const Scanned scanned(bundle, ends);
    if (std::smatch found; std::regex_search(scanned.text, found, std::regex(banned, letters))) {
      throw Failure(place_of(user, scanned.line_at(found.position())) + "the judge refuses '" + found.str() +
                    "', in capitals or not: it bans Thrust, std::sort, std::stable_sort and qsort");
    }
  }
}

/// The parameters in a list, split at the commas that no brackets enclose.
std::vector<std::string> parameters_in(std::string_view list) {
  std::vector<std::string> parameters(1);
  int depths[3] = {};
  for (const char c : list) {
    if (const std::size_t kind = std::string_view("(<[").find(c); kind != nowhere) ++depths[kind];
    if (const std::size_t kind = std::string_view(")>]").find(c); kind != nowhere && depths[kind] > 0) --depths[kind];
    if (c == ',' && std::ranges::max(depths) == 0) {
      parameters.emplace_back();
    } else if (std::isspace(static_cast<unsigned char>(c)) == 0) {
      parameters.back() += c;
    }
  }
  std::erase(parameters, "");
  return parameters;
}

struct Entry {
  std::string place;
  std::vector<std::string> parameters;
};

/// The function `solution` that the judge will call: the one with C's linkage, or else the last.
std::optional<Entry> defined_entry(const Lines& user) {
  std::vector<Token> tokens;
  std::vector<const Line*> lines;
  for (const Line& line : user) {
    tokens.insert(tokens.end(), line.tokens.begin(), line.tokens.end());
    lines.resize(tokens.size(), &line);
  }
  std::optional<Entry> entry;
  bool has_c_linkage = false;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    has_c_linkage = tokens[i] == "\"C\"" || (has_c_linkage && tokens[i] != ";" && tokens[i] != "}");
    if (tokens[i] != "solution" || tokens[i + 1] != "(") continue;
    const std::size_t close = closing(tokens, i + 1);
    if (close + 1 >= tokens.size() || (tokens[close + 1] != "{" && !tokens[close + 1].is_name())) continue;
    entry = {lines[i]->place(), parameters_in(spelled(Tokens(tokens).subspan(i + 2, close - i - 2)))};
    if (has_c_linkage) break;
  }
  return entry;
}

/// The first `solution(...) {`, whose parameters the judge counts.
std::optional<Entry> scanned_entry(const Lines& user, const std::string& bundle) {
  const Scanned scanned(bundle, LineEnds::none);
  const std::string& text = scanned.text;
  const std::regex opening(R"(\bsolution\s?\()");
  for (std::sregex_iterator found(text.begin(), text.end(), opening), end; found != end; ++found) {
    const std::size_t first = found->position() + found->length();
    std::size_t past = first;
    for (int depth = 1; depth > 0 && past < text.size(); ++past)
      depth += int{text[past] == '('} - int{text[past] == ')'};
    if (text[scanned.is_blank(past) ? past + 1 : past] != '{') continue;
    return Entry{place_of(user, scanned.line_at(found->position())),
                 parameters_in(text.substr(first, past - 1 - first))};
  }
  return std::nullopt;
}

}  // namespace

void demand_fit_for_judge(const Lines& user, const std::string& text) {
  const std::optional<Entry> defined = defined_entry(user);
  if (!defined) return;
  if (text.size() >= most_bytes) {
    throw Failure("the bundle has " + std::to_string(text.size()) + " bytes, but must stay under " +
                  std::to_string(most_bytes) + "; leave out tables or operations that 'solution' does not need");
  }
  demand_no_banned_name(user, text);
  for (const Line& line : user) {
    if (std::ranges::none_of(line.tokens, [](const Token& token) { return token == "TEGEL_LAMBDA"; })) continue;
    throw Failure(line.place() + "TEGEL_LAMBDA needs --extended-lambda, which the judge does not give; write a " +
                  "struct with a TEGEL_FN operator() instead");
  }
  const std::optional<Entry> scanned = scanned_entry(user, text);
  if (!scanned) {
    throw Failure(defined->place + "the judge looks for the text 'solution(...) {'; put nothing between the " +
                  "parameters and the brace");
  }
  if (std::ranges::count(scanned->parameters, "...") > 0) {
    throw Failure(scanned->place + "the judge refuses a 'solution' that takes '...'; name each parameter");
  }
  if (scanned->parameters.size() != defined->parameters.size()) {
    throw Failure(scanned->place + "the judge would take this for the entry, since it counts the parameters of the " +
                  "first 'solution(...) {'; change the name here");
  }
}

}  // namespace tegel::cli::bundle
