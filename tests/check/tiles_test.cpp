#include <cstdlib>
#include <tegel/testing.hpp>

// The loop over tiles, as the GPU that the checker imitates would run it.
namespace tegel::test {
namespace {

using Halves = Tiled<const f16, 64, 64>;

enum class Slip { none, keeps_a_tile, outlasts_loop, no_barrier };

TEGEL_FN void square_tiles(Block<128> blk, Halves a, Halves b, Matrix<float> c, Slip slip, Shared<f16, 64, 64> staged) {
  Fragment<float, 64, 64, 128> sums{};
  const f16* first = nullptr;
  for (const auto [k, x, y] : pipelined(blk, Range(0, 6), a.row(0), b.col(0))) {
    if (k == 0) first = &x(0, 0);
    if (slip == Slip::keeps_a_tile && k == 2) sums += *first;
    if (slip == Slip::no_barrier && k == 1) copy(blk, x, staged);
    if (slip == Slip::no_barrier && k == 2) mma(blk, staged, y, sums);
    mma(blk, x, y, sums);
  }
  if (slip == Slip::outlasts_loop) sums += *first;
  copy(blk, sums, tile<64, 64>(c, 0, 0));
}

TEGEL_FN void by_hand(Block<128> blk, Matrix<const f16> a, Matrix<float> c, SharedTile<f16, 64, 128> wide) {
  for_each(blk, {64, 16}, [&](Index i, Index j) { store_vector(wide, {i, 8 * j}, load_vector<8>(a, {i, 8 * j})); });
  blk.barrier();
  copy(blk, mma(blk, wide, transposed(wide)), tile<64, 64>(c, 0, 0));
}

template <class F>
CheckReport profile_on(const char* arch, Index depth, F launch) {
  setenv("TEGEL_ARCH", arch, 1);
  CheckReport report = run_checked(
      [&] {
        Queue q;
        const auto a = q.upload(std::vector<f16>(64 * depth, 1), 64, depth);
        auto c = q.allocate<float>(64, 64);
        launch(q, a, c);
        q.wait();
      },
      {.profile = true});
  unsetenv("TEGEL_ARCH");
  return report;
}

CheckReport square_on(const char* arch, Index depth, Slip slip = Slip::none) {
  return profile_on(arch, depth, [&](Queue& q, Matrix<const f16> a, Matrix<float> c) {
    q.launch<square_tiles>(Grid{}, a, reshape(a, depth, 64), c, slip);
  });
}

/// What each call of this name gets, and whether a reason comes with it.
std::string instructions_of(const CheckReport& report, const std::string& call) {
  EXPECT_EQ(report.errors(), 0) << to_string(report);
  std::string text;
  for (const LineInstructions& line : report.instructions) {
    if (line.call == call)
      text += line.instructions + (line.reason.empty() ? ";" : " (" + line.reason.substr(0, 11) + ");");
  }
  return text;
}

TEST(CheckedTiles, EachGpuTakesItsOwnPath) {
  const CheckReport hopper = square_on("sm_90a", 328), odd = square_on("sm_90a", 327), ampere = square_on("sm_80", 328);
  EXPECT_EQ(instructions_of(hopper, "pipelined") + instructions_of(hopper, "mma"), "TMA;wgmma;");
  EXPECT_EQ(instructions_of(odd, "pipelined") + instructions_of(odd, "mma"), "copy and a barrier (TMA needs r);wgmma;");
  EXPECT_NE(instructions_of(odd, "copy").find("ld and st of 2 bytes (wider ones );"), std::string::npos);
  EXPECT_EQ(instructions_of(ampere, "pipelined") + instructions_of(ampere, "mma"),
            "copy and a barrier;ldmatrix, mma.sync;");
  EXPECT_NE(instructions_of(ampere, "copy").find("cp.async of 16 bytes;"), std::string::npos);
  const CheckReport blackwell = square_on("sm_120", 328);
  EXPECT_EQ(instructions_of(blackwell, "pipelined") + instructions_of(blackwell, "mma"), "TMA;ldmatrix, mma.sync;");
}

TEST(CheckedTiles, AWideSharedTileMovesInWholeUnits) {
  const CheckReport report = profile_on(
      "sm_90a", 128, [](Queue& q, Matrix<const f16> a, Matrix<float> c) { q.launch<by_hand>(Grid{}, a, c); });
  EXPECT_EQ(instructions_of(report, "mma"), "ldmatrix, mma.sync (wgmma needs);");
  int shared_lines = 0;
  for (const LineProfile& line : report.profile) {
    if (!line.is_shared) continue;
    ++shared_lines;
    EXPECT_EQ(line.worst.bytes, 16) << line.operation;
  }
  EXPECT_EQ(shared_lines, 2);
}

TEGEL_FN void write_and_stream(Block<32> blk, Tiled<const float, 8, 64> in, Matrix<float> same, bool in_loop) {
  for_each(blk, same, [](float& x, Index /*row*/, Index /*col*/) { x = 1; });
  for (const auto [k, part] : pipelined(blk, Range(0, 8), in.col(0)))
    copy(blk, load(blk, part) + 1, tile<8, 64>(same, in_loop ? k + 1 : k, 0));
}

TEST(CheckedTiles, ALoopSeesEarlierWritesButNotItsOwn) {
  for (const char* const arch : {"sm_90a", "sm_80"}) {
    for (const bool in_loop : {false, true}) {
      const CheckReport report = profile_on(arch, 1, [&](Queue& q, Matrix<const f16> /*a*/, Matrix<float> c) {
        q.launch<write_and_stream>(Grid{}, c, c, in_loop);
      });
      EXPECT_EQ(report.errors() > 0, in_loop) << arch << to_string(report);
    }
  }
}

TEST(CheckedTiles, NamesWhatAStepDoesNotOrder) {
  for (const char* const arch : {"sm_90a", "sm_80"}) {
    for (const Slip slip : {Slip::keeps_a_tile, Slip::outlasts_loop})
      EXPECT_NE(to_string(square_on(arch, 384, slip)).find("reads a tile of a after its step"), std::string::npos)
          << arch;
    for (const Index depth : {384, 383}) {
      const CheckReport report = square_on(arch, depth, Slip::no_barrier);
      ASSERT_GT(report.errors(), 0) << arch << ' ' << depth;
      EXPECT_EQ(report.findings[0].tensor, "staged");
    }
  }
}

}  // namespace
}  // namespace tegel::test
