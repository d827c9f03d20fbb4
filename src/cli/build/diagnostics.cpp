#include "diagnostics.hpp"

#include <algorithm>
#include <regex>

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

std::string with_refusal_first(const std::string& output, const fs::path& include_dir) {
  const std::vector<std::string_view> lines = split_lines(output);
  const auto is_error = [](std::string_view line) { return holds(line, ": error: ") && !line.starts_with(' '); };
  const auto error = std::ranges::find_if(lines, is_error);
  if (error == lines.end() || !error->starts_with(include_dir.string())) return output;
  // g++ gives the text as it is; clang and nvcc put it in quotes, last.
  constexpr std::string_view plain = ": error: static assertion failed: ";
  std::string_view text = *error;
  if (const std::size_t at = text.find(plain); at != text.npos) {
    text.remove_prefix(at + plain.size());
  } else if (holds(text, ": error: static") && text.ends_with('"')) {
    text.remove_suffix(1);
    text.remove_prefix(text.rfind('"') + 1);
  } else {
    return output;
  }

  // g++ lists the instantiations before the error, and the others after it. The innermost comes first.
  const auto before = std::find_if_not(std::reverse_iterator(error), lines.rend(), is_context).base();
  static const std::regex places[] = {
      std::regex(R"(^([^ ][^:]*):(\d+):\d+:(   required from| note: in instantiation))"),
      std::regex(R"( at line (\d+) of ([^"]+)$)")};
  for (auto line = before; line != lines.end() && (line <= error || !is_error(*line)); ++line) {
    // Only the ends of a line matter, and its middle may be too long for std::regex.
    const std::string start(line->substr(0, 1024)), end(line->substr(std::min(line->rfind(" at line "), line->size())));
    std::smatch found;
    const bool is_nvcc = !std::regex_search(start, found, places[0]);
    if (is_nvcc && !std::regex_search(end, found, places[1])) continue;
    const std::string file = found[is_nvcc ? 2 : 1];
    const std::size_t number = std::stoul(found[is_nvcc ? 1 : 2]);
    if (file.starts_with(include_dir.string()) || file.starts_with("/usr/")) continue;
    const std::string source = try_read(file).value_or("");
    const std::vector<std::string_view> written = split_lines(source);
    return file + ':' + std::to_string(number) + ": error: " + std::string(text) + '\n' +
           (number - 1 < written.size() ? "  | " + std::string(written[number - 1]) + '\n' : "") +
           "tegel: note: TEGEL_LOG=1 shows all of the compiler's messages\n";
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
