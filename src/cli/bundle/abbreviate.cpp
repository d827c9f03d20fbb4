#include "abbreviate.hpp"

#include <algorithm>

namespace tegel::cli::bundle {
namespace {

/// No macro of the library's may quote or paste one of these.
constexpr std::string_view common_words[] = {"constexpr",    "template",      "TEGEL_FN",    "return",
                                             "const",        "detail",        "static_cast", "TEGEL_NAMESPACE",
                                             "class",        "namespace",     "Index",       "static",
                                             "typename",     "static_assert", "inline",      "reinterpret_cast",
                                             "requires",     "decltype",      "unsigned",    "operator",
                                             "auto",         "void",          "float",       "layout",
                                             "using",        "__device__",    "extent",      "bool",
                                             "value",        "sizeof",        "struct",      "is_same_v",
                                             "value_type",   "count",         "axis",        "shape",
                                             "maybe_unused", "TEGEL_UNROLL",  "rank",        "element_bytes",
                                             "AnyOperand",   "arch",          "result",      "first",
                                             "else",         "conditional_t", "nullptr",     "stride",
                                             "threads",      "strides",       "uint32_t",    "uint64_t"};
static_assert(std::size(common_words) <= 52);

std::string abbreviation(std::size_t i) { return {i < 26 ? 'Z' : 'Q', static_cast<char>('a' + i % 26)}; }

}  // namespace

Lines abbreviate(Lines library) {
  bool is_used[std::size(common_words)] = {};
  for (Line& line : library) {
    if (line.is_directive()) continue;
    for (Token& token : line.tokens) {
      const std::size_t i = std::ranges::find(common_words, std::string_view(token.text)) - common_words;
      if (i == std::size(common_words)) continue;
      token.text = abbreviation(i);
      is_used[i] = true;
    }
  }
  for (std::size_t i = 0; i < std::size(common_words); ++i) {
    if (!is_used[i]) continue;
    library.insert(library.begin(), line_of("#define " + abbreviation(i) + ' ' + std::string(common_words[i])));
    library.push_back(line_of("#undef " + abbreviation(i)));
  }
  return library;
}

}  // namespace tegel::cli::bundle
