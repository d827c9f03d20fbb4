#include <cstring>
#include <filesystem>
#include <fstream>

#include "support/data.hpp"
#include "support/forced_tiling.hpp"
#include "tegel/ops/transpose/lean_kernels.hpp"
#include "tegel/plan/compiled.hpp"

namespace tegel::test {
namespace {

using namespace ops::detail;
using tegel::detail::compile_for_cuda;

constexpr int any_driver = 99000;

/// NVRTC must see the parameters as the host's compiler does, or a plan's arguments would land elsewhere.
template <class Kernel>
void expect_compiles(int sm) {
  const tegel::detail::Cubin cubin = compile_for_cuda(Kernel::id, sm, any_driver, NVRTC);
  const tegel::detail::KernelSignature expected = tegel::detail::signature_of<Kernel>;
  EXPECT_EQ(std::memcmp(&cubin.signature, &expected, sizeof expected), 0) << to_string(Kernel::id);
  EXPECT_EQ(cubin.image.substr(1, 3), "ELF");
  EXPECT_NE(cubin.name.find(Kernel::id.of->name), std::string::npos) << cubin.name;
}

TEST(OnDemand, CompilesEveryKindOfKernel) {
  expect_compiles<MapRuns<e4m3, std::int64_t, 0>>(75);
  expect_compiles<TransposeStaged<bool, double>>(80);
  expect_compiles<StagedLines<double, f16, float, 2>>(90);
  expect_compiles<MergePieces<float, 1>>(89);
  expect_compiles<PoolDirect<f16, f16, true>>(90);
  expect_compiles<PoolStaged<float, bf16, false>>(90);
  expect_compiles<PoolSeparable<bf16, float, true>>(90);
  expect_compiles<SlideDirect<double, float, double, 2>>(90);
  expect_compiles<SlideStaged<bf16, float, f16>>(90);
  expect_compiles<RepackLines<float, bf16, 3>>(90);
  expect_compiles<SumSplits<f16>>(90);
  expect_compiles<TiledMatmul<f16, float, 2, true, false>>(80);
  expect_compiles<WarpgroupMatmul<e5m2, float, thin, true, false, static_cast<int>(Summing::scaled)>>(90);
  expect_compiles<ClusterMatmul<e4m3, bf16, test::tiling_number({.rows = 64, .cols = 64, .steps = 2}), true, false,
                                static_cast<int>(Summing::folded)>>(90);
  expect_compiles<VectorMatmul<bf16, float, 1, true, true>>(75);
  expect_compiles<ApplyScales<e4m3>>(80);
  expect_compiles<HeldLines<f16, float, f16, 2, 0, 4, 3, 8, 7>>(90);
  expect_compiles<ShortLines<bf16, float, bf16, 2, 4>>(90);
  expect_compiles<GatherUnits<f16, float, 1>>(90);
  expect_compiles<TransposeFolded<float, float>>(90);
  expect_compiles<PermuteBoxes<float, float>>(90);
  expect_compiles<GatherGroups<f16, float, 3, 2, 2, 2>>(75);
  expect_compiles<GatherStaged<float, f16, 2, 24, 1>>(75);
  expect_compiles<TransposeLean<double, double, 2, 64, 64>>(90);
  expect_compiles<SlideChannels<f16, f16, f16, 2, 8, 3, 2>>(90);
  expect_compiles<MultiplyGroups<bf16, float, 64, 8>>(90);
  expect_compiles<UnfoldWindows<bf16>>(90);
  expect_compiles<MergeKeys<f16>>(90);
  expect_compiles<WarpgroupAttention<f16, 64, 1>>(90);
  expect_compiles<PortableAttention<bf16>>(86);
  expect_compiles<TiledAttention<bf16, 64, 64, 16, true>>(90);
  expect_compiles<KeyGradient<f16, 64, 64, 32, false>>(80);
  expect_compiles<ListSegments<2>>(75);
  expect_compiles<MoveKeys<std::uint64_t>>(75);
  expect_compiles<SelectFirst<std::uint16_t>>(90);
  expect_compiles<MapChannels<float>>(90);
  expect_compiles<EncodeBlocks<f16, 2>>(90);
  expect_compiles<NormGradient<bf16, float, 256>>(90);
  expect_compiles<FinishLosses<f16>>(90);
  expect_compiles<GroupedProduct<bf16, 64, true>>(90);
  expect_compiles<QuantizedProduct<bf16, 4>>(90);
}

TEST(OnDemand, SaysWhyNoNvrtcWillDo) {
  const KernelId kernel = SumSplits<f16>::id;
  EXPECT_TRUE(throws<DeviceError>([&] { compile_for_cuda(kernel, 90, any_driver, "/nowhere/libnvrtc.so"); },
                                  "pip install 'tegel[cuda]'", "/nowhere/libnvrtc.so"));
  EXPECT_TRUE(throws<DeviceError>([&] { compile_for_cuda(kernel, 90, 11080, NVRTC); }, "needs a newer driver"));
  EXPECT_TRUE(throws<DeviceError>([&] { compile_for_cuda(kernel, 35, any_driver, NVRTC); }, "does not know this GPU"));
  EXPECT_FALSE(compile_for_cuda(kernel, 90, any_driver, "/nowhere/libnvrtc.so\n" NVRTC).image.empty());
}

TEST(OnDemand, CompilesADamagedKernelAgain) {
  const KernelId kernel = SumSplits<float>::id;
  const std::string image = compile_for_cuda(kernel, 90, any_driver, NVRTC).image;
  int damaged = 0;
  const char* const cache = std::getenv("TEGEL_CACHE_DIR");
  ASSERT_NE(cache, nullptr) << "run this through ctest";
  for (const auto& file : std::filesystem::recursive_directory_iterator(cache)) {
    if (file.path().extension() != ".cubin" || file.file_size() != image.size()) continue;
    std::fstream(file.path(), std::ios::in | std::ios::out) << "damage";
    ++damaged;
  }
  ASSERT_GT(damaged, 0);
  // Two compiles do not give the same bytes.
  const std::string again = compile_for_cuda(kernel, 90, any_driver, NVRTC).image;
  EXPECT_TRUE(again.starts_with("\177ELF"));
  EXPECT_EQ(again.size(), image.size());
}

}  // namespace
}  // namespace tegel::test
