#pragma once

#include <functional>

#include "threads.hpp"

namespace tegel::check {

class Run;

/// Mbarriers, TMA and wgmma under the checker. A load lands only once a thread waits for it and nothing else can run.
class AsyncUnits {
 public:
  explicit AsyncUnits(Run& run) : run_(run) {}

  // In mbarriers.cpp.
  void init_barrier(Thread& t, const Access& barrier, int arrivals);
  void arrive(Thread& t, const Access& barrier, int arrivals, int expected_bytes);
  void wait_barrier(Thread& t, const Access& barrier, int parity);
  void load_box(Thread& t, const hooks::Box& box, const Access& barrier);
  /// Lands the loads of one barrier at which threads wait. Returns false if there are none.
  bool land_awaited();
  /// Reports the threads that wait at an mbarrier, once nothing can run.
  void report_stuck(Block& block, const std::function<std::vector<std::string>()>& notes);

  // In async_units.cpp.
  void store_box(Thread& t, Site site, const hooks::Box& box);
  static void wait_stores(Thread& t, int pending);
  void multiply(Thread& t, Site site, const hooks::WarpgroupProduct& product);
  void wait_products(Thread& t, int pending);
  static void fence(Thread& t);
  void use_registers(Thread& t, Site site, const void* fragment);

  /// Reports what is still in flight, and needs the shared memory that ends with the block.
  void end_thread(Thread& t);
  void end_block(Block& block);

  /// Whether a proxy fence lies between a thread's access to shared memory and what t starts now.
  static bool is_fenced(const Record& earlier, const Thread& t);

  /// The block for which an agent works.
  Index block_of(std::uint32_t agent) const { return agents_[agent % (1U << 29)]; }

 private:
  std::uint32_t new_agent(Unit unit, const Block& block);
  Mbarrier& barrier_at(Thread& t, const Access& access);
  static void pass(Thread& t, Site site, Mbarrier& barrier);
  void end_phase_if_due(Mbarrier& barrier);
  void access_box(Thread& t, const BoxInFlight& flight, std::uint32_t agent, bool loads);
  std::uint32_t product_agent(const Thread& t);

  Run& run_;
  std::vector<Index> agents_;
  /// The barriers at which threads wait, oldest first.
  std::vector<Mbarrier*> awaited_;
};

}  // namespace tegel::check
