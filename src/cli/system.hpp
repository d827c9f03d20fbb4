#pragma once

#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Files, the environment and other processes. No shell is involved anywhere.
namespace tegel::cli {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// A wrong call, unreadable input or a failed build. The program prints it and exits with status 2.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A signal ended a child process. The program cleans up, and then dies of the same signal.
struct Interrupted {
  int signal;
};

/// A Failure that reads "ACTION 'PATH': REASON", with the reason taken from errno.
[[noreturn]] void fail_with_errno(const std::string& action, const fs::path& path);

/// A regular file's bytes. Otherwise nothing, with the reason in errno.
std::optional<std::string> try_read(const fs::path& path);
std::string read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view bytes);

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

struct Finished {
  int status;          // as a shell gives it: 128 + N after signal N
  std::string output;  // standard output and standard error
};

/// Runs a command with no input. `variables` holds NAME=VALUE entries for its environment.
Finished capture(const Words& command, const Words& variables = {});

/// Runs `program` with this process's streams, and returns its status as `Finished` has it.
int run_and_wait(const fs::path& program, const Words& arguments, const Words& variables);

/// Becomes `program`, which thereby gets this process's streams, signals and exit status.
[[noreturn]] void become(const fs::path& program, const Words& arguments);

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
