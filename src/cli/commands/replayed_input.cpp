#include "replayed_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>

namespace tegel::cli {
namespace {

/// Waits for an event on `descriptor`. False once nobody reads `pipe` any more.
bool await(int descriptor, short event, int pipe) {
  pollfd both[] = {{pipe, 0, 0}, {descriptor, event, 0}};
  while (poll(both, 2, -1) < 0 && errno == EINTR) continue;
  return both[0].revents == 0;
}

/// Passes standard input on to a pipe as fast as that is read, and copies it to `copy`. What is not read stays in an
/// input that is a pipe itself, as a shell's `while read` loop needs.
void pass_input_on(int pipe, std::ofstream& copy) {
  char bytes[4096];
  fcntl(pipe, F_SETPIPE_SZ, sizeof bytes);  // so that it is writable only when empty
  while (await(STDIN_FILENO, POLLIN, pipe)) {
    ssize_t count = tee(STDIN_FILENO, pipe, sizeof bytes, 0);
    const bool is_peeked = count >= 0;
    if (!is_peeked && (errno == EPIPE || (count = read(STDIN_FILENO, bytes, sizeof bytes)) < 0)) return;
    if (count == 0 || (!is_peeked && write(pipe, bytes, count) != count)) return;
    await(pipe, POLLOUT, pipe);
    if (int unread = 0; is_peeked && ioctl(pipe, FIONREAD, &unread) == 0) {
      count = read(STDIN_FILENO, bytes, count - unread);
    }
    if (count > 0) copy.write(bytes, count);
  }
}

}  // namespace

Finished ReplayedInput::run(const Words& command, Process::Setup setup) {
  if (!has_run_ && isatty(STDIN_FILENO) == 0) start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  const bool is_first = !has_run_;
  has_run_ = true;
  if (start_ >= 0) {
    lseek(STDIN_FILENO, start_, SEEK_SET);
    setup.input = STDIN_FILENO;
    return Process(command, setup).finish();
  }
  if (is_first) return record(command, std::move(setup));
  setup.input = open(recording().c_str(), O_RDONLY | O_CLOEXEC);
  if (setup.input < 0) fail_with_errno("cannot read", recording());
  Process process(command, setup);
  close(setup.input);
  return process.finish();
}

Finished ReplayedInput::record(const Words& command, Process::Setup setup) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail_with_errno("cannot start", command[0]);
  setup.input = ends[0];
  Process process(command, setup);
  close(ends[0]);
  std::ofstream copy(recording(), std::ios::binary);
  // The program may end at any time, and this one may be in a terminal's background.
  const auto on_pipe = std::signal(SIGPIPE, SIG_IGN), on_terminal = std::signal(SIGTTIN, SIG_IGN);
  pass_input_on(ends[1], copy);
  std::signal(SIGPIPE, on_pipe);
  std::signal(SIGTTIN, on_terminal);
  close(ends[1]);
  Finished finished = process.finish();
  if (!copy.flush()) fail_with_errno("cannot write", recording());
  return finished;
}

}  // namespace tegel::cli
