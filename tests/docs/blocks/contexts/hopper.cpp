#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void roles(Block<384> blk){
#include "roles.inc"
}

TEGEL_FN void product(Warpgroup wg, SharedTile<bf16, 128, 64> a_tile, SharedTile<bf16, 64, 256> b_tile){
#include "mma_async.inc"
}

TEGEL_FN void kernel(Block<384> blk, Matrix<float> c);

void persistent(Queue& q, Block<384> blk, Index rows, Index cols, Matrix<float> c) {
#define ELIDED_1 print(at.row, at.col, at.batch);
#define ELIDED_2 c
#include "persistent_kernels.inc"
}
