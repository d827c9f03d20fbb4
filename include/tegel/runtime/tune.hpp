#pragma once

#include "tegel/runtime/queue.hpp"
#include "tegel/runtime/spin_lock.hpp"
#include "tegel/runtime/undo_log.hpp"

namespace TEGEL_NAMESPACE {

/// What `tune` found.
struct Tuning {
  /// The position of the fastest configuration.
  int best = 0;
  /// Each configuration's least time; negative for one that is over the device's limits.
  std::vector<double> milliseconds;
};

namespace detail {

/// The tunings of one call of `tune` in the source, by device and key.
TEGEL_LAZY class TuningMemory {
 public:
  bool find(const std::string& key, Tuning& tuning) {
    const SpinLock lock(busy_);
    for (const auto& [known, found] : tunings_) {
      if (known == key) return tuning = found, true;
    }
    return false;
  }

  void add(const std::string& key, const Tuning& tuning) {
    const SpinLock lock(busy_);
    tunings_.emplace_back(key, tuning);
  }

 private:
  bool busy_ = false;
  std::vector<std::pair<std::string, Tuning>> tunings_;
};

template <class Run>
Tuning time_each(Queue& q, int count, Run& run) {
  constexpr int repeats = 5;
  Tuning tuning{-1, std::vector<double>(count, -1)};
  std::string refusal = "the list is empty";
  q.wait();
  UndoLog<> log;
  for (int i = 0; i < count; ++i) {
    try {
      log.run(false, [&] { run(i); });
    } catch (const LimitError& error) {
      refusal = error.what();
      continue;
    }
    double& least = tuning.milliseconds[i];
    for (int repeat = 0; repeat < repeats; ++repeat) {
      double time = 0;
      log.run(true, [&] {
        time = q.time([&] { run(i); });
        if (q.device().kind == DeviceKind::cpu && log.own_milliseconds() < time) time -= log.own_milliseconds();
      });
      if (repeat == 0 || time < least) least = time;
    }
    if (tuning.best < 0 || least < tuning.milliseconds[tuning.best]) tuning.best = i;
  }
  if (tuning.best < 0)
    refuse<LimitError>("tune: none of ", count, " configurations can run on ", q.device().id, ": ", refusal);
  return tuning;
}

/// `Run` is a lambda's type, so each call in the source has a memory of its own.
template <class Run>
Tuning tune_by_position(Queue& q, const std::string& key, int count, Run run) {
  static TuningMemory<> memory;
  const std::string full_key = text(q.device().id, " ", q.device().sm, " ", count, " ", key);
  Tuning tuning;
  if (!memory.find(full_key, tuning)) memory.add(full_key, tuning = time_each(q, count, run));
  run(tuning.best);
  return tuning;
}

}  // namespace detail

/// Calls run(configuration) with the fastest configuration. The first call with a `key` on a device finds it by timing
/// each several times, and skips those that throw a LimitError. What these trials write to tensors is undone. The
/// choice lasts as long as the process. Configurations may differ in type, as `Const<16>{}, Const<32>{}` do.
template <class Run, class... Configurations>
Tuning tune(Queue& q, const std::string& key, Run run, const Configurations&... configurations) {
  return detail::tune_by_position(q, key, sizeof...(Configurations), [&](int wanted) {
    int position = 0;
    ((position++ == wanted ? static_cast<void>(run(configurations)) : void()), ...);
  });
}

/// The same for a list made at run time. The key must change when the list does.
template <class Run, class Configuration>
Tuning tune(Queue& q, const std::string& key, Run run, const std::vector<Configuration>& configurations) {
  return detail::tune_by_position(q, key, static_cast<int>(configurations.size()),
                                  [&](int i) { run(configurations[i]); });
}

}  // namespace TEGEL_NAMESPACE
