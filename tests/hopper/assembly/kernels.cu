#include "../../../examples/hopper_matmul.hpp"

void all(Queue& q, Matrix<const bf16> in, Matrix<const e4m3> small, Matrix<bf16> out) {
  launch_hopper_matmul(q, in, in, out);
  detail::matmul_by_warpgroups<true, true, bf16, bf16>(q, in, in, out, detail::NoEpilogue{});
  detail::launch_warpgroup_matmul<detail::PairedFoldingTiles, true, false, e4m3, bf16>(q, {small}, {small}, out,
                                                                                       detail::NoEpilogue{});
  detail::attention_by_warpgroups<128, bf16>(q, in, in, in, out, {});
}
