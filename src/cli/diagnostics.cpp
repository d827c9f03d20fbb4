#include "diagnostics.hpp"

namespace tegel::cli {
namespace {

bool holds(std::string_view text, const char* part) { return text.find(part) != text.npos; }

/// Whether the line says where the next diagnostic lies, as "f.cpp: In function 'int main()':" does.
bool is_context(std::string_view line) {
  if (holds(line, "warning: ") || holds(line, "error: ") || holds(line, "note: ")) return false;
  return holds(line, ": In ") || holds(line, ":   required ") || line.starts_with("In file included from ") ||
         line.starts_with("                 from ");
}

}  // namespace

std::string without_printf_promotions(std::string_view output) {
  const std::vector<std::string_view> lines = split_lines(output);
  std::string result, context;
  bool context_is_stale = false;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string_view line = lines[i];
    std::string block = std::string(line) + '\n';
    if (is_context(line)) {
      context = context_is_stale ? block : context + block;
      context_is_stale = false;
      continue;
    }
    if (line.ends_with("[-Wdouble-promotion]")) {
      while (i + 1 < lines.size() && lines[i + 1].starts_with(' ')) block += std::string(lines[++i]) + '\n';
      // g++ names the case; with clang, only the quoted source tells.
      if (holds(line, "when passing argument") || (holds(line, "precision") && holds(block, "printf"))) {
        context_is_stale = true;
        continue;
      }
    }
    result += context + block;
    context.clear();
  }
  if (!context_is_stale) result += context;
  const bool only_a_count = result.ends_with(" generated.\n") && !holds(result, ": ");
  return only_a_count ? "" : result;
}

}  // namespace tegel::cli
