#include <algorithm>

#include "cpu/boxes.hpp"
#include "run.hpp"

namespace tegel::check {
namespace {

constexpr int warpgroup_size = 128;

std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

}  // namespace

std::uint32_t AsyncUnits::new_agent(Unit unit, const Block& block) {
  agents_.push_back(block.number);
  return agent_bit | static_cast<std::uint32_t>(unit) << 29 | static_cast<std::uint32_t>(agents_.size() - 1);
}

void AsyncUnits::access_box(Thread& t, const BoxInFlight& flight, std::uint32_t agent, bool loads) {
  const Action on_shared = loads ? Action::write : Action::read;
  const Action on_global = loads ? Action::read : (flight.box.adds ? Action::atomic_write : Action::write);
  cpu::for_each_unit(flight.whole(), [&](const void* shared, const void* global, std::size_t bytes) {
    run_.access_async(t, {address_of(shared), loads ? 16 : bytes, on_shared, flight.site}, agent, flight.time);
    // No wait covers a store's arrival in global memory, and so it gets a time that nobody learns.
    run_.access_async(t, {address_of(global), bytes, on_global, flight.site}, agent, loads ? flight.time : never);
  });
}

void AsyncUnits::store_box(Thread& t, Site site, const hooks::Box& box) {
  AsyncWork& work = async_work(t);
  if (work.store_agent == 0) work.store_agent = new_agent(Unit::stores, *t.block);
  work.stores.push_back({*box.map, box, &t, site, work.store_group});
  access_box(t, work.stores.back(), work.store_agent, false);
}

void AsyncUnits::wait_stores(Thread& t, int pending) {
  AsyncWork& work = async_work(t);
  for (; !work.stores.empty() && static_cast<int>(work.store_group - work.stores.front().time) > pending;
       work.stores.pop_front()) {
    hooks::store_box(work.stores.front().whole());
    t.knows.learn(block_key(work.store_agent), work.stores.front().time + 1);
  }
}

void AsyncUnits::end_thread(Thread& t) {
  if (t.async == nullptr) return;
  if (t.state != Thread::State::stopped) {
    for (const BoxInFlight& store : t.async->stores) run_.reporter.outlives_block(t, store.site, Unit::stores);
    for (const LentRegisters& lent : t.async->lent) {
      if (lent.group >= t.async->finished_products) run_.reporter.outlives_block(t, lent.site, Unit::products);
    }
  }
  wait_stores(t, -1);
}

std::uint32_t AsyncUnits::product_agent(const Thread& t) {
  std::uint32_t& agent = t.block->product_agents[t.number / warpgroup_size];
  if (agent == 0) agent = new_agent(Unit::products, *t.block);
  return agent;
}

/// Each warp reads its rows of a and all of b, and its first lane stands for it.
void AsyncUnits::multiply(Thread& t, Site site, const hooks::WarpgroupProduct& product) {
  if (t.number % warp_size != 0) return;
  const int bytes = cpu::element_bytes(product.element);
  const auto read = [&](const hooks::SharedMatrix& matrix, int first, int count) {
    for (int index = first; index < first + count; index += matrix.transposed ? 16 / bytes : 1) {
      for (int k = 0; k < 32 / bytes; k += matrix.transposed ? 1 : 16 / bytes) {
        run_.access_async(t, {address_of(cpu::element_of(matrix, bytes, index, k)), 16, Action::read, site},
                          product_agent(t), async_work(t).products);
      }
    }
  };
  if (product.a_rows == nullptr) read(product.a, t.number % warpgroup_size / warp_size * 16, 16);
  read(product.b, 0, product.cols);
}

void AsyncUnits::wait_products(Thread& t, int pending) {
  AsyncWork& work = async_work(t);
  if (static_cast<int>(work.products - work.finished_products) <= pending) return;
  work.finished_products = work.products - pending;
  t.knows.learn(block_key(product_agent(t)), work.finished_products);
  std::erase_if(work.lent,
                [&](const LentRegisters& lent) { return !lent.is_written && lent.group < work.finished_products; });
}

void AsyncUnits::use_registers(Thread& t, Site site, const void* fragment) {
  for (const LentRegisters& lent : t.async->lent) {
    if (lent.fragment == fragment) run_.reporter.lent_registers(t, site, lent, lent.group < t.async->finished_products);
  }
}

void AsyncUnits::fence(Thread& t) {
  AsyncWork& work = async_work(t);
  work.fenced = release(t);
  work.fences.push_back(t.block->now);
}

/// The fence may be either thread's. For a read a barrier serves too, since a GPU finishes its loads there.
bool AsyncUnits::is_fenced(const Record& earlier, const Thread& t) {
  if (t.async != nullptr && is_known(earlier, t.async->fenced)) return true;
  for (const Block& block : t.block->cluster->blocks) {
    if (static_cast<std::uint32_t>(block.number) != earlier.block) continue;
    const Thread& other = block.threads[earlier.thread];
    if (!writes(earlier.action) && earlier.time < std::max(block.synced, other.gathered)) return true;
    if (other.async == nullptr) return false;
    const auto next = std::ranges::upper_bound(other.async->fences, std::uint32_t{earlier.time});
    if (next == other.async->fences.end()) return false;
    Record fence = earlier;
    fence.time = *next;
    return precedes(fence, t);
  }
  return false;
}

}  // namespace tegel::check
