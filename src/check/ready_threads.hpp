#pragma once

#include <random>

#include "threads.hpp"

namespace tegel::check {

/// The threads that can run, and which of them is next. Seed 0 takes them in turn. Any other ranks the resident
/// clusters, and runs the highest until it waits: seed 1 puts the newest first, and the rest draw lots at atomics.
class ReadyThreads {
 public:
  explicit ReadyThreads(Index seed) : seed_(seed), random_(seed) {}

  bool is_seeded() const { return seed_ != 0; }
  bool empty() const { return count_ == 0; }

  void push_back(Thread& t) { add_to(t).push_back(&t); }
  void push_front(Thread& t) { add_to(t).push_front(&t); }
  Thread& front() { return *next().front(); }
  Thread& pop();

  /// A cluster has become resident, and its threads have been added.
  void admit(Cluster& cluster);
  /// Its running thread has used up its turn. The others go first, until an atomic changes memory.
  void stall(Cluster& cluster);
  void note_change();

  /// Before an atomic: adds the running thread, and returns true, if another is to go first.
  bool overtakes(Thread& t);

 private:
  std::deque<Thread*>& add_to(const Thread& t) { return ++count_, is_seeded() ? t.block->cluster->ready : in_turn_; }
  std::deque<Thread*>& next();

  Index seed_;
  std::mt19937_64 random_;
  Index count_ = 0;
  std::deque<Thread*> in_turn_;
  std::vector<Cluster*> clusters_;
  /// Null where it must be chosen again.
  Cluster* chosen_ = nullptr;
  bool has_stalled_ = false;
};

}  // namespace tegel::check
