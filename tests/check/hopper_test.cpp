// Each way to get Hopper's asynchronous work wrong is named on the user's line, and the right way is clean.
#include "mutation.hpp"

namespace tegel {
namespace {

enum Slip {
  none,
  no_init_barrier,
  no_wait,
  wrong_phase,
  phase_ahead,
  too_few_bytes,
  half_a_load,
  too_many_bytes,
  too_many_arrivals,
  write_under_product,
  sums_in_flight,
  sums_copied,
  sums_not_named,
  product_at_end,
  no_fence,
  late_fence,
  fence_by_issuer,
  write_under_store,
  read_of_stored,
  store_at_end,
  lapped,
  written_source,
  early_release,
  no_release,
  lone_barrier,
  unfenced_read,
  fenced_read
};

using Tile = SharedTile<f16, 64, 16>;
using Square = SharedTile<f16, 16, 16>;

int marked_line = 0;

/// Notes the line on which a slip should be reported, where the checker does not look.
void mark(bool applies, int line = __builtin_LINE()) {
  hooks::checker::stop_watching();
  if (applies) marked_line = line;
  hooks::checker::start_watching();
}

// clang-format off
TEGEL_FN void by_hand(Block<128> blk, Slip slip, TmaSource<Tile> a, TmaSource<Square> b, TmaTarget<Tile> c, Span<f16> flat,
                      Shared<Mbarrier, 1> landed, Tile a_tile, Square b_tile, Tile c_tile) {
  if (slip != no_init_barrier) init_barrier(blk, landed(0), 1);
  if (slip == written_source) once(blk, [&] { flat(0) = 1; });
  blk.barrier();
  const int error = slip == too_few_bytes ? -b.tile_bytes : (slip == half_a_load ? -16 : (slip == too_many_bytes ? 16 : 0));
  mark(slip == no_init_barrier), arrive_expecting(blk, landed(0), a.tile_bytes + b.tile_bytes + error);
  if (slip == too_many_arrivals) mark(true), arrive_expecting(blk, landed(0), 0);
  mark(slip == written_source), load_async(blk, a.tile(0, 0), a_tile, landed(0));
  mark(slip == half_a_load), load_async(blk, b.tile(0, 0), b_tile, landed(0));
  if (slip != no_wait) mark(slip == too_many_bytes || slip == lapped), wait_phase(blk, landed(0), slip == wrong_phase ? 1 : 0);
  if (slip == lapped) arrive_expecting(blk, landed(0), 0);
  if (slip == phase_ahead) mark(true), wait_phase(blk, landed(0), 1);

  WarpgroupFragment<float, 16> sums{};
  mark(slip == no_wait || slip == wrong_phase || slip == too_few_bytes || slip == product_at_end), mma_async(blk, a_tile, b_tile, sums);
  if (slip == product_at_end) return;
  if (slip == write_under_product) blk.barrier(), once(blk, [&] { mark(true), b_tile(3, 5) = 0; });
  WarpgroupFragment<float, 16> copied{};
  if (slip == sums_copied) mark(true), copied = sums, copy(blk, copied, c_tile), blk.barrier();
  if (slip == sums_not_named) wait_mma(blk);
  if (slip != sums_in_flight && slip != sums_not_named) wait_mma(blk, sums);
  mark(slip == sums_in_flight || slip == sums_not_named), copy(blk, sums, c_tile);

  if (slip != no_fence && slip != late_fence && slip != fence_by_issuer) fence_async(blk);
  blk.barrier();
  if (slip == fence_by_issuer) once(blk, [&] { fence_async(blk); });
  mark(slip == no_fence || slip == late_fence || slip == store_at_end), store_async(blk, c_tile, c.tile(0, 0));
  if (slip == late_fence) fence_async(blk);
  if (slip == write_under_store) once(blk, [&] { mark(true), c_tile(1, 2) = 0; });
  if (slip != store_at_end) wait_stores(blk);
  if (slip == read_of_stored) once(blk, [&] { mark(true), flat(1) = flat(0); });
}

TEGEL_FN void by_pipeline(Block<256> blk, Slip slip, TmaSource<Tile> a, TmaSource<Square> b, Pipeline<2, Tile, Square> ring) {
  const auto fetch = [&](Solo me) {
    auto stages = ring.producer(me);
    for (int i = 0; i < 4; ++i) mark(slip == early_release || slip == no_release || slip == unfenced_read), stages.load(a.tile(0, 0), b.tile(0, 0));
  };
  const auto multiply = [&](Warpgroup wg) {
    auto stages = ring.mma_consumer(wg);
    WarpgroupFragment<float, 16> sums{};
    for (int i = 0; i < 4; ++i) {
      const auto [left, right] = stages.wait();
      mma_async(wg, left, right, sums);
      if (slip == early_release) stages.release();
      wait_mma(wg, sums);
      if (slip >= unfenced_read) copy(wg, left, sums);
      if (slip == fenced_read) fence_async(wg);
      if (slip != early_release && slip != no_release) stages.release();
    }
    if (slip == lone_barrier) once(wg, [&] { mark(true), wg.barrier(); });
  };
  start_pipelines(blk, Warpgroup::threads, ring);
  by_roles(blk, solo(fetch), warpgroups<1>(multiply));
}
// clang-format on

CheckReport run(Slip slip) {
  return run_checked([&] {
    Queue q;
    const auto a = q.upload(std::vector<f16>(Index{64} * 16, 1), 64, 16);
    const auto b = q.upload(std::vector<f16>(Index{16} * 16, 2), 16, 16);
    const auto c = q.allocate<f16>(64, 16);
    if (slip < early_release)
      q.launch<by_hand>(Grid{}, slip, a, b, c, view((slip == written_source ? a : c).data(), c.size()));
    if (slip == none || slip >= early_release) q.launch<by_pipeline>(Grid{}, slip, a, b);
    if (slip == none) {
      EXPECT_EQ(q.download(c), std::vector<f16>(c.size(), 32));
    }
  });
}

void expect_found(Slip slip, const std::string& kind, const std::string& words) {
  marked_line = 0;
  const CheckReport report = run(slip);
  for (const Finding& finding : report.findings) {
    const Finding::Party& first = finding.parties[0];
    if (finding.kind == kind && first.line == marked_line && first.file.ends_with("hopper_test.cpp") &&
        to_string(finding).find(words) != std::string::npos) {
      return;
    }
  }
  ADD_FAILURE() << "no " << kind << " with \"" << words << "\" on line " << marked_line << ":\n" << to_string(report);
}

TEST(Hopper, TheRightWayIsClean) {
  EXPECT_EQ(to_string(run(none)), "tegel: no errors in 2 launches\n");
  EXPECT_EQ(to_string(run(fenced_read)), "tegel: no errors in 1 launch\n");
  EXPECT_EQ(to_string(run(fence_by_issuer)), "tegel: no errors in 1 launch\n");
}

TEST(Hopper, MbarriersAndLoads) {
  expect_found(no_init_barrier, "async-hazard", "no init_barrier has set it up");
  expect_found(no_wait, "async-hazard", "mma_async reads a_tile(0, 0) while the load_async at");
  expect_found(wrong_phase, "async-hazard", "wait for the phase");
  expect_found(phase_ahead, "deadlock", "phase 1 of an mbarrier, which lacks 1 of 1 arrival");
  expect_found(too_few_bytes, "async-hazard", "reads b_tile(0, 0)");
  expect_found(half_a_load, "async-hazard", "brings 16 bytes more");
  expect_found(too_many_bytes, "deadlock", "lacks 16 bytes that no load brings");
  expect_found(lapped, "async-hazard", "the next phase can end before");
  expect_found(written_source, "async-hazard", "only what earlier kernels wrote");
  expect_found(too_many_arrivals, "async-hazard", "lacks only 0 of 1");
}

TEST(Hopper, Products) {
  expect_found(write_under_product, "async-hazard", "writes b_tile(3, 5) while the mma_async at");
  expect_found(sums_in_flight, "async-hazard", "a Fragment is used while the mma_async at");
  expect_found(sums_copied, "async-hazard", "a Fragment is used while the mma_async at");
  expect_found(product_at_end, "async-hazard", "when its block ends");
  expect_found(sums_not_named, "async-hazard", "no wait_mma has named it");
}

TEST(Hopper, FencesAndStores) {
  expect_found(no_fence, "async-hazard", "call fence_async");
  expect_found(late_fence, "async-hazard", "call fence_async");
  expect_found(write_under_store, "async-hazard", "writes c_tile(1, 2) while the store_async at");
  expect_found(read_of_stored, "async-hazard", "only when the kernel ends");
  expect_found(store_at_end, "async-hazard", "when its block ends");
}

/// Each block reads its neighbour's cell, and tells it so; then it reads or overwrites its own.
TEGEL_FN void tells_cluster(Block<32> blk, bool writes_first, Span<int> out, Shared<Mbarrier, 1> done,
                            Shared<int, 1> cell) {
  const Cluster cluster(blk);
  init_barrier(blk, done(0), 64);
  once(blk, [&] { cell(0) = 1; });
  cluster.barrier();
  const auto theirs = cluster.shared_of(1 - cluster.rank, cell);
  once(blk, [&] { writes_first ? theirs(0) = 2 : out(cluster.rank) = theirs(0); });
  arrive_in_cluster(blk, done(0));
  wait_phase(blk, done(0), 0);
  once(blk, [&] { writes_first ? out(cluster.rank) = cell(0) : cell(0) = 3; });
  cluster.barrier();
}

TEST(Hopper, AnArrivalInTheClusterOrdersOnlyReads) {
  for (const bool writes_first : {false, true}) {
    const CheckReport report = run_checked([&] {
      Queue q;
      auto out = q.allocate<int>(2);
      q.launch<tells_cluster>(Grid{.blocks = 2, .cluster = 2}, writes_first, out);
    });
    ASSERT_EQ(report.errors(), writes_first ? 1 : 0) << to_string(report);
    EXPECT_TRUE(!writes_first || report.findings[0].kind == "race");
  }
}

using Floats = SharedTile<float, 8, 8>;

TEGEL_FN void adds(Block<32> blk, bool reads, TmaTarget<Floats> sums, Span<float> same, Floats ones) {
  for_each(blk, ones, [](float& x, Index /*row*/, Index /*col*/) { x = 1; });
  fence_async(blk);
  blk.barrier();
  add_async(blk, ones, sums.tile(0, 0));
  wait_stores(blk);
  if (reads && blk.index.x == 2) once(blk, [&] { ones(0, 0) = same(0); });
}

TEST(Hopper, NoWaitPutsAReadAfterAddAsync) {
  for (const bool reads : {false, true}) {
    const CheckReport report = run_checked([&] {
      Queue q;
      const auto sums = q.upload(std::vector<float>(64), 8, 8);
      q.launch<adds>(Grid{.blocks = 3}, reads, sums, reshape(sums, 64));
    });
    EXPECT_EQ(report.errors(), reads ? 1 : 0) << to_string(report);
  }
}

TEGEL_FN void in_roles(Block<384> blk, int rounds, bool writes_outer, Span<int> out) {
  int outer = 0;
  const auto count = [&](Warpgroup wg) {
    int own = 0;
    (writes_outer ? outer : own) += wg.number;
    once(wg, [&] { out(wg.number) = outer + own; });
  };
  for (int round = 0; round < rounds; ++round) by_roles(blk, solo<40>([](Solo /*me*/) {}), warpgroups<2, 232>(count));
}

TEST(Hopper, RolesKeepToTheirLocalsAndMoveRegistersOnce) {
  const auto text_of = [](int rounds, bool writes_outer) {
    return to_string(run_checked([&] {
      Queue q;
      q.launch<in_roles, LaunchOptions{.min_blocks = 1}>(Grid{}, rounds, writes_outer, q.allocate<int>(2));
    }));
  };
  EXPECT_EQ(text_of(1, false), "tegel: no errors in 1 launch\n");
  EXPECT_NE(text_of(1, true).find("a role writes a local of the kernel"), std::string::npos);
  EXPECT_NE(text_of(2, false).find("moves registers a second time"), std::string::npos);
}

TEST(Hopper, PipelinesAndRoles) {
  expect_found(early_release, "async-hazard", "reused too early");
  expect_found(unfenced_read, "async-hazard", "call fence_async");
  expect_found(no_release, "deadlock", "lacks 128 of 128 arrivals");
  expect_found(lone_barrier, "deadlock", "waits for its warpgroup");
}

}  // namespace
}  // namespace tegel
