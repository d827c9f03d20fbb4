#include <algorithm>
#undef NDEBUG
#include <cassert>
#include <cstdarg>
#include <cstdio>
#include <utility>
#include <vector>

#include "inside.hpp"
#include "runtime.hpp"

// What kernels print. As on a GPU, it appears when the host waits, and a warp's lanes take turns call by call.
namespace tegel::plain {
namespace {

struct Message {
  /// By block, barrier, warp, call and lane.
  std::array<unsigned, 7> place;
  std::string text;
  bool is_error;
};

struct Output {
  std::mutex mutex;
  std::vector<Message> messages;
  std::size_t sorted = 0;
};

Output& output() {
  static auto* const one = (std::atexit(flush_output), new Output);
  return *one;
}

void add_message(std::string text, bool is_error) {
  Lane& lane = *running_lane;
  const uint3 block = api::blockIdx;
  const auto number = static_cast<unsigned>(lane.number);
  const std::lock_guard lock(output().mutex);
  output().messages.push_back(
      {{block.z, block.y, block.x, lane.barriers, number / 32, lane.prints++, number}, std::move(text), is_error});
}

[[noreturn]] void end_with(cudaError_t fault, const std::string& deed) {
  if (!engine().is_muted()) raise_fault(fault);
  engine().fail(deed);
  __builtin_unreachable();
}

}  // namespace

void end_launch_output() {
  std::vector<Message>& messages = output().messages;
  std::ranges::stable_sort(messages.begin() + static_cast<std::ptrdiff_t>(output().sorted), messages.end(), {},
                           &Message::place);
  output().sorted = messages.size();
}

void flush_output() {
  for (const Message& message : std::exchange(output().messages, {}))
    std::fputs(message.text.c_str(), message.is_error ? stderr : stdout);
  output().sorted = 0;
}

int print(const char* format, ...) {
  std::va_list values;
  va_start(values, format);
  char* text = nullptr;
  const int length = vasprintf(&text, format, values);
  va_end(values);
  if (length < 0) return length;
  if (running_lane == nullptr) {
    std::fputs(text, stdout);
  } else if (const Inside inside(TEGEL_PC); !engine().is_muted()) {
    add_message(text, false);
  }
  std::free(text);
  return length;
}

void fail_assertion(const char* condition, const char* file, unsigned line, const char* function) {
  if (running_lane == nullptr) __assert_fail(condition, file, line, function);
  const Inside inside(TEGEL_PC);
  const auto xyz = [](uint3 at) { return detail::text("[", at.x, ",", at.y, ",", at.z, "]"); };
  if (!engine().is_muted()) {
    add_message(detail::text(file, ":", line, ": ", function, ": block: ", xyz(api::blockIdx),
                             ", thread: ", xyz(api::threadIdx), " Assertion `", condition, "` failed.\n"),
                true);
  }
  end_with(cudaErrorAssert, detail::text("fails the assertion `", condition, "`"));
}

void trap() {
  const Inside inside(TEGEL_PC);
  end_with(cudaErrorLaunchFailure, "runs into a trap");
}

}  // namespace tegel::plain
