#include "corpus.hpp"

namespace tegel::corpus {
namespace {

TEGEL_FN void no_barrier(Thread t, bool fixed, Span<float> data, Shared<float, 64> cells) {
  const int i = t.local.x;
  //! error: thread 32 writes cells(32) while thread 31 reads it at
  //! note: no barrier lies between the two
  cells(i) = data(i);
  if (fixed) t.barrier();
  data(i) = cells(63 - i);
}
BUG(no_barrier) { q.launch<no_barrier>(grid(1, 64), fixed, ramp(q, 64)); }

TEGEL_FN void scan_in_place(Thread t, bool fixed, Span<float> data, Shared<float, 8> cells) {
  const int i = t.local.x;
  cells(i) = data(i);
  for (int step = 1; step < 8; step *= 2) {
    t.barrier();
    //! error: thread 2 reads cells(1) while thread 1 writes it at
    //! threads of one warp do not run in lockstep
    const float left = i >= step ? cells(i - step) : 0;
    if (fixed) t.barrier();
    if (i >= step) cells(i) += left;
  }
  data(i) = cells(i);
}
BUG(scan_in_place) { q.launch<scan_in_place>(grid(1, 8), fixed, ramp(q, 8)); }

TEGEL_FN void reused_tile(Thread t, bool fixed, Matrix<const float> in, Span<float> out, Shared<float, 64> staged) {
  for (int round = 0; round < 2; ++round) {
    staged(t.local.x) = in(round, t.local.x);
    t.barrier();
    //! error: thread 32 reads staged(31) while thread 31 writes it at
    out(t.local.x) += staged(63 - t.local.x);
    if (fixed) t.barrier();
  }
}
BUG(reused_tile) { q.launch<reused_tile>(grid(1, 64), fixed, ramp(q, 2, 64), ramp(q, 64)); }

TEGEL_FN void lockstep(Thread t, bool fixed, Span<float> data, Shared<float, 32> cells) {
  const int i = t.local.x;
  cells(i) = data(i);
  warp_barrier(t);
  for (int step = 16; step > 0; step /= 2) {
    //! error: thread 1 writes cells(1) while thread 0 reads it at
    if (i < step) cells(i) += cells(i + step);
    if (fixed) warp_barrier(t);
  }
  if (i == 0) data(0) = cells(0);
}
BUG(lockstep) { q.launch<lockstep>(grid(1, 32), fixed, ramp(q, 32)); }

TEGEL_FN void warp_barrier_for_block(Thread t, bool fixed, Span<float> out, Shared<float, 1> cell) {
  if (t.local.x == 0) cell(0) = 5;
  fixed ? t.barrier() : warp_barrier(t);
  //! error: thread 32 reads cell(0) while thread 0 writes it at
  //! and 31 more threads: threads 32 to 63
  out(t.local.x) = cell(0);
}
BUG(warp_barrier_for_block) { q.launch<warp_barrier_for_block>(grid(1, 64), fixed, ramp(q, 64)); }

TEGEL_FN void shuffle_for_barrier(Thread t, bool fixed, Span<float> out, Shared<float, 1> cell) {
  if (t.local.x == 0) cell(0) = 5;
  const float other = warp_shuffle_xor(t, out(t.local.x), 1);
  if (fixed) warp_barrier(t);
  //! error: thread 1 reads cell(0) while thread 0 writes it at
  out(t.local.x) = other + cell(0);
}
BUG(shuffle_for_barrier) { q.launch<shuffle_for_barrier>(grid(1, 32), fixed, ramp(q, 32)); }

TEGEL_FN void collective_for_barrier(Thread t, bool fixed, Span<float> out, Shared<float, 1> cell) {
  if (t.local.x == 0) cell(0) = 5;
  const float sum = block_reduce(t, out(t.local.x));
  if (fixed) t.barrier();
  //! error: thread 1 reads cell(0) while thread 0 writes it at
  //! no substitute for a barrier
  out(t.local.x) = sum + cell(0);
}
BUG(collective_for_barrier) { q.launch<collective_for_barrier>(grid(1, 64), fixed, ramp(q, 64)); }

TEGEL_FN void across_blocks(Thread t, bool fixed, Span<int> total) {
  t.barrier();
  //! error: thread 0 of block 1 reads total(0) while thread 0 of block 0 writes it at
  //! a barrier does not order blocks
  if (t.local.x == 0 && !fixed) total(0) += 1;
  if (t.local.x == 0 && fixed) atomic_add(total(0), 1);
  t.barrier();
}
BUG(across_blocks) { q.launch<across_blocks>(grid(2, 4), fixed, zeros(q, 1)); }

TEGEL_FN void shift_in_place(Thread t, Span<const float> in, Span<float> out) {
  //! error: thread 1 writes out(1) while thread 0 reads it at
  out(t.global.x) = in(min(t.global.x + 1, in.size() - 1));
}
BUG(shift_in_place) {
  const auto data = ramp(q, 16);
  const auto other = ramp(q, 16);
  q.launch<shift_in_place>(grid(1, 16), data, fixed ? other : data);
}

TEGEL_FN void same_value(Thread t, bool fixed, Span<int> found) {
  //! warning: thread 1 writes found(0) while thread 0 writes the same value to it at
  if (!fixed || t.local.x == 0) found(0) = 1;
}
BUG(same_value) { q.launch<same_value>(grid(1, 2), fixed, zeros(q, 1)); }

TEGEL_FN void local_for_global(Thread t, bool fixed, Span<int> out) {
  //! error: thread 0 of block 1 writes out(0) while thread 0 of block 0 writes it at
  out(fixed ? t.global.x : t.local.x) = static_cast<int>(t.block.x);
}
BUG(local_for_global) { q.launch<local_for_global>(grid(2, 4), fixed, zeros(q, 8)); }

TEGEL_FN void wide_vector(Thread t, bool fixed, Span<const Vec<float, 8>> in, Span<Vec<float, 8>> out) {
  //! error: thread 1 writes out(0) while thread 0 writes it at
  out(fixed ? t.local.x : 0) = in(t.local.x);
}
BUG(wide_vector) {
  const auto in = ramp(q, 16);
  const auto out = ramp(q, 16);
  q.launch<wide_vector>(grid(1, 2), fixed, vectorize<8>(in), vectorize<8>(out));
}

TEGEL_FN void one_byte(Thread t, bool fixed, Span<unsigned char> bytes) {
  //! error: thread 3 writes bytes(2) while thread 2 writes it at
  bytes(fixed ? t.local.x : min(t.local.x, 2)) = t.local.x;
}
BUG(one_byte) { q.launch<one_byte>(grid(1, 4), fixed, ramp<unsigned char>(q, 4)); }

TEGEL_FN void atomic_and_plain(Thread t, bool fixed, Span<int> out, Shared<int, 1> count) {
  if (t.local.x == 0) count(0) = 0;
  if (fixed) t.barrier();
  //! error: thread 1 atomically writes count(0) while thread 0 writes it at
  //! only one of the two is atomic
  out(t.local.x) = atomic_add(count(0), 1);
}
BUG(atomic_and_plain) { q.launch<atomic_and_plain>(grid(1, 64), fixed, zeros(q, 64)); }

TEGEL_FN void relaxed_flag(Thread t, bool fixed, Span<int> flag, Span<int> data) {
  if (t.block.x == 0) {
    data(0) = 7;
    atomic_store(flag(0), 1, fixed ? MemoryOrder::release : MemoryOrder::relaxed);
  } else {
    while (atomic_load(flag(0), MemoryOrder::acquire) == 0) continue;
    //! error: thread 0 of block 1 reads data(0) while thread 0 of block 0 writes it at
    data(1) = data(0);
  }
}
BUG(relaxed_flag) { q.launch<relaxed_flag>(grid(2, 1), fixed, zeros(q, 1), zeros(q, 2)); }

TEGEL_FN void lock_without_acquire(Thread t, bool fixed, Span<int> lock, Span<int> total) {
  while (atomic_compare_exchange(lock(0), 0, 1, fixed ? MemoryOrder::acquire : MemoryOrder::relaxed) != 0) continue;
  //! error: thread 0 of block 1 reads total(0) while thread 0 of block 0 writes it at
  //! relaxed atomics order nothing
  total(0) += static_cast<int>(t.block.x) + 1;
  atomic_store(lock(0), 0, MemoryOrder::release);
}
BUG(lock_without_acquire) { q.launch<lock_without_acquire>(grid(4, 1), fixed, zeros(q, 1), zeros(q, 1)); }

TEGEL_FN void last_block_without_fence(Thread t, bool fixed, Span<int> done, Span<int> parts) {
  parts(t.block.x) = 1;
  if (fixed) atomic_fence();
  if (atomic_add(done(0), 1) != 2) return;
  atomic_fence();
  //! error: thread 0 of block 2 reads parts(0) while thread 0 of block 0 writes it at
  for (int i = 0; i < 3; ++i) parts(3) += parts(i);
}
BUG(last_block_without_fence) { q.launch<last_block_without_fence>(grid(3, 1), fixed, zeros(q, 1), zeros(q, 4)); }

TEGEL_FN void early_release(Thread t, bool fixed, Span<int> flags, Matrix<int> sums) {
  const Index block = t.block.x;
  while (block > 0 && atomic_load(flags(block - 1), MemoryOrder::acquire) == 0) continue;
  //! error: thread 1 of block 1 reads sums(0, 1) while thread 1 of block 0 writes it at
  sums(block, t.local.x) += block > 0 ? sums(block - 1, t.local.x) : 0;
  if (fixed) t.barrier();
  if (t.local.x == 0) atomic_store(flags(block), 1, MemoryOrder::release);
}
BUG(early_release) { q.launch<early_release>(grid(3, 64), fixed, zeros(q, 3), ramp<int>(q, 3, 64)); }

TEGEL_FN void block_without_barrier(Block<64> blk, bool fixed, Span<float> data, Shared<float, 64> staged) {
  for_each(blk, 64, [&](Index i) { staged(i) = data(i); });
  if (fixed) blk.barrier();
  //! error: thread 1 reads staged(0) while thread 0 writes it at
  for_each(blk, 64, [&](Index i) { data(i) = staged(i / 2); });
}
BUG(block_without_barrier) { q.launch<block_without_barrier>(Grid{.blocks = 1}, fixed, ramp(q, 64)); }

TEGEL_FN void write_outside_once(Block<32> blk, bool fixed, Span<int> out) {
  //! error: thread 1 writes out(0) while thread 0 writes it at
  //! once(blk, ...)
  if (!fixed) out(0) = 1;
  if (fixed) once(blk, [&] { out(0) = 1; });
}
BUG(write_outside_once) { q.launch<write_outside_once>(Grid{.blocks = 1}, fixed, zeros(q, 1)); }

TEGEL_FN void atomic_outside_once(Block<32> blk, bool fixed, Span<int> count) {
  //! error: all 32 threads of the block update count(0) on a GPU, but only one does on the CPU [race]
  if (!fixed) atomic_add(count(0), 1);
  if (fixed) once(blk, [&] { atomic_add(count(0), 1); });
}
BUG(atomic_outside_once) { q.launch<atomic_outside_once>(Grid{.blocks = 2}, fixed, zeros(q, 1)); }

TEGEL_FN void sum_in_a_local(Block<32> blk, bool fixed, Span<const float> in, Span<float> out) {
  float sum = 0;
  //! error: a callback writes a local of the kernel
  if (!fixed) for_each(blk, in.size(), [&](Index i) { sum += in(i); });
  if (fixed) sum = block_reduce(blk, in, 0.0F);
  once(blk, [&] { out(0) = sum; });
}
BUG(sum_in_a_local) { q.launch<sum_in_a_local>(Grid{.blocks = 1}, fixed, ramp(q, 50), ramp(q, 1)); }

}  // namespace
}  // namespace tegel::corpus
