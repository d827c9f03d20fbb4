#include "preprocessed.hpp"

#include "cache/store.hpp"

namespace tegel::cli {
namespace {

std::string unescape(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      result += text[i];
    } else if (const char c = text[++i]; c >= '0' && c <= '3') {
      result += static_cast<char>(std::stoi(std::string(text.substr(i, 3)), nullptr, 8));
      i += 2;
    } else {
      result += c == 'n' ? '\n' : c == 't' ? '\t' : c;
    }
  }
  return result;
}

}  // namespace

std::optional<Marker> marker_in(std::string_view line) {
  if (line.size() < 3 || line[0] != '#' || line[1] != ' ' || line[2] < '0' || line[2] > '9') return {};
  const std::size_t open = line.find('"'), close = line.rfind('"');
  if (open == close) return {};
  const std::string_view flags = line.substr(close + 1);
  return Marker{unescape(line.substr(open + 1, close - open - 1)), flags.starts_with(" 1"), flags.starts_with(" 2"),
                flags.find('3') != flags.npos};
}

Paths entered_files(std::string_view preprocessed, bool with_system) {
  Paths files;
  constexpr std::string_view start = "\n# 1 \"";
  for (std::size_t at = 0; (at = preprocessed.find(start, at)) != preprocessed.npos;) {
    ++at;
    const std::optional<Marker> marker = marker_in(preprocessed.substr(at, preprocessed.find('\n', at) - at));
    if (!marker || marker->file == "<built-in>" || marker->file == "<command line>") continue;  // clang enters these
    if (marker->enters && (with_system || !marker->is_system)) files.insert(marker->file);
  }
  return files;
}

std::string content_digest(const Paths& files) {
  std::string all;
  for (const std::string& file : files) all += file + '\0' + cache::file_digest(file);
  return cache::digest(all);
}

}  // namespace tegel::cli
