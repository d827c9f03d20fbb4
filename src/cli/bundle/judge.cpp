#include "judge.hpp"

namespace tegel::cli::bundle {
namespace {

/// What one request to the judge holds.
constexpr std::size_t most_bytes = 1'000'000;
constexpr std::string_view entry = "solution";
constexpr std::string_view blanks = " \t\n";

/// Where a text scan first finds `solution(...) {`, be it the end of a longer name or inside a string.
std::size_t scan_for_entry(const std::string& text) {
  for (std::size_t at = text.find(entry); at != text.npos; at = text.find(entry, at + 1)) {
    const std::size_t open = text.find_first_not_of(blanks, at + entry.size());
    const std::size_t close = open != text.npos && text[open] == '(' ? text.find(')', open) : text.npos;
    const std::size_t next = close == text.npos ? close : text.find_first_not_of(blanks, close + 1);
    if (next != text.npos && text[next] == '{') return at;
  }
  return text.npos;
}

/// The line that holds the name of the function `solution` where that is defined.
const Line* find_definition(const Lines& user) {
  std::vector<Token> tokens;
  std::vector<const Line*> lines;
  for (const Line& line : user) {
    tokens.insert(tokens.end(), line.tokens.begin(), line.tokens.end());
    lines.resize(tokens.size(), &line);
  }
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i] != entry || tokens[i + 1] != "(") continue;
    const std::size_t next = closing(tokens, i + 1) + 1;
    if (next < tokens.size() && (tokens[next] == "{" || tokens[next].is_name())) return lines[i];
  }
  return nullptr;
}

/// The place of the user's first line that holds `piece`, to start a message with.
std::string place_of(const Lines& user, std::string_view piece) {
  for (const Line& line : user) {
    if (spelled(line.tokens).find(piece) != std::string::npos) return line.file.empty() ? "-D: " : line.place();
  }
  return "in Tegel's own headers: ";
}

}  // namespace

void demand_fit_for_judge(const Lines& user, const std::string& text) {
  const Line* const definition = find_definition(user);
  if (definition == nullptr) return;

  for (const std::string refused : {"thrust::", "<thrust/", "std::sort", "std::stable_sort", "qsort("}) {
    if (text.find(refused) != text.npos) {
      throw Failure(place_of(user, refused) + "the judge refuses any solution that holds the text '" + refused + "'");
    }
  }
  for (const Line& line : user) {
    for (const Token& token : line.tokens) {
      if (token != "TEGEL_LAMBDA") continue;
      throw Failure(line.place() + "TEGEL_LAMBDA needs --extended-lambda, which the judge does not give; write a " +
                    "struct with a TEGEL_FN operator() instead");
    }
  }

  const std::size_t found = scan_for_entry(text);
  const std::size_t start = found == text.npos ? found : text.rfind('\n', found) + 1;
  const std::string line = found == text.npos ? "" : text.substr(start, text.find('\n', found) - start);
  if (line.empty()) {
    throw Failure(definition->place() + "the judge looks for the text 'solution(...) {'; put no other parentheses " +
                  "among the parameters, and nothing between them and the brace");
  }
  if (line != spelled(definition->tokens)) {
    throw Failure(place_of(user, line) + "the judge would take this for the entry, since it scans for the first " +
                  "'solution(...) {'; change the name here");
  }
  if (text.size() >= most_bytes) {
    throw Failure("the bundle has " + std::to_string(text.size()) + " bytes, but must stay under " +
                  std::to_string(most_bytes) + "; leave out tables or operations that 'solution' does not need");
  }
}

}  // namespace tegel::cli::bundle
