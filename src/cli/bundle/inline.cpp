#include "inline.hpp"

#include <algorithm>
#include <cstdio>
#include <utility>

#include "cli/toolchain.hpp"
#include "conditions.hpp"

namespace tegel::cli::bundle {
namespace {

struct HeaderName {
  std::string path;
  bool is_quoted;
};

std::optional<HeaderName> header_name(Tokens tokens) {
  std::string text = spelled(tokens);
  text.erase(0, text.find_first_not_of(" \t"));
  const bool is_quoted = text.starts_with('"') && text.ends_with('"');
  if (text.size() < 3 || !(is_quoted || (text.starts_with('<') && text.ends_with('>')))) return std::nullopt;
  return HeaderName{text.substr(1, text.size() - 2), is_quoted};
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// For names such as "cuda_runtime.h", which are often written in quotes.
bool is_system_header(const std::string& name) {
  if (name.starts_with("cuda") || name == "device_launch_parameters.h" || is_file("/usr/include/" + name)) return true;
  const std::optional<fs::path> nvcc = find_nvcc();
  return nvcc && is_file(fs::canonical(*nvcc).parent_path().parent_path() / "include" / name);
}

/// The macro of `#ifndef X`, `#define X` at the start of a file that ends in `#endif`; otherwise empty.
std::string guard_of(const Lines& lines) {
  const bool is_guarded = lines.size() > 2 && lines[0].directive() == "ifndef" && lines[1].directive() == "define" &&
                          lines[0].tokens.size() == 3 && lines[1].tokens.size() == 3 &&
                          lines[0].tokens[2].text == lines[1].tokens[2].text && lines.back().directive() == "endif";
  return is_guarded ? lines[0].tokens[2].text : "";
}

bool is_pragma_once(const Line& line) {
  return line.directive() == "pragma" && line.tokens.size() == 3 && line.tokens[2] == "once";
}

/// Reads either the user's files or the library's into one list of lines.
class Inliner {
 public:
  Inliner(Words include_dirs, bool in_library)
      : include_dirs_(std::move(include_dirs)), in_library_(in_library), conditions_(in_library) {}

  Lines lines;
  /// Of a user's files: the `TEGEL_` macros defined before the library is included, and the lines that include it.
  Lines for_library;
  std::map<std::string, Words> includes;
  Paths files;

  void add(Line line, const fs::path& folder) {
    if (line.directive() == "if" || line.directive() == "elif") decide_has_include(line, folder);
    std::optional<Line> kept = conditions_.pass(std::move(line));
    if (!kept) return;
    if (kept->directive() == "include" && include(*kept, folder)) return;
    if (!in_library_) note_setting(*kept);
    lines.push_back(std::move(*kept));
  }

  void add_file(const fs::path& path) {
    const std::string text = read_source(path);
    files.insert(path);
    if (const auto known = once_macros_.find(fs::canonical(path)); known != once_macros_.end()) {
      if (conditions_.is_defined(known->second) == Truth::yes) return;
    }
    Lines content = tokenize(text, path);
    if (const std::string guard = guard_of(content); !guard.empty() && !conditions_.has_seen(guard)) {
      conditions_.set(guard, Truth::no);
    }
    const std::string once = std::erase_if(content, is_pragma_once) > 0 ? once_macro(path) : "";
    bool lacks_guard = true;
    if (!once.empty()) {
      // Where only the compiler can tell which #include is the first, each gets a copy of the file inside a guard.
      if (in_library_ && !is_first_here(once)) return conditions_.set(once, Truth::yes);
      if (conditions_.is_defined(once) == Truth::maybe || conditions_.is_reached() == Truth::maybe) {
        content.insert(content.begin(), {line_of("#ifndef " + once), line_of("#define " + once)});
        content.push_back(line_of("#endif"));
        lacks_guard = false;
      } else {
        conditions_.set(once, Truth::yes);
      }
    }
    const std::size_t depth = conditions_.depth();
    const std::size_t outer_depth = std::exchange(file_depth_, depth + (lacks_guard ? 0 : 1));
    ++nesting_;
    for (Line& line : content) add(std::move(line), path.parent_path());
    --nesting_;
    file_depth_ = outer_depth;
    if (conditions_.depth() != depth) throw Failure("in '" + path.string() + "', the #if and #endif lines do not pair");
    if (!once.empty()) conditions_.set(once, Truth::yes);
  }

 private:
  /// The macro that stands for a file's `#pragma once`.
  std::string once_macro(const fs::path& path) {
    const std::string fresh = (in_library_ ? "TEGEL_ONCE_" : "TEGEL_USER_ONCE_") + std::to_string(once_macros_.size());
    const auto [entry, is_new] = once_macros_.emplace(fs::canonical(path), fresh);
    if (is_new) conditions_.set(fresh, Truth::no);
    return entry->second;
  }

  /// Notes that a header of the library's is read at this point, unless it was under the same conditions before. The
  /// library's conditions mean the same wherever they stand.
  bool is_first_here(const std::string& once) {
    std::set<Words>& places = read_under_[once];
    Words here;
    if (places.contains(here)) return false;
    for (const std::string& branch : conditions_.open_branches()) {
      if (branch.find("TEGEL_ONCE_") == branch.npos) here.push_back(branch);
      if (places.contains(here)) return false;
    }
    places.insert(here);
    // What both an #if and its #else have read has been read.
    if (!here.empty() && here.back().ends_with("\n#else\n") && std::ranges::count(here.back(), '\n') == 2) {
      here.back().erase(here.back().find('\n') + 1);
      if (places.contains(here)) places.emplace(here.begin(), here.end() - 1);
    }
    return true;
  }

  std::optional<fs::path> find(const HeaderName& name, const fs::path& folder) const {
    if (name.is_quoted && is_file(folder / name.path)) return folder / name.path;
    for (const fs::path dir : include_dirs_) {
      if (is_file(dir / name.path)) return dir / name.path;
    }
    return std::nullopt;
  }

  /// The compiler of the bundle will not find the headers that are found here.
  void decide_has_include(Line& line, const fs::path& folder) const {
    std::vector<Token>& tokens = line.tokens;
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
      if (tokens[i] != "__has_include" || tokens[i + 1] != "(") continue;
      const std::size_t end = closing(tokens, i + 1);
      const std::optional<HeaderName> name = header_name(Tokens(tokens).subspan(i + 2, end - i - 2));
      if (end == tokens.size() || !name || !find(*name, folder)) continue;
      tokens[i].text = "1";
      tokens.erase(tokens.begin() + i + 1, tokens.begin() + end + 1);
    }
  }

  /// Whether the line has been dealt with, and is not to stay.
  bool include(const Line& line, const fs::path& folder) {
    const std::optional<HeaderName> name = header_name(line.operands());
    if (!name) throw Failure(line.place() + "a bundle needs each #include to name its header as \"FILE\" or <FILE>");
    if (const std::optional<fs::path> path = find(*name, folder)) {
      const fs::path inside = fs::canonical(*path).lexically_relative(fs::canonical(include_dirs_.back()));
      if (!in_library_ && *inside.begin() == "tegel") {
        for_library.push_back(line_of("#include <" + inside.string() + '>'));
      } else if (nesting_ == 200) {
        throw Failure(line.place() + "headers are nested 200 deep; does one include itself with no #pragma once?");
      } else {
        includes[line.file].push_back(*path);
        // What an #if picks is a body for the includer, and may use what that has declared.
        if (conditions_.depth() > file_depth_ && !line.file.empty()) includes[*path].push_back(line.file);
        add_file(*path);
      }
      return true;
    }
    if (name->path.starts_with("tegel/") || (name->is_quoted && !is_system_header(name->path))) {
      const std::string missing = line.place() + "the header '" + name->path + "' was not found";
      if (conditions_.is_reached() == Truth::yes) {
        throw Failure(missing + "; name its folder with -I, or write a system header's name between < and >");
      }
      std::fprintf(stderr, "tegel: warning: %s, so the bundle builds only if its #if is false\n", missing.c_str());
    }
    return false;
  }

  void note_setting(const Line& line) {
    const auto is_include = [](const Line& earlier) { return earlier.directive() == "include"; };
    if (line.directive() != "define" || line.file.empty() || line.operands().empty()) return;
    const std::string& macro = line.operands()[0].text;
    if (!macro.starts_with("TEGEL_") || std::ranges::any_of(for_library, is_include)) return;
    if (conditions_.is_reached() != Truth::yes) {
      throw Failure(line.place() + "a bundle cannot tell whether " + macro + " is defined; give it with -D instead");
    }
    for_library.push_back(line);
  }

  Words include_dirs_;
  bool in_library_;
  Conditions conditions_;
  std::map<fs::path, std::string> once_macros_;
  std::map<std::string, std::set<Words>> read_under_;
  int nesting_ = 0;
  /// How many #if lines are open that are not the current file's own.
  std::size_t file_depth_ = 0;
};

Line definition_of(const std::string& option) {
  const std::size_t equals = option.find('=');
  const std::string value = equals == option.npos ? "1" : option.substr(equals + 1);
  if (option.find_first_of("\r\n") != option.npos || value.ends_with('\\')) {
    throw Failure("-D is '" + option + "'; a macro must end on its first line");
  }
  Line line = tokenize("#define " + option.substr(0, equals) + ' ' + value, "-D").at(0);
  line.file.clear();
  return line;
}

}  // namespace

Inlined inline_headers(const Source& source, const fs::path& include_dir) {
  Words include_dirs = source.include_dirs;
  include_dirs.push_back(include_dir);
  Inliner user(include_dirs, false);
  Inliner library({include_dir}, true);
  Words defines = source.defines;
  const auto is_mode = [](const std::string& text) { return text.substr(0, text.find('=')) == "TEGEL_CUDA_ONLY"; };
  if (std::ranges::none_of(defines, is_mode)) defines.emplace_back("TEGEL_CUDA_ONLY=");
  for (const std::string& define : defines) {
    user.add(definition_of(define), {});
    if (define.starts_with("TEGEL_")) library.add(definition_of(define), {});
  }
  user.add_file(source.path);
  for (const Line& line : user.for_library) library.add(line, {});
  user.files.merge(library.files);
  return {std::move(library.lines), std::move(user.lines), std::move(library.includes), std::move(user.files)};
}

}  // namespace tegel::cli::bundle
