#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Files and the environment.
namespace tegel::cli {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// A wrong call, unreadable input or a failed build. The program prints it and exits with status 2.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A Failure that reads "ACTION 'PATH': REASON", with the reason taken from errno.
[[noreturn]] void fail_with_errno(const std::string& action, const fs::path& path);

/// Appends what is left to read and closes the descriptor. False after an error.
bool drain(int descriptor, std::string& bytes);

/// A regular file's bytes. Otherwise nothing, with the reason in errno.
std::optional<std::string> try_read(const fs::path& path);
std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view bytes);

/// Writes to standard output. Throws Failure unless this, and all that was written before, has arrived.
void write_stdout(std::string_view text);

/// Copies in one step as others see it, even over a program that is running.
void replace_with_copy(const fs::path& from, const fs::path& to);

/// The variable's value; empty if it is not set.
std::string environment(const char* name);

/// Splits at blanks outside '...' and "...". Nothing is expanded.
Words split_words(std::string_view text);
std::vector<std::string_view> split_lines(std::string_view text);
void append(Words& words, const Words& more);

/// Looks on the PATH, unless the name holds a slash.
std::optional<fs::path> find_program(const std::string& name);

/// A private folder that is removed with this object. Its path means nothing special to a shell.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// Whether the text needs no quoting in a shell or in a comma-separated list.
bool is_plain(std::string_view text);

}  // namespace tegel::cli
