#pragma once

#include <tuple>

#include "tegel/ops/matmul/hopper_plan.hpp"
#include "tegel/tegel.hpp"

namespace tegel::test {

using ops::detail::WarpgroupTiles;

constexpr int tiling_number(const ops::detail::WarpgroupTiling& wanted) {
  const auto fields = [](const auto& t) {
    return std::tuple(t.rows, t.cols, t.multicast, t.resident, t.steps, t.stores_down);
  };
  int number = 0;
  while (fields(ops::detail::warpgroup_tilings[number]) != fields(wanted)) ++number;
  return number;
}

/// A product by one of Hopper's kernels, with k in `splits`, whatever a plan would choose.
template <int Which, bool ARows, bool BRows, bool InCluster = false, class A, class C,
          class Epilogue = ops::kit::NoState>
void multiply_with(Queue& q, const A& a, const AnyTensor<const typename A::value_type>& b, const C& c, Index splits = 1,
                   const Epilogue& epilogue = {}) {
  using namespace ops::detail;
  using T = typename A::value_type;
  using Out = typename C::value_type;
  constexpr auto summing = static_cast<int>(Fp8<T> ? Summing::folded : Summing::plain);
  using All = Kernels<
      KernelsIf<InCluster, ClusterMatmul<T, Out, Which, ARows, BRows, summing, Epilogue>>,
      KernelsIf<!InCluster, WarpgroupMatmul<T, Out, Which, ARows, BRows, summing, Epilogue>, SumSplits<Out, Epilogue>>,
      RepackLines<T, T>>;
  const auto planner = [&](Plan& plan) {
    add_warpgroup_matmul(plan, for_warpgroups(plan, {{a}, {b}, c, ARows, BRows}, Precision::full),
                         {Which, splits, InCluster});
  };
  run_plan<All>(q, "matmul", machine_of(q), planner, epilogue);
}

}  // namespace tegel::test
