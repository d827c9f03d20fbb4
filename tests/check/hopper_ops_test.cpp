// The kernels that ship for Hopper are clean, and the loss of any of their waits is found.
#include "../../examples/hopper_matmul.hpp"
#include "mutation.hpp"
#include "support/forced_tiling.hpp"

namespace tegel {
namespace {

TEST(HopperOps, TheExample) {
  Queue q;
  const auto a = ones<bf16>(q, 8, 328);
  const auto b = ones<bf16>(q, 328, 256);
  const auto c = q.allocate<bf16>(8, 256);
  expect_clean_and_tight(7, [&] { launch_hopper_matmul(q, a, b, c); });
}

using test::WarpgroupTiles;

template <WarpgroupTiles Tiles, class T>
void multiply(Queue& q, int n, int k, int parts) {
  const auto a = ones<T>(q, 8, k);
  const auto b = ones<T>(q, n, k);
  const auto c = q.allocate<float>(8, n);
  test::multiply_with<Tiles, true, false>(q, a, transposed(b), c, parts);
}

TEST(HopperOps, Matmul) {
  Queue q;
  expect_clean_and_tight(7, [&] { multiply<WarpgroupTiles::wide, bf16>(q, 256, 328, 1); });
  expect_clean_and_tight(6, [&] { multiply<WarpgroupTiles::low, bf16>(q, 127, 584, 1); });
  EXPECT_EQ(to_string(run_checked([&] { multiply<WarpgroupTiles::narrow, e4m3>(q, 24, 1920, 2); })),
            "tegel: no errors in 2 launches\n");
}

TEST(HopperOps, MatmulInACluster) {
  Queue q;
  const auto a = ones<bf16>(q, 40, 1100);
  const auto c = q.allocate<float>(40, 40);
  constexpr int tiles = test::tiling_number({.rows = 64, .cols = 32, .resident = 2, .steps = 2});
  expect_clean_and_tight(5, [&] { test::multiply_with<tiles, true, false, true>(q, a, transposed(a), c, 2); });
}

// One block takes five heads, and so goes round every ring. Only with one tile of keys must the queries wait.
TEST(HopperOps, Attention) {
  Queue q;
  const auto query = ones<f16>(q, 1, 5, 5, 64);
  const auto out = q.allocate<f16>(1, 5, 5, 64);
  ops::kit::Machine machine = ops::kit::machine_of<true>(q);
  machine.compute_units = 1;
  expect_clean_and_tight(11, [&] {
    for (const int keys : {7, 130}) {
      const auto key = ones<f16>(q, 1, 5, keys, 64);
      ops::kit::run_plan<ops::detail::HopperAttention<f16, 64>>(q, "attention", machine, [&](ops::kit::Plan& plan) {
        ops::detail::plan_attention(plan, query, key, key, out, {});
      });
    }
  });
}

TEST(HopperOps, PortableAttention) {
  Queue q;
  const auto query = ones(q, 5, 72);
  const auto key = ones(q, 70, 72);
  expect_clean_and_tight(4, [&] { ops::attention(q, query, key, key, q.allocate<float>(5, 72)); });
}

}  // namespace
}  // namespace tegel
