// The product of the quick reference, as a user would offer it to Python.
#include <tegel/export.hpp>
using namespace tegel;

TEGEL_FN void product(Block<128> blk, Matrix<const f16> a, Matrix<const f16> b, Matrix<float> c,
                      SharedTile<f16, 64, 32> a_tile, SharedTile<f16, 32, 64> b_tile) {
  Fragment<float, 64, 64, 128> sums{};
  for (Index k = 0; k < ceil_div(a.extent(1), 32); ++k) {
    copy(blk, tile<64, 32>(a, blk.index.y, k), a_tile, fill(0));
    copy(blk, tile<32, 64>(b, k, blk.index.x), b_tile, fill(0));
    blk.barrier();
    mma(blk, a_tile, b_tile, sums);
    blk.barrier();
  }
  for_each(blk, sums, [](float& x, int /*row*/, int /*col*/) { x = max(x, 0.0F); });
  copy(blk, sums, tile<64, 64>(c, blk.index));
}

void relu_product(Queue& q, Matrix<const f16> a, Matrix<const f16> b, Matrix<float> c) {
  q.launch<product>(Grid::tiles<64, 64>(c.shape()), a, b, c);
}
TEGEL_EXPORT(relu_product, a, b, c);
