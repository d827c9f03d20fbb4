#include <tegel/tegel.hpp>

using namespace tegel;

using ATile = SharedTile<bf16, 128, 64>;
using BTile = SharedTile<bf16, 64, 256>;
using Half = SharedTile<bf16, 64, 64>;

TEGEL_FN void by_threads(Thread t, Matrix<const bf16> a, Matrix<const bf16> b, float sum){
#include "1_a_thread_for_each_element.inc"
}

TEGEL_FN void by_tiles(Block<256> blk, Matrix<const bf16> a, Matrix<const bf16> b, Index k, ATile a_tile,
                       SharedTile<bf16, 64, 128> b_tile, Fragment<float, 128, 128, 256> sums){
#include "2_a_block_for_each_tile.inc"
}

TEGEL_FN void by_units(Block<128> blk, TmaSource<Half> a, TmaSource<BTile> b, Index k, Shared<Mbarrier, 1> landed,
                       Half a_tile, BTile b_tile, WarpgroupFragment<float, 256> sums) {
#include "3_the_asynchronous_units.inc"
}

// The page calls both ends of the pipeline `stages`.
extern Pipeline<4, ATile, BTile> pipeline;
using Producer = decltype(pipeline.producer(std::declval<Solo&>()));
using Consumer = decltype(pipeline.mma_consumer(std::declval<Warpgroup&>()));
struct BothEnds : Producer, Consumer {};

TEGEL_FN void by_pipeline(Block<384> blk, Warpgroup wg, TmaSource<ATile> a, TmaSource<BTile> b, BothEnds& stages,
                          WarpgroupFragment<float, 256> sums) {
#define ELIDED_1 \
  Index k : { 0, 1 }
#include "4_a_pipeline.inc"
}
