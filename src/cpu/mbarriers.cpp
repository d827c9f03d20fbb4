#include <bit>

#include "block_runner.hpp"
#include "boxes.hpp"

// A cluster runs on one worker, and so its barriers need no atomics.
namespace tegel::hooks {
namespace {

struct Phase {
  std::uint64_t parity : 1;
  std::uint64_t arrivals : 20;
  std::int64_t missing_arrivals : 21;
  std::int64_t missing_bytes : 22;
};

void count(std::uint64_t* barrier, int arrivals, int bytes) {
  auto phase = std::bit_cast<Phase>(*barrier);
  phase.missing_arrivals -= arrivals;
  phase.missing_bytes -= bytes;
  if (phase.missing_arrivals == 0 && phase.missing_bytes == 0) {
    phase.parity ^= 1U;
    phase.missing_arrivals = phase.arrivals;
  }
  *barrier = std::bit_cast<std::uint64_t>(phase);
  cpu::note_progress();
}

}  // namespace

void init_barrier(std::uint64_t* barrier, int arrivals) {
  *barrier = std::bit_cast<std::uint64_t>(Phase{0, static_cast<std::uint64_t>(arrivals), arrivals, 0});
}

void arrive(std::uint64_t* barrier, int arrivals, int expected_bytes) { count(barrier, arrivals, -expected_bytes); }

void wait_barrier(std::uint64_t* barrier, int parity) {
  while (static_cast<int>(std::bit_cast<Phase>(*barrier).parity) == parity) cpu::BlockRunner::running().stall();
}

void load_box(const Box& box, std::uint64_t* barrier) {
  cpu::copy_to_shared(box);
  count(barrier, 0, box.map->box_bytes());
}

}  // namespace tegel::hooks
