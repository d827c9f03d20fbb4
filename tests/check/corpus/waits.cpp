#include "corpus.hpp"

namespace tegel::corpus {
namespace {

TEGEL_FN void barrier_in_branch(Thread t, bool fixed, Span<float> out) {
  //! error: only 3 of 4 threads reach this barrier; thread 3 is missing [barrier-divergence]
  if (fixed || t.local.x < 3) t.barrier();
  out(t.local.x) = 1;
}
BUG(barrier_in_branch) { q.launch<barrier_in_branch>(grid(1, 4), fixed, ramp(q, 4)); }

TEGEL_FN void early_return(Thread t, bool fixed, Span<float> out) {
  if (!fixed && t.global.x >= out.size()) return;
  //! error: only 36 of 64 threads reach this barrier; threads 36 to 63 are missing [barrier-divergence]
  //! threads 36 to 63 ended first
  t.barrier();
  out.store(t.global.x, 1);
}
BUG(early_return) { q.launch<early_return>(grid(2, 64), fixed, ramp(q, 100)); }

TEGEL_FN void two_barriers(Thread t, bool fixed, Span<float> out) {
  if (fixed || t.warp() == 0) {
    //! error: only 32 of 64 threads reach this barrier; threads 32 to 63 are missing [barrier-divergence]
    //! threads 32 to 63 went to
    t.barrier();
    out(t.local.x) = 1;
  } else {
    out(t.local.x) = 2;
    t.barrier();
  }
}
BUG(two_barriers) { q.launch<two_barriers>(grid(1, 64), fixed, ramp(q, 64)); }

TEGEL_FN void uneven_loop(Thread t, bool fixed, Span<float> out) {
  for (Index i = t.local.x; i < (fixed ? round_up(out.size(), 8) : out.size()); i += 8) {
    out.store(i, 1);
    //! error: only 3 of 8 threads reach this barrier; threads 3 to 7 are missing [barrier-divergence]
    t.barrier();
  }
}
BUG(uneven_loop) { q.launch<uneven_loop>(grid(1, 8), fixed, ramp(q, 11)); }

TEGEL_FN void shuffle_in_branch(Thread t, bool fixed, Span<float> data) {
  float value = data(t.local.x);
  //! error: only 16 of 32 threads reach this warp collective; threads 16 to 31 are missing [barrier-divergence]
  if (fixed || t.lane() < 16) value += warp_shuffle_down(t, value, 16);
  t.barrier();
  data(t.local.x) = value;
}
BUG(shuffle_in_branch) { q.launch<shuffle_in_branch>(grid(1, 32), fixed, ramp(q, 32)); }

TEGEL_FN void reduce_after_guard(Thread t, bool fixed, Span<float> data) {
  if (!fixed && t.local.x >= data.size()) return;
  //! error: only 32 of 64 threads reach this block collective; threads 32 to 63 are missing [barrier-divergence]
  data.store(t.local.x, block_reduce(t, data.load(t.local.x, fill(0))));
}
BUG(reduce_after_guard) { q.launch<reduce_after_guard>(grid(1, 64), fixed, ramp(q, 32)); }

using Staged = Shared<float, 128>;

TEGEL_FN void no_wait(Block<32> blk, bool fixed, Span<const float> in, Span<float> out, Staged staged) {
  copy_async(blk, in, staged);
  commit_copies(blk);
  if (fixed) wait_copies(blk);
  blk.barrier();
  //! error: thread 0 reads staged(127) while the copy that thread 31 started at
  //! is still in flight [async-hazard]
  for_each(blk, 32, [&](Index i) { out(i) = staged(127 - i); });
}
BUG(no_wait) { q.launch<no_wait>(Grid{.blocks = 1}, fixed, ramp(q, 128), ramp(q, 32)); }

TEGEL_FN void source_overwritten(Block<32> blk, bool fixed, Span<float> in, Shared<float, 32> staged) {
  copy_async(blk, in, staged);
  commit_copies(blk);
  if (fixed) wait_copies(blk), blk.barrier();
  //! error: thread 0 writes in(0) while the copy that thread 0 started at
  //! is still in flight [async-hazard]
  once(blk, [&] { in(0) = 1; });
  wait_copies(blk);
}
BUG(source_overwritten) { q.launch<source_overwritten>(Grid{.blocks = 1}, fixed, ramp(q, 32)); }

TEGEL_FN void no_commit(Block<32> blk, bool fixed, Span<const float> in, Span<float> out, Staged staged) {
  copy_async(blk, in, staged);
  if (fixed) commit_copies(blk);
  wait_copies(blk);
  blk.barrier();
  //! error: thread 0 reads staged(0) while the copy that thread 0 started at
  for_each(blk, 32, [&](Index i) { out(i) = staged(4 * i); });
}
BUG(no_commit) { q.launch<no_commit>(Grid{.blocks = 1}, fixed, ramp(q, 128), ramp(q, 32)); }

TEGEL_FN void wrong_group(Block<32> blk, bool fixed, Span<const float> in, Span<float> out, Staged a, Staged b) {
  copy_async(blk, in, a);
  commit_copies(blk);
  copy_async(blk, in, b);
  commit_copies(blk);
  fixed ? wait_copies<0>(blk) : wait_copies<1>(blk);
  blk.barrier();
  //! error: thread 0 reads b(127) while the copy that thread 31 started at
  for_each(blk, 32, [&](Index i) { out(i) = a(127 - i) + b(127 - i); });
}
BUG(wrong_group) { q.launch<wrong_group>(Grid{.blocks = 1}, fixed, ramp(q, 128), ramp(q, 32)); }

TEGEL_FN void wait_without_barrier(Block<32> blk, bool fixed, Span<const float> in, Span<float> out, Staged staged) {
  copy_async(blk, in, staged);
  commit_copies(blk);
  wait_copies(blk);
  if (fixed) blk.barrier();
  //! error: thread 1 reads staged(1) while thread 0 copies to it at
  //! a copy needs one after its wait
  for_each(blk, 32, [&](Index i) { out(i) = staged(i); });
}
BUG(wait_without_barrier) { q.launch<wait_without_barrier>(Grid{.blocks = 1}, fixed, ramp(q, 128), ramp(q, 32)); }

TEGEL_FN void no_cluster_barrier(Thread t, bool fixed, Span<float> out, Shared<float, 1> cell) {
  const Cluster cluster(t);
  cluster.barrier();
  cell(0) = out(t.block.x);
  fixed ? cluster.barrier() : t.barrier();
  //! error: thread 0 of block 0 reads cell(0) while thread 0 of block 1 writes it at
  //! no cluster barrier lies between the two
  out(t.block.x) = cluster.shared_of(1, cell)(0);
  cluster.barrier();
}
BUG(no_cluster_barrier) {
  q.launch<no_cluster_barrier>(Grid{.blocks = 2, .threads = 1, .cluster = 2}, fixed, ramp(q, 2));
}

TEGEL_FN void owner_leaves(Thread t, bool fixed, Span<float> out, Shared<float, 1> cell) {
  const Cluster cluster(t);
  cell(0) = out(t.block.x);
  cluster.barrier();
  //! reads cell(0) in block
  //! which may have ended [use-after-free]
  out(t.block.x) = cluster.shared_of(1 - cluster.rank, cell)(0);
  if (fixed) cluster.barrier();
}
BUG(owner_leaves) { q.launch<owner_leaves>(Grid{.blocks = 2, .threads = 1, .cluster = 2}, fixed, ramp(q, 2)); }

TEGEL_FN void flag_never_set(Thread t, bool fixed, Span<int> flags) {
  if (t.block.x == 1) atomic_store(flags(fixed ? 0 : 1), 1);
  //! error: thread 0 waits for flags(0) to change, but no thread that can run changes it [deadlock]
  while (t.block.x == 0 && atomic_load(flags(0)) == 0) continue;
}
BUG(flag_never_set) { q.launch<flag_never_set>(grid(2, 1), fixed, zeros(q, 2)); }

TEGEL_FN void barrier_under_lock(Thread t, bool fixed, Span<int> lock) {
  //! error: thread 1 waits for lock(0) to change
  //! note: 1 thread waits at
  while (atomic_exchange(lock(0), 1, MemoryOrder::acquire) != 0) continue;
  if (!fixed) t.barrier();
  atomic_store(lock(0), 0, MemoryOrder::release);
}
BUG(barrier_under_lock) { q.launch<barrier_under_lock>(grid(1, 2), fixed, zeros(q, 1)); }

TEGEL_FN void grid_barrier(Thread t, Span<int> arrived) {
  atomic_add(arrived(0), 1);
  //! error: thread 0 waits for arrived(0) to change
  //! 99968 of 100000 blocks cannot start, since 32 are resident
  while (atomic_load(arrived(0)) < t.grid_size.x) continue;
}
BUG(grid_barrier) { q.launch<grid_barrier>(grid(fixed ? 32 : 100000, 1), zeros(q, 1)); }

TEGEL_FN void endless_loop(Thread t, Span<int> data, int factor) {
  //! error: the block has spent its budget of
  //! [deadlock]
  for (int step = t.local.x + 1; step < 8; step *= factor) atomic_add(data(step), 1);
}
BUG(endless_loop) { q.launch<endless_loop>(grid(1, 1), zeros(q, 8), fixed ? 2 : 1); }

}  // namespace
}  // namespace tegel::corpus
