// Plans as values: nothing here has memory, a device or a kernel.
#include "support/data.hpp"

namespace tegel::test {
namespace {

using ops::kit::AnyOperand, ops::kit::Dtype, ops::kit::Machine, ops::kit::Plan;

constexpr Machine h200{.compute_units = 132, .shared_bytes = 232448, .cluster_blocks = 8, .has_mma_async = true};
constexpr Machine t4{.compute_units = 40, .shared_bytes = 65536};

/// The operands lie 2^40 bytes apart.
AnyOperand placed(int number, Dtype dtype, const AnyLayout& layout, Index extra_bytes = 0) {
  return {layout, reinterpret_cast<void*>((Index{number} << 40) + extra_bytes), dtype};
}

std::string product_plan(const Machine& machine, Dtype dtype, Index m, Index n, Index k) {
  Plan plan(machine);
  ops::detail::plan_matmul(plan, placed(1, dtype, AnyLayout(Dims(m, k))), placed(2, dtype, AnyLayout(Dims(k, n))),
                           placed(3, dtype, AnyLayout(Dims(m, n))), {});
  return to_string(plan);
}

TEST(Plans, NameOneKernelForALargeProduct) {
  EXPECT_EQ(product_plan(h200, Dtype::bf16, 4096, 4096, 4096),
            "1 launch, 0 bytes of scratch memory\n"
            "  WarpgroupMatmul<bf16, bf16, 0, 1, 1, 0> on (128, 1, 1) blocks in clusters of (2, 1, 1)");
  EXPECT_EQ(product_plan(t4, Dtype::f16, 4096, 4096, 4096),
            "1 launch, 0 bytes of scratch memory\n  TiledMatmul<f16, f16, 1, 1, 1, 0> on (1024, 1, 1) blocks");
}

TEST(Plans, DoNotSplitAProductThatMemoryBounds) {
  EXPECT_EQ(product_plan(h200, Dtype::bf16, 16, 8192, 8192).find("1 launch,"), 0U);
}

TEST(Plans, SplitADeepKAndRepackOddLines) {
  EXPECT_NE(product_plan(h200, Dtype::bf16, 256, 256, 65536).find("\n  SumSplits<bf16>"), std::string::npos);
  // Rows of 7 floats become rows of 8.
  EXPECT_EQ(product_plan(t4, Dtype::f32, 5, 8, 7).find("2 launches, 160 bytes of scratch memory\n  RepackLines<"), 0U);
}

TEST(Plans, SumTheSplitsOfASmallProductInOneLaunchOnDemand) {
  Machine on_demand = h200;
  on_demand.compiles_on_demand = true;
  EXPECT_EQ(product_plan(on_demand, Dtype::bf16, 16, 1024, 4096)
                .find("1 launch, 0 bytes of scratch memory\n  ClusterMatmul<"),
            0U);
  EXPECT_NE(product_plan(h200, Dtype::bf16, 16, 1024, 4096).find("\n  SumSplits<bf16>"), std::string::npos);
}

TEST(Plans, SplitAThinProductWhoseLinesLieAcrossK) {
  Machine on_demand = h200;
  on_demand.compiles_on_demand = true;
  Plan plan(on_demand);
  ops::detail::plan_matmul(plan, placed(1, Dtype::bf16, AnyLayout({16, 8192}, {1, 16})),
                           placed(2, Dtype::bf16, AnyLayout(Dims(8192, 4096))),
                           placed(3, Dtype::bf16, AnyLayout(Dims(16, 4096))), {});
  EXPECT_NE(to_string(plan).find("ClusterMatmul<"), std::string::npos) << to_string(plan);
}

TEST(Plans, NameTheSameKernelForAnyRankAndStrides) {
  const auto kernel_for = [](const AnyLayout& layout, Index axis) {
    Plan plan(h200);
    ops::detail::plan_softmax(plan, "softmax", ops::detail::LineKind::softmax, placed(1, Dtype::bf16, layout),
                              placed(2, Dtype::f32, layout), axis);
    return to_string(plan.steps.at(0).kernel);
  };
  for (const AnyLayout& layout : {AnyLayout({77}, {3}), AnyLayout({9001, 5, 7, 9}), AnyLayout({40, 30}, {2, 100})}) {
    EXPECT_EQ(kernel_for(layout, 0), "StagedLines<bf16, float, bf16, 0>");
  }
}

#ifndef TEGEL_INLINE_PLANS  // a build that holds its own plans leaves this way out
TEST(Plans, TakeAttentionOnTilesWhereWarpgroupsAreLacking) {
  const auto kernel_for = [](Dtype dtype, Index features) {
    Machine machine = t4;
    machine.compiles_on_demand = true;
    Plan plan(machine);
    const auto heads = [&](int number) { return placed(number, dtype, AnyLayout(Dims(3, 77, features))); };
    ops::detail::plan_attention(plan, heads(1), heads(2), heads(3), heads(4), {});
    return to_string(plan.steps.at(0).kernel);
  };
  EXPECT_EQ(kernel_for(Dtype::f16, 72), "TiledAttention<f16, 128, 64, 64, 0>");
  EXPECT_EQ(kernel_for(Dtype::f16, 264), "PortableAttention<f16>");
  EXPECT_EQ(kernel_for(Dtype::f32, 72), "PortableAttention<float>");
}
#endif

TEST(Plans, CopyAMisalignedInputAndRefuseAMisalignedOutput) {
  const AnyLayout layout(Dims(3, 5));
  Plan plan(h200);
  ops::detail::plan_copy(plan, placed(1, Dtype::f32, layout, 1), placed(2, Dtype::f32, layout));
  ASSERT_EQ(plan.steps.size(), 2U);
  EXPECT_EQ(plan.scratch_bytes, 60);
  EXPECT_TRUE(throws<ArgumentError>(
      [&] { ops::detail::plan_copy(plan, placed(1, Dtype::f32, layout), placed(2, Dtype::f32, layout, 2)); },
      "the output is aligned to 2 bytes", "needs 4"));
}

TEST(Plans, RefuseDtypesThatHaveNoKernel) {
  EXPECT_TRUE(throws<ArgumentError>([] { product_plan(h200, Dtype::f64, 2, 2, 2); }, "a holds double", "one type"));
}

}  // namespace
}  // namespace tegel::test
