#pragma once

#include "pin.hpp"

namespace pin {

static_assert(warp_size == 32 && Block<128>::threads == 128);
static_assert(Scope<Thread> && Scope<Block<128>> && Scope<Warpgroup> && Scope<Solo> && !Scope<int>);
static_assert(Xyz<int>{1, 2, 3}.x == 1 && Xyz<int>{1, 2, 3}.y == 2 && Xyz<int>{1, 2, 3}.z == 3);
static_assert(plus{}(2, 3) == 5 && multiplies{}(2, 3) == 6 && minimum{}(2, 3) == 2 && maximum{}(2, 3) == 3);
static_assert(same<Shared<float, 4, dyn>, SharedTensor<float, RowMajor<4, dyn>>>);
static_assert(std::is_convertible_v<Shared<float, 4, 4>, Matrix<const float>>);

inline void places(Thread t, Block<128> blk, Shared<float, 4> cells) {
  is<Xyz<int>>(t.local, t.block_size);
  is<Xyz<Index>>(t.global, t.block, t.grid_size, blk.index, blk.grid_size);
  is<int>(t.number(), t.count(), t.lane(), t.warp());
  t.barrier();
  blk.barrier();

  const Cluster cluster(blk);
  is<int>(cluster.rank, cluster.size(), cluster.rank_of(1), cluster.rank_of(1, 0, 0));
  is<Xyz<int>>(cluster.shape, Cluster(t).local());
  cluster.barrier();
  cluster.arrive();
  cluster.arrive_relaxed();
  cluster.wait();
  cluster.shared_of(0, cells)(0) = 1;
}

inline void as_a_block(Block<128> blk, Matrix<const float> in, Shared<float, 8, 8> cells, Span<float> out) {
  for_each(blk, 8, [](Index) {});
  for_each(blk, {8, 8}, [](Index, Index) {});
  for_each(blk, in.shape(), [](Index, Index) {});
  for_each(blk, cells, [](float& x, Index, Index) { x = 0; });
  once(blk, [] {});
  copy(blk, tile<8, 8>(in, blk.index), cells, fill(0));
  copy(blk, slice(cells, 0), tile<8>(out, 0));
  copy_async(blk, window<8, 8>(in, -1, -1), cells, clamped);
  commit_copies(blk);
  wait_copies<1>(blk);
  wait_copies(blk);
  is<double>(block_reduce(blk, in, 0.0), block_reduce(blk, in, 0.0, maximum{}),
             block_broadcast(blk, [] { return 1.0; }));
  block_scan(blk, slice(in, 0), out);
  block_scan(blk, slice(in, 0), out, maximum{});
  unroll<1>([](Const<0>) {});
  TEGEL_UNROLL
  for (int i = 0; i < 2; ++i) print(blk, "i is", i);
  TEGEL_NO_UNROLL
  for (int i = 0; i < 2; ++i) require(blk, i < out.size(), "i is", i);
}

using Sums = Fragment<float, 64, 32, 128, Spread<4, 8, 1, 2>>;
static_assert(same<Sums::value_type, float> && Sums::rows == 64 && Sums::cols == 32 && Sums::threads == 128);
static_assert(Sums::rank == 2 && Sums::extent(1) == 32);
static_assert(Spread<4, 8, 1, 2>::warp_rows == 4 && Spread<4, 8, 1, 2>::lane_rows == 8);
static_assert(Spread<4, 8, 1, 2>::run_rows == 1 && Spread<4, 8, 1, 2>::run_cols == 2);

inline void fragments(Block<128> blk, Shared<float, 64, 8> a, Shared<float, 8, 32> b, Span<float> out) {
  Sums sums{};
  Fragment<float, 64, 32, 128> by_default{};
  mma(blk, a, b, by_default);
  mma<Precision::tf32>(blk, a, b, sums);
  for_each(blk, sums, [](float& x, int, int) { x = 0; });
  for_each(blk, sums, sums, [](float& x, float y, int, int) { x = y; });
  is<float>(block_reduce(blk, sums, 0.0F), block_reduce(blk, block_scan(blk, reduce_rows(blk, sums)), 0.0F));

  const PerRow<float, Sums> rows = reduce_rows(blk, sums);
  PerCol<float, Sums> cols = reduce_cols(blk, sums, maximum{}, b);
  for_each(blk, rows, [](float, int) {});
  copy(blk, tile<32>(out, 0), cols, fill(0));
  copy(blk, rows, tile<64>(out, 0));
  copy(blk, sums, tile<64, 32>(reshape(out, 64, 32), 0, 0));
  is<Sums>(elementwise([](float x, float row) { return x - row; }, sums, rows));
  is<Sums>(sums + cols, sums - rows, 2 * sums, sums / sums);
  sums += cols;
  sums -= rows;
  sums *= 2;
  sums /= rows;
}

inline void one_value_a_thread(Thread t, float x) {
  warp_barrier(t);
  is<float>(warp_shuffle(t, x, 0), warp_shuffle_up(t, x, 1), warp_shuffle_down(t, x, 1), warp_shuffle_xor(t, x, 1));
  is<std::uint32_t>(warp_ballot(t, true));
  is<bool>(warp_any(t, true), warp_all(t, true));
  is<float>(warp_reduce(t, x), warp_scan(t, x), warp_exclusive_scan(t, x, 0));
  is<float>(warp_reduce<8>(t, x, maximum{}), warp_scan<8>(t, x, maximum{}), warp_exclusive_scan<8>(t, x, 0, maximum{}));
  is<float>(block_reduce(t, x), block_scan(t, x), block_exclusive_scan(t, x, 0), block_broadcast(t, x, 0));
  is<float>(block_reduce(t, x, maximum{}), block_scan(t, x, maximum{}), block_exclusive_scan(t, x, 0, maximum{}));
  print("thread", t.local, "has", x);
  require(t, x > 0);
}

inline void atomics(int& x) {
  is<int>(atomic_add(x, 1), atomic_min(x, 1), atomic_max(x, 1), atomic_and(x, 1), atomic_or(x, 1), atomic_xor(x, 1));
  is<int>(atomic_exchange(x, 1, MemoryOrder::relaxed), atomic_compare_exchange(x, 0, 1, MemoryOrder::acq_rel));
  is<int>(atomic_load(x, MemoryOrder::acquire), atomic_update(x, [](int old) { return 2 * old; }));
  atomic_store(x, 1, MemoryOrder::release);
  atomic_fence();
}

}  // namespace pin
