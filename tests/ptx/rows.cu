// Row ops move 16 bytes at a time, and use clusters only where the target has them.
//
// ptx sm_90a StagedLines has cp\.async\.cg\.shared\.global
// ptx sm_90a StagedLines has st\.global\.(v2\.[ub]64|v4\.)
// ptx sm_90a StagedLines has barrier\.cluster\.arrive\.relaxed
// ptx sm_90a StagedLines lacks st\.local
// ptx sm_75 StagedLines has ld\.global\.v4\.
// ptx sm_75 StagedLines lacks barrier\.cluster|cp\.async
// ptx sm_90a TransposeStaged has ld\.global\.v4\.
// ptx sm_90a TransposeStaged has st\.global\.(v2\.[ub]64|v4\.)
#include "tegel/ops/rows/softmax.hpp"
#include "tegel/ops/transpose/transpose.hpp"

void both(tegel::Queue& q, tegel::Matrix<const float> in, tegel::Matrix<float> out) {
  tegel::ops::softmax(q, in, out);
  tegel::ops::transpose(q, in, out);
}
