#include <algorithm>

#include "event.hpp"

// What tegel/base/hopper_hooks.hpp declares for the checker.
namespace tegel::hooks::checker {

using check::Action;
using check::async_work;
using check::AsyncUnits;
using check::demand_kernel;
using check::Event;
using check::LentRegisters;
using check::watched;

void group_barrier(int id, int threads) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.scheduler.group_barrier(event.thread, event.site, id, threads);
}

void init_barrier(std::uint64_t* barrier, int arrivals) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.units.init_barrier(event.thread, event.access(barrier, sizeof *barrier, Action::write), arrivals);
}

void arrive(std::uint64_t* barrier, int arrivals, int expected_bytes) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.units.arrive(event.thread, event.access(barrier, sizeof *barrier, Action::atomic_write), arrivals,
                         expected_bytes);
}

void wait_barrier(std::uint64_t* barrier, int parity) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.units.wait_barrier(event.thread, event.access(barrier, sizeof *barrier, Action::atomic_read), parity);
}

void load_box(const Box& box, std::uint64_t* barrier) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.units.load_box(event.thread, box, event.access(barrier, sizeof *barrier, Action::atomic_write));
}

void store_box(const Box& box) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.units.store_box(event.thread, event.site, box);
}

void commit_stores() {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  ++async_work(event.thread).store_group;
}

void wait_stores(int pending) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  if (!event.run.scheduler.skips(event.site)) AsyncUnits::wait_stores(event.thread, pending);
}

void multiply_in_warpgroup(const WarpgroupProduct& product, int thread, float* sums) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.units.multiply(event.thread, event.site, product);
  if (product.accumulates) event.run.check_unset(event.thread, event.access(sums, sizeof *sums, Action::read));
  hooks::multiply_in_warpgroup(product, thread, sums);
}

void commit_products() {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  // The lanes must agree on it, as on any collective of a warp.
  event.run.scheduler.warp_exchange(event.thread, event.site, false, "", 1);
  ++async_work(event.thread).products;
}

bool wait_products(int pending) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  if (event.run.scheduler.skips(event.site)) return false;
  event.run.units.wait_products(event.thread, pending);
  return true;
}

void fence_async() {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.settle(event.thread);
  if (!event.run.scheduler.skips(event.site)) AsyncUnits::fence(event.thread);
}

void fence_async_global() {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  event.run.settle(event.thread);
  event.thread.block->globally_fenced = release(event.thread);
}

void lend_registers(const void* fragment, std::size_t bytes, bool writes) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  check::AsyncWork& work = async_work(event.thread);
  // Products may follow each other into the same sums. An operand's registers are filled anew for each.
  if (!writes) event.run.units.use_registers(event.thread, event.site, fragment);
  std::erase_if(work.lent, [&](const LentRegisters& lent) { return lent.fragment == fragment; });
  work.lent.push_back({fragment, bytes, event.site, work.products, writes});
  event.thread.strand->watches_locals |= writes;
}

void reclaim_registers(const void* fragment) {
  demand_kernel();
  const Event event(TEGEL_CALLER);
  check::AsyncWork& work = async_work(event.thread);
  std::erase_if(work.lent, [&](const LentRegisters& lent) {
    return lent.fragment == fragment && lent.group < work.finished_products;
  });
}

void use_registers(const void* fragment) {
  if (watched == nullptr) return;
  const Event event(TEGEL_CALLER);
  if (event.thread.async != nullptr) event.run.units.use_registers(event.thread, event.site, fragment);
}

}  // namespace tegel::hooks::checker
