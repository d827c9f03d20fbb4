#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

// What a user hears of a compile. `get` in store.hpp sees to it for each build.
namespace tegel::cache {

/// Whether TEGEL_LOG is set, and not to 0.
bool is_logging();

/// Sends the messages below to this descriptor, in place of standard error.
void report_progress_to(int descriptor);

/// If it lives for two seconds, it says "tegel: compiling WHAT ..." on a terminal.
class Progress {
 public:
  explicit Progress(std::string what);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  /// Under TEGEL_LOG, says "tegel: compiled WHAT in 1.23 s".
  void log() const;

 private:
  std::string what_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::condition_variable ended_;
  bool has_ended_ = false;
  std::thread timer_;
};

}  // namespace tegel::cache
