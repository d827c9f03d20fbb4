#include "diagnostics.hpp"

#include <algorithm>

#include "check/source_text.hpp"

namespace tegel::cli {
namespace {

bool holds(std::string_view text, const char* part) { return text.find(part) != text.npos; }

/// Whether the line says where the next diagnostic lies, as "f.cpp: In function 'int main()':" does.
bool is_context(std::string_view line) {
  if (holds(line, "warning: ") || holds(line, "error: ") || holds(line, "note: ")) return false;
  return holds(line, ": In ") || holds(line, ":   required ") || line.starts_with("In file included from ") ||
         line.starts_with("                 from ");
}

/// Whether line `i` shows source text or points into it. Before version 17, clang does not indent such lines.
bool quotes_source(const std::vector<std::string_view>& lines, std::size_t i) {
  const auto points = [&](std::size_t at) {
    return at < lines.size() && holds(lines[at], "^") && lines[at].find_first_not_of(" \t~^") == std::string_view::npos;
  };
  return i < lines.size() && (lines[i].starts_with(' ') || points(i) || points(i + 1));
}

}  // namespace

std::optional<SourceLine> place_of_warning(std::string_view warning) {
  const std::string_view place = warning.substr(0, warning.rfind(':', warning.rfind(": warning: ") - 1));
  const std::size_t colon = place.rfind(':');
  if (colon == place.npos) return std::nullopt;
  return SourceLine{fs::path(place.substr(0, colon)).lexically_normal(), std::atoi(&place[colon + 1])};
}

std::string without_harmless_promotions(std::string_view output) {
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
      while (quotes_source(lines, i + 1)) block += std::string(lines[++i]) + '\n';
      // g++ names the case; with clang, only the quoted source tells.
      const bool is_printed =
          holds(line, "when passing argument") || (holds(line, "precision") && holds(block, "printf"));
      const std::optional<SourceLine> place = place_of_warning(line);
      if (is_printed || (place && !check::is_kernel_code(place->file, place->line))) {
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

std::string with_dyn_named(std::string output) {
  const std::string_view value = "-9223372036854775807";
  for (std::size_t at = output.find(value); at != output.npos; at = output.find(value, at)) {
    const char next = output[at + value.size()];
    output.replace(at, value.size() + (next == 'l' || next == 'L' ? 1 : 0), "dyn");
  }
  return output;
}

std::string note_on_ambiguous_kernel(std::string_view output) {
  // As g++, clang and nvcc word it. Each has quoted the call by then.
  std::size_t said = output.npos;
  for (const char* words :
       {"error: unable to deduce", "invalid explicitly-specified argument for template parameter 'Kernel'",
        "launch<Kernel,Options,Arguments...>"}) {
    said = std::min(said, output.find(words));
  }
  if (said == output.npos) return "";
  constexpr std::string_view call = "launch<";
  const std::vector<std::string_view> lines = split_lines(output.substr(0, said));
  for (std::size_t i = lines.size(); i-- > 0;) {
    if (!quotes_source(lines, i) || !holds(lines[i], "launch<")) continue;
    const std::string_view rest = lines[i].substr(lines[i].find(call) + call.size());
    const std::string name(rest.substr(0, rest.find_first_of(">,")));
    if (name.find_first_of(":<{") != name.npos) break;
    return "tegel: note: '" + name + "' is not one function. If Tegel has that name too, write launch<::" + name +
           ">; if it is a template, give its arguments\n";
  }
  return "";
}

}  // namespace tegel::cli
