#pragma once

#include <atomic>
#include <map>

#include "tegel/runtime/check/checker.hpp"

/// Called at the first occurrence of each finding, on the stack of the thread that caused it: a place for a breakpoint.
extern "C" void tegel_finding(const char* text);

namespace tegel::check {

/// Held by whoever uses any part of the checker. Launches run one at a time.
class BigLock {
 public:
  BigLock();
  BigLock(const BigLock&) = delete;
  BigLock& operator=(const BigLock&) = delete;
  ~BigLock();

  /// Whether the calling thread has it, and so runs the checker's code or a kernel.
  static bool is_held() { return depth_ > 0; }

 private:
  static inline constinit thread_local int depth_ = 0;
};

/// The findings of a whole program, or of one call of `collect`.
class Ledger {
 public:
  /// The calling thread's innermost `collect`, or else the program's, which takes its options from the environment.
  static Ledger& current();

  explicit Ledger(CheckOptions chosen, bool prints = false) : options(std::move(chosen)), prints_(prints) {}

  /// Folds it into an earlier one with the same key, if there is one.
  void add(const std::string& key, Finding finding);
  void add(const LineProfile& line);
  void add(const LineInstructions& line);

  /// Takes those findings of a repeated launch that are new, and notes the seed that they need.
  void adopt(const Ledger& trial, Index seed);

  /// Makes what has been added so far outlast a crash.
  void save();

  /// The same for a finding of the launch in progress, which is added only at its end, with its repeats counted.
  void hold(Finding finding);
  /// Forgets those, once they have been added.
  void release_held();
  /// Prints them as the program dies. A signal handler may call it.
  void print_held() const;

  /// After a launch that could not go on: ends the program, unless a caller is collecting.
  void give_up() const;

  const CheckOptions options;
  /// No two have the same.
  const Index number = ++count_;
  CheckReport report;

 private:
  static Ledger& program();
  static void finish();
  static void start_afresh();

  static inline std::atomic<Index> count_ = 0;
  bool prints_;
  std::size_t saved_ = 0;
  CheckReport held_;
  std::string held_text_;
  std::map<std::string, std::size_t> findings_;
  std::map<std::string, std::size_t> lines_;
};

}  // namespace tegel::check
