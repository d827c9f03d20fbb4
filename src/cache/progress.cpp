#include "progress.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace tegel::cache {
namespace {

std::atomic<int> progress_descriptor = STDERR_FILENO;

}  // namespace

bool is_logging() {
  const char* value = std::getenv("TEGEL_LOG");
  return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

void report_progress_to(int descriptor) { progress_descriptor = descriptor; }

Progress::Progress(std::string what) : what_(std::move(what)) {
  if (what_.empty() || isatty(progress_descriptor) == 0) return;
  timer_ = std::thread([this] {
    std::unique_lock lock(mutex_);
    if (ended_.wait_until(lock, start_ + std::chrono::seconds(2), [this] { return has_ended_; })) return;
    dprintf(progress_descriptor, "tegel: compiling %s ...\n", what_.c_str());
  });
}

Progress::~Progress() {
  if (!timer_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  ended_.notify_one();
  timer_.join();
}

void Progress::log() const {
  if (what_.empty() || !is_logging()) return;
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start_;
  dprintf(progress_descriptor, "tegel: compiled %s in %.2f s\n", what_.c_str(), time.count());
}

}  // namespace tegel::cache
