#include <tegel/tegel.hpp>

using namespace tegel;

#include "shared_memory_and_barriers.inc"

void start(Queue& q, Grid grid, Span<float> data, Index n, Index rows){
#include "shared_memory_and_barriers_statements.inc"
}

TEGEL_FN void rows(Block<128> blk, Span<const float> biases){
#include "fragments_and_mma.inc"
}

TEGEL_FN void messages(Thread t, Block<128> blk, float x, Index i, Span<float> out) {
#include "printing_and_assertions.inc"
}
