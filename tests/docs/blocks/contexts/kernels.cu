#include <tegel/tegel.hpp>

using namespace tegel;

#include "porting_cuda_step_by_step.inc"

__device__ void kernel(Thread t, Span<float> out) { out(t.global.x) = __saturatef(out(t.global.x)); }

template <class... Arguments>
void start(Queue& q, Grid grid, Arguments... arguments) {
#include "porting_cuda_step_by_step_2.inc"
}
template void start(Queue&, Grid, Span<float>);
