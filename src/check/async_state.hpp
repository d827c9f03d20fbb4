#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "knowledge.hpp"
#include "sites.hpp"
#include "tegel/base/hopper_hooks.hpp"

// TMA and the tensor cores access memory as agents with clocks of their own. An access is recorded when it is issued,
// at the agent's time, and a thread learns that time only from the wait that covers it.
namespace tegel::check {

struct Thread;

/// A record's block number has this bit where it names an agent, and then says in the next two what kind.
inline constexpr std::uint32_t agent_bit = 1U << 31;
enum class Unit : std::uint8_t { loads, stores, products };

inline bool is_agent(std::uint32_t block) { return block >= agent_bit; }
inline Unit unit_of(std::uint32_t agent) { return static_cast<Unit>(agent >> 29 & 3); }

/// A box on its way. It has a copy of the map, which lies on the stack of a thread that may end first.
struct BoxInFlight {
  hooks::BoxMap map;
  hooks::Box box;
  Thread* issuer;
  Site site;
  /// On its agent's clock.
  std::uint32_t time;

  hooks::Box whole() const {
    hooks::Box copy = box;
    copy.map = &map;
    return copy;
  }
};

/// A wait that has returned, at a time on its thread's block's clock.
struct PassedWait {
  Thread* thread;
  Site site;
  std::uint32_t time;
};

struct Mbarrier {
  std::uint32_t agent = 0;
  int arrivals = 0;
  /// The phases that have ended, and what the current one lacks.
  unsigned phases = 0;
  int missing_arrivals = 0;
  Index missing_bytes = 0;

  std::uint32_t issued = 0;
  std::deque<BoxInFlight> loads;
  Knowledge gathering;
  Knowledge released;
  std::vector<Thread*> waiting;
  /// The waits that rely on the current phase not having ended.
  std::vector<PassedWait> passed;
};

/// A fragment that the tensor cores have, up to and with a group of products.
struct LentRegisters {
  const void* fragment;
  std::size_t bytes;
  Site site;
  std::uint32_t group;
  bool is_written;
};

/// What one thread has started.
struct AsyncWork {
  /// Its stores' agent, its open group, and those that it has not waited for.
  std::uint32_t store_agent = 0;
  std::uint32_t store_group = 0;
  std::deque<BoxInFlight> stores;

  /// Groups of products: those closed, and those waited for.
  std::uint32_t products = 0;
  std::uint32_t finished_products = 0;
  std::vector<LentRegisters> lent;

  /// The times of its proxy fences, and all that happened before the last.
  std::vector<std::uint32_t> fences;
  Knowledge fenced;
};

}  // namespace tegel::check
