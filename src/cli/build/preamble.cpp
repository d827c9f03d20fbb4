#include "preamble.hpp"

namespace tegel::cli {
namespace {

constexpr std::string_view include_word = "#include ";

/// Calls take(line) until that returns false.
template <class Take>
void for_each_line(std::string_view text, Take take) {
  for (std::size_t at = 0, end = 0; at < text.size(); at = end + 1) {
    end = std::min(text.find('\n', at), text.size());
    if (!take(text.substr(at, end - at))) return;
  }
}

bool is_code(std::string_view line) {
  const std::size_t first = line.find_first_not_of(' ');
  if (first == line.npos) return false;
  if (line[first] != '#') return true;
  line.remove_prefix(first);
  return !line.starts_with("# ") && !line.starts_with("#include") && !line.starts_with("#pragma GCC pch_preprocess");
}

}  // namespace

Preamble find_preamble(std::string_view preprocessed, const fs::path& include_dir) {
  const std::string tegel_folder = include_dir / "tegel/";
  Preamble preamble;
  std::string header, directive;
  Paths files;
  std::size_t end = 0;
  int depth = 0;  // in headers of Tegel's or the system's
  bool is_tegels = false;
  for_each_line(preprocessed, [&](std::string_view line) {
    if (!line.starts_with('#') && depth > 0) return true;
    const std::optional<Marker> marker = marker_in(line);
    if (!marker) {
      if (depth == 0 && line.starts_with(include_word)) directive = line;
      return depth > 0 || !is_code(line);
    }
    if (depth > 0) {
      if (marker->enters) files.insert(marker->file);
      depth += static_cast<int>(marker->enters) - static_cast<int>(marker->returns);
      if (depth > 0 || !is_tegels) return true;
      preamble.header = header;
      preamble.files = files;
      end = line.data() - preprocessed.data();
    } else if (marker->enters && !directive.empty()) {
      is_tegels = marker->file.starts_with(tegel_folder);
      if (is_tegels) directive = "#include <tegel/" + marker->file.substr(tegel_folder.size()) + '>';
      if (is_tegels || marker->is_system) {
        header += directive + '\n';
        files.insert(marker->file);
        depth = 1;
      }
      directive.clear();
    }
    return true;
  });
  if (end == 0) return {};
  preamble.code = code_in(preprocessed.substr(0, end));
  preamble.rest = code_in(preprocessed.substr(end));
  return preamble;
}

std::string code_in(std::string_view preprocessed) {
  std::string code;
  for_each_line(preprocessed, [&](std::string_view line) {
    if (is_code(line)) (code += line) += '\n';
    return true;
  });
  return code;
}

}  // namespace tegel::cli
