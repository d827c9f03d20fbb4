#include "process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <utility>

namespace tegel::cli {
namespace {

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

constexpr int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
struct sigaction actions_before[std::size(stop_signals)];
sigset_t mask_before;
/// The handler reads these, so they change only while its signals are blocked.
std::vector<pid_t> children;
volatile std::sig_atomic_t received = 0;

void block_stop_signals() {
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : stop_signals) sigaddset(&blocked, signal);
  sigprocmask(SIG_BLOCK, &blocked, &mask_before);
}

void unblock_stop_signals() { sigprocmask(SIG_SETMASK, &mask_before, nullptr); }

void relay_signals_to(pid_t child) {
  children.push_back(child);
  if (children.size() > 1) return;
  struct sigaction relay {};
  relay.sa_handler = [](int signal) {
    received = signal;
    for (const pid_t id : children) kill(id, signal);
  };
  for (std::size_t i = 0; i < std::size(stop_signals); ++i) {
    sigaction(stop_signals[i], nullptr, &actions_before[i]);
    if (actions_before[i].sa_handler != SIG_IGN) sigaction(stop_signals[i], &relay, nullptr);
  }
}

void stop_relaying_to(pid_t child) {
  std::erase(children, child);
  if (!children.empty()) return;
  for (std::size_t i = 0; i < std::size(stop_signals); ++i) sigaction(stop_signals[i], &actions_before[i], nullptr);
}

}  // namespace

Process::Process(const Words& command, const Setup& setup) {
  if (received != 0) throw Interrupted{received};
  const fs::path program = setup.program.empty() ? fs::path(command[0]) : setup.program;
  int ends[2] = {-1, -1};
  if (setup.captures && pipe2(ends, O_CLOEXEC) != 0) fail_with_errno("cannot start", program);
  output_ = ends[0];
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  if (setup.input < 0) posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (setup.input > 0) posix_spawn_file_actions_adddup2(&streams, setup.input, STDIN_FILENO);
  if (setup.captures) {
    posix_spawn_file_actions_adddup2(&streams, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&streams, ends[1], STDERR_FILENO);
  }

  std::fflush(nullptr);
  block_stop_signals();
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask_before);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&id_, program.c_str(), &streams, &attributes, pointers(command).data(),
                                 pointers(environment_with(setup.variables)).data());
  if (error == 0) relay_signals_to(id_);
  unblock_stop_signals();
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&streams);
  if (setup.captures) close(ends[1]);
  if (error == 0) return;
  if (setup.captures) close(output_);
  errno = error;
  fail_with_errno("cannot start", program);
}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGTERM);
  if (output_ >= 0) close(output_);
  reap();
}

Finished Process::finish() {
  Finished finished{};
  if (output_ >= 0) drain(std::exchange(output_, -1), finished.output);
  finished.status = reap();
  if (received != 0) throw Interrupted{received};
  return finished;
}

int Process::reap() {
  int status = 0;
  while (waitpid(id_, &status, 0) < 0) {
    if (errno == EINTR) continue;
    status = W_EXITCODE(127, 0);
    break;
  }
  block_stop_signals();
  stop_relaying_to(std::exchange(id_, 0));
  unblock_stop_signals();
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Finished capture(const Words& command, const Words& variables) {
  return Process(command, {.variables = variables}).finish();
}

void become(const fs::path& program, const Words& arguments) {
  std::fflush(nullptr);
  execv(program.c_str(), pointers(arguments).data());
  fail_with_errno("cannot start", program);
}

}  // namespace tegel::cli
