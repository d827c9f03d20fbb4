#include "abbreviate.hpp"

#include <algorithm>
#include <map>

namespace tegel::cli::bundle {
namespace {

/// Calls f(token) for each name that a macro may stand for. The library's own macros may quote or paste their
/// arguments.
template <class F>
void for_each_name(Lines& library, F f) {
  for (Line& line : library) {
    if (line.is_directive()) continue;
    for (std::size_t i = 0; i < line.tokens.size(); ++i) {
      Token& token = line.tokens[i];
      const bool calls_macro =
          token.text.starts_with("TEGEL_") && i + 1 < line.tokens.size() && line.tokens[i + 1] == "(";
      if (calls_macro) i = closing(line.tokens, i + 1);
      if (token.is_name() && token != "_Pragma") f(token);
    }
  }
}

}  // namespace

Lines abbreviate(Lines library) {
  std::map<std::string, long> counts;
  for_each_name(library, [&](const Token& token) { ++counts[token.text]; });
  std::vector<std::pair<long, std::string>> savings;
  for (const auto& [word, count] : counts) {
    const auto length = static_cast<long>(word.size());
    const long directives = length + static_cast<long>(sizeof "#define Za \n#undef Za");
    if (const long saved = count * (length - 2) - directives; saved > 0) savings.emplace_back(saved, word);
  }
  std::ranges::sort(savings);

  std::map<std::string, std::string> short_names;
  for (const char first : std::string_view("ZQJXYWVKH")) {
    for (const char second : std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789")) {
      const std::string name{first, second};
      if (savings.empty() || counts.contains(name)) continue;
      short_names[savings.back().second] = name;
      savings.pop_back();
    }
  }
  for_each_name(library, [&](Token& token) {
    if (const auto found = short_names.find(token.text); found != short_names.end()) token.text = found->second;
  });
  for (const auto& [word, name] : short_names) {
    library.insert(library.begin(), line_of(("#define " + name + ' ').append(word)));
    library.push_back(line_of("#undef " + name));
  }
  return library;
}

}  // namespace tegel::cli::bundle
