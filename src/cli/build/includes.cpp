#include "includes.hpp"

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

std::string read_source(const std::string& path) {
  std::string text = read_file(path);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.find('\0') < 2) {
    throw Failure("'" + path + "' looks like UTF-16 or UTF-32; save it as UTF-8");
  }
  if (text.find('\0') < 16) throw Failure("'" + path + "' is a binary file; give a C++ source file");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

void add_included(Paths& files, std::string_view preprocessed) {
  // A marker reads: # LINE "FILE" FLAGS. The flag 1 means that the file is being entered.
  for (const std::string_view line : split_lines(preprocessed)) {
    if (!line.starts_with("# 1 \"")) continue;
    const std::size_t close = line.rfind('"');
    if (line.substr(close).starts_with("\" 1")) files.insert(unescape(line.substr(5, close - 5)));
  }
}

void add_searched(Paths& files, const Words& include_dirs) {
  Paths searched;
  for (const std::string& file : files) {
    const std::string text = try_read(file).value_or("");
    constexpr std::string_view word = "include";
    for (std::size_t at = text.find(word); at != text.npos; at = text.find(word, at + 1)) {
      const std::size_t open = text.find_first_not_of(" \t(", at + word.size());
      if (open == text.npos || (text[open] != '"' && text[open] != '<')) continue;
      const std::size_t close = text.find_first_of({'"', '>', '\n', '\0'}, open + 1);
      if (close == text.npos || text[close] == '\n' || text[close] == '\0') continue;
      const std::string name = text.substr(open + 1, close - open - 1);
      if (text[open] == '"') searched.insert(fs::path(file).parent_path() / name);
      for (const std::string& folder : include_dirs) searched.insert(fs::path(folder) / name);
    }
  }
  files.merge(searched);
}

std::string c_literal(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') result += '\\';
    result += c == '\n' ? 'n' : c;
  }
  return result + '"';
}

}  // namespace tegel::cli
