#include "../../../examples/hopper_matmul.hpp"

template <class... Kernels>
void compile(Queue& q) {
  ops::kit::run_plan<ops::kit::Kernels<Kernels...>>(q, "", {}, [](ops::kit::Plan& /*plan*/) {});
}

void all(Queue& q, Matrix<const bf16> in, Matrix<bf16> out) {
  using namespace ops::detail;
  launch_hopper_matmul(q, in, in, out);
  compile<WarpgroupMatmul<bf16, bf16, wide, true, true, 0>, WarpgroupMatmul<bf16, bf16, medium, true, true, 0>,
          WarpgroupMatmul<bf16, bf16, narrow, true, true, 0>, WarpgroupMatmul<bf16, bf16, low, true, true, 0>,
          WarpgroupMatmul<bf16, bf16, thin, false, false, 0>, WarpgroupMatmul<e4m3, bf16, wide, true, false, 1>,
          SumSplits<bf16>, RepackLines<bf16, bf16>, WarpgroupAttention<bf16, 128, 2>>(q);
}
