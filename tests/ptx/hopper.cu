// The example uses Hopper's units where the target has them, and reads its descriptors from the launch's arguments.
//
// ptx sm_90a hopper_matmul has wgmma\.mma_async\.sync\.aligned\.m64n256k16\.f32\.bf16\.bf16
// ptx sm_90a hopper_matmul has cp\.async\.bulk\.tensor\.2d\.shared::cluster.*multicast::cluster
// ptx sm_90a hopper_matmul has cp\.async\.bulk\.tensor\.2d\.global
// ptx sm_90a hopper_matmul has setmaxnreg\.inc
// ptx sm_90a hopper_matmul has mbarrier\.inval
// ptx sm_90a hopper_matmul lacks \.local
// ptx sm_90 hopper_matmul lacks wgmma\.|setmaxnreg
// ptx sm_80 hopper_matmul lacks wgmma\.|mbarrier\.|cp\.async\.bulk
#include "../../examples/hopper_matmul.hpp"

void multiply(Queue& q, Matrix<const bf16> in, Matrix<bf16> out) { launch_hopper_matmul(q, in, in, out); }
