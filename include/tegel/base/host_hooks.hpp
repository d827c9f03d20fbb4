#pragma once

// What a process that loads several libraries of kernels does for all of them. It is plain data, because they may come
// from different compilers.
namespace tegel::hooks {

/// Work for several threads at once, of which the caller is one.
struct TeamJob {
  int threads;
  /// Takes pieces of the work until none is left. Once the caller's has returned, no more threads join.
  void (*work)(void* context, bool is_caller) noexcept;
  /// Called now and then while the caller waits for the others.
  void (*while_waiting)(void* context) noexcept;
  void* context;
};

/// Runs a job on this library's workers. Returns 0, or the errno of a thread that cannot start; then nothing has run.
int run_team(const TeamJob& job) noexcept;

struct Host {
  /// The one set of workers that all libraries share.
  int (*run_team)(const TeamJob& job) noexcept;
  /// Asked every so often by a thread that launches on the CPU. True ends the launch with an Error.
  bool (*is_interrupted)() noexcept;
  /// The FaultList of runtime/cuda/faults.hpp that all libraries share.
  void* gpu_faults;
};

/// Null in a program of its own.
inline const Host* host = nullptr;

}  // namespace tegel::hooks
