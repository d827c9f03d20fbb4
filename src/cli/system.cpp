#include "system.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace tegel::cli {

bool drain(int descriptor, std::string& bytes) {
  char chunk[65536];
  ssize_t count = 0;
  while ((count = read(descriptor, chunk, sizeof chunk)) > 0 || (count < 0 && errno == EINTR)) {
    if (count > 0) bytes.append(chunk, count);
  }
  close(descriptor);
  return count == 0;
}

void fail_with_errno(const std::string& action, const fs::path& path) {
  const std::string reason = errno == ESPIPE ? "Not a regular file" : std::strerror(errno);
  throw Failure(action + " '" + path.string() + "': " + reason);
}

std::optional<std::string> try_read(const fs::path& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return {};
  if (!S_ISREG(status.st_mode)) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
    return {};
  }
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  std::string bytes;
  if (descriptor < 0 || !drain(descriptor, bytes)) return {};
  return bytes;
}

std::string read_file(const fs::path& path) {
  std::optional<std::string> bytes = try_read(path);
  if (!bytes) fail_with_errno("cannot read", path);
  return std::move(*bytes);
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::FILE* file = std::fopen(path.c_str(), "wbe");
  if (file == nullptr) fail_with_errno("cannot write", path);
  const bool whole = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (std::fclose(file) != 0 || !whole) fail_with_errno("cannot write", path);
}

void write_stdout(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) fail_with_errno("cannot write to", "standard output");
}

void replace_with_copy(const fs::path& from, const fs::path& to) {
  if (fs::exists(to) && !fs::is_regular_file(to))
    throw Failure("cannot write '" + to.string() + "': Not a regular file");
  const fs::path partial = to.parent_path() / (".tegel-" + std::to_string(getpid()));
  std::error_code error;
  fs::copy_file(from, partial, fs::copy_options::overwrite_existing, error);
  if (!error) fs::rename(partial, to, error);
  if (!error) return;
  unlink(partial.c_str());
  throw Failure("cannot write '" + to.string() + "': " + error.message());
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

Words split_words(std::string_view text) {
  Words words;
  bool between = true;
  char quote = 0;
  for (const char c : text) {
    if (quote == 0 && (c == ' ' || c == '\t')) {
      between = true;
      continue;
    }
    if (between) words.emplace_back();
    between = false;
    if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else {
      words.back() += c;
    }
  }
  if (quote != 0) throw Failure("a quote is never closed in: " + std::string(text));
  return words;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(lines.back().size() + 1, text.size()));
  }
  return lines;
}

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

std::optional<fs::path> find_program(const std::string& name) {
  const auto runs = [](const fs::path& path) { return access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path); };
  if (name.find('/') != std::string::npos) return runs(name) ? std::optional(fs::absolute(name)) : std::nullopt;
  const std::string folders = environment("PATH");
  for (std::size_t start = 0, end = 0; start < folders.size(); start = end + 1) {
    end = std::min(folders.find(':', start), folders.size());
    const fs::path candidate = fs::path(folders.substr(start, end - start)) / name;
    if (runs(candidate)) return fs::absolute(candidate);
  }
  return {};
}

ScratchFolder::ScratchFolder() {
  const std::string preferred = environment("TMPDIR");
  const bool usable = preferred.starts_with('/') && is_plain(preferred) && access(preferred.c_str(), W_OK) == 0;
  std::string name = (usable ? preferred : "/tmp") + "/tegel-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_with_errno("cannot create", name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

bool is_plain(std::string_view text) {
  return text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_+-./") == text.npos;
}

}  // namespace tegel::cli
