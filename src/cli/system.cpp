#include "system.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

namespace tegel::cli {
namespace {

/// Appends what is left to read and closes the descriptor. False after an error.
bool drain(int descriptor, std::string& bytes) {
  char chunk[65536];
  ssize_t count = 0;
  while ((count = read(descriptor, chunk, sizeof chunk)) > 0 || (count < 0 && errno == EINTR)) {
    if (count > 0) bytes.append(chunk, count);
  }
  close(descriptor);
  return count == 0;
}

std::vector<char*> pointers(const Words& words) {
  std::vector<char*> result;
  for (const std::string& word : words) result.push_back(const_cast<char*>(word.c_str()));
  result.push_back(nullptr);
  return result;
}

Words environment_with(const Words& variables) {
  Words result = variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    bool replaced = false;
    for (const std::string& variable : variables) replaced |= variable.starts_with(name);
    if (!replaced) result.emplace_back(*entry);
  }
  return result;
}

volatile std::sig_atomic_t child = 0, received = 0;

/// While it lives, a request to stop goes to the child, so that no compiler or scratch folder is left behind.
class SignalRelay {
 public:
  SignalRelay() {
    struct sigaction relay {};
    relay.sa_handler = [](int signal) {
      received = signal;
      if (child > 0) kill(child, signal);
    };
    for (int i = 0; i < 3; ++i) {
      sigaction(signals[i], nullptr, &before_[i]);
      if (before_[i].sa_handler != SIG_IGN) sigaction(signals[i], &relay, nullptr);
    }
  }
  ~SignalRelay() {
    for (int i = 0; i < 3; ++i) sigaction(signals[i], &before_[i], nullptr);
  }

 private:
  static constexpr int signals[] = {SIGINT, SIGTERM, SIGHUP};
  struct sigaction before_[3];
};

int wait_for(pid_t id, const std::string& name) {
  int status = 0;
  while (waitpid(id, &status, 0) < 0) {
    if (errno != EINTR) fail_with_errno("cannot wait for", name);
  }
  child = 0;
  if (received != 0) throw Interrupted{received};
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace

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

Finished capture(const Words& command, const Words& variables) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail_with_errno("cannot start", command[0]);
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDERR_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  const SignalRelay relay;
  pid_t id = 0;
  const int error = posix_spawnp(&id, command[0].c_str(), &streams, nullptr, pointers(command).data(),
                                 pointers(environment_with(variables)).data());
  child = id;
  posix_spawn_file_actions_destroy(&streams);
  close(ends[1]);
  Finished finished{};
  drain(ends[0], finished.output);
  errno = error;
  if (error != 0) fail_with_errno("cannot start", command[0]);

  finished.status = wait_for(id, command[0]);
  return finished;
}

int run_and_wait(const fs::path& program, const Words& arguments, const Words& variables) {
  std::fflush(nullptr);
  const SignalRelay relay;
  pid_t id = 0;
  const int error = posix_spawn(&id, program.c_str(), nullptr, nullptr, pointers(arguments).data(),
                                pointers(environment_with(variables)).data());
  child = id;
  errno = error;
  if (error != 0) fail_with_errno("cannot start", program);
  return wait_for(id, program);
}

void become(const fs::path& program, const Words& arguments) {
  std::fflush(nullptr);
  execv(program.c_str(), pointers(arguments).data());
  fail_with_errno("cannot start", program);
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
