#include <algorithm>

#include "cpu/boxes.hpp"
#include "report_format.hpp"
#include "run.hpp"

namespace tegel::check {

using detail::text;

/// Checks the access, and ends the thread unless it is to a barrier that has been set up.
Mbarrier& AsyncUnits::barrier_at(Thread& t, const Access& access) {
  run_.access(t, access);
  run_.settle(t);
  if (Block* const owner = run_.memory.chunk_at(access.address).owner) {
    if (const auto found = owner->mbarriers.find(access.address); found != owner->mbarriers.end()) return found->second;
  }
  run_.reporter.barrier_misuse(t, access, "is used, but no init_barrier has set it up in shared memory",
                               "init_barrier and a barrier of the block, or of the cluster, must come first");
  Scheduler::stop(t);
}

void AsyncUnits::init_barrier(Thread& t, const Access& barrier, int arrivals) {
  run_.access(t, barrier);
  if (run_.memory.chunk_at(barrier.address).owner != t.block) return;
  Mbarrier& state = t.block->mbarriers[barrier.address];
  if (!state.waiting.empty() || !state.loads.empty()) {
    return run_.reporter.barrier_misuse(t, barrier, "is set up again while it is in use", "set each barrier up once");
  }
  state = {};
  state.agent = new_agent(Unit::loads, *t.block);
  state.arrivals = state.missing_arrivals = arrivals;
}

void AsyncUnits::arrive(Thread& t, const Access& barrier, int arrivals, int expected_bytes) {
  Mbarrier& state = barrier_at(t, barrier);
  if (arrivals > state.missing_arrivals) {
    run_.reporter.barrier_misuse(
        t, barrier,
        text("gets ", counted(arrivals, "arrival"), ", but its phase ", Index{state.phases}, " lacks only ",
             state.missing_arrivals, " of ", state.arrivals),
        "give init_barrier the number of threads that arrive, and wait for a phase before arriving for the next");
    Scheduler::stop(t);
  }
  state.missing_arrivals -= arrivals;
  state.missing_bytes += expected_bytes;
  if (run_.memory.is_shared(barrier.address, *t.block)) {
    state.gathering.learn(release(t));
  } else {
    state.gathering.learn_reads(release(t));
  }
  end_phase_if_due(state);
}

void AsyncUnits::pass(Thread& t, Site site, Mbarrier& barrier) {
  t.knows.learn(barrier.released);
  barrier.passed.push_back({&t, site, t.block->now});
}

void AsyncUnits::end_phase_if_due(Mbarrier& barrier) {
  if (barrier.missing_arrivals > 0 || barrier.missing_bytes != 0) return;
  ++barrier.phases;
  barrier.missing_arrivals = barrier.arrivals;
  barrier.released = barrier.gathering;
  for (const PassedWait& wait : std::exchange(barrier.passed, {})) {
    Record record = record_of(*wait.thread, {}, 0);
    record.time = wait.time;
    if (!is_known(record, barrier.released)) run_.reporter.lapped(*wait.thread, wait.site);
  }
  for (Thread* t : std::exchange(barrier.waiting, {})) {
    pass(*t, t->site, barrier);
    run_.scheduler.wake(*t);
  }
  std::erase(awaited_, &barrier);
}

void AsyncUnits::wait_barrier(Thread& t, const Access& barrier, int parity) {
  if (run_.scheduler.skips(barrier.site)) return;
  Mbarrier& state = barrier_at(t, barrier);
  if (static_cast<int>(state.phases % 2) != parity) return pass(t, barrier.site, state);
  if (state.waiting.empty()) awaited_.push_back(&state);
  state.waiting.push_back(&t);
  run_.scheduler.sleep(t, barrier.site, Thread::State::at_mbarrier);
}

void AsyncUnits::load_box(Thread& t, const hooks::Box& box, const Access& barrier) {
  Mbarrier& state = barrier_at(t, barrier);
  state.loads.push_back({*box.map, box, &t, barrier.site, state.issued++});
  access_box(t, state.loads.back(), state.agent, true);
}

bool AsyncUnits::land_awaited() {
  const auto found = std::ranges::find_if(
      awaited_, [](const Mbarrier* barrier) { return barrier->missing_arrivals == 0 && !barrier->loads.empty(); });
  if (found == awaited_.end()) return false;
  Mbarrier& barrier = **found;
  while (barrier.missing_bytes > 0 && !barrier.loads.empty()) {
    const BoxInFlight load = barrier.loads.front();
    barrier.loads.pop_front();
    cpu::copy_to_shared(load.whole());
    barrier.gathering.learn(block_key(barrier.agent), load.time + 1);
    if (load.map.box_bytes() > barrier.missing_bytes) {
      run_.reporter.surplus_bytes(*load.issuer, load.site, load.map.box_bytes() - barrier.missing_bytes);
    }
    barrier.missing_bytes = std::max<Index>(barrier.missing_bytes - load.map.box_bytes(), 0);
  }
  end_phase_if_due(barrier);
  return true;
}

void AsyncUnits::report_stuck(Block& block, const std::function<std::vector<std::string>()>& notes) {
  for (const auto& [address, barrier] : block.mbarriers) {
    for (Thread* t : barrier.waiting) {
      const std::string lack = barrier.missing_arrivals > 0
                                   ? text(barrier.missing_arrivals, " of ", counted(barrier.arrivals, "arrival"))
                                   : text(barrier.missing_bytes, " bytes that no load brings");
      run_.reporter.stuck(*t, text("for phase ", Index{barrier.phases}, " of an mbarrier, which lacks ", lack), notes);
    }
  }
}

void AsyncUnits::end_block(Block& block) {
  for (const auto& [address, barrier] : block.mbarriers) {
    for (const BoxInFlight& load : barrier.loads) run_.reporter.outlives_block(*load.issuer, load.site, Unit::loads);
  }
}

}  // namespace tegel::check
