#include "../../../examples/hopper_matmul.hpp"

template <class... Kernels>
void compile(Queue& q) {
  ops::kit::run_plan<ops::kit::Kernels<Kernels...>>(q, "", {}, [](ops::kit::Plan& /*plan*/) {});
}

void all(Queue& q, Matrix<const bf16> in, Matrix<bf16> out) {
  using namespace ops::detail;
  launch_hopper_matmul(q, in, in, out);
  compile<WarpgroupMatmul<bf16, bf16, wide, true, true>, WarpgroupMatmul<bf16, bf16, medium, true, true>,
          WarpgroupMatmul<bf16, bf16, narrow, true, true>, WarpgroupMatmul<bf16, bf16, low, true, true>,
          WarpgroupMatmul<bf16, bf16, thin, false, false>, WarpgroupMatmul<e4m3, bf16, paired_folding, true, false>,
          SumSplits<bf16>, RepackLines<bf16, bf16>, WarpgroupAttention<bf16, 128>>(q);
}
