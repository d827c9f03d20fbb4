#include "source.hpp"

#include <strings.h>

namespace tegel::cli {

std::string read_source(const std::string& path) {
  std::string text = read_file(path);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") || text.find('\0') < 2) {
    throw Failure("'" + path + "' looks like UTF-16 or UTF-32; save it as UTF-8");
  }
  if (text.find('\0') < 16) throw Failure("'" + path + "' is a binary file; give a C++ source file");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

bool is_cuda_file(const std::string& path) { return strcasecmp(fs::path(path).extension().c_str(), ".cu") == 0; }

std::string c_literal(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') result += '\\';
    result += c == '\n' ? 'n' : c;
  }
  return result + '"';
}

std::string define_lines(const std::string& define) {
  const std::string line = define.substr(0, define.find_first_of("\r\n"));
  const std::size_t equals = line.find('=');
  // The comment keeps a final backslash from joining the next line.
  return "#undef " + line.substr(0, line.find_first_of("=(")) + "\n#define " + line.substr(0, equals) + ' ' +
         (equals == line.npos ? "1" : line.substr(equals + 1)) + " /**/\n";
}

}  // namespace tegel::cli
