// One tile kernel gets each target's own instructions.
//
// ptx sm_90a stream_product has wgmma\.mma_async\.sync\.aligned\.m64n256k16\.f32\.bf16\.bf16
// ptx sm_90a stream_product has cp\.async\.bulk\.tensor\.2d
// ptx sm_90a stream_product lacks mma\.sync\.aligned\.m16|ldmatrix
// ptx sm_90 stream_product has cp\.async\.bulk\.tensor\.2d
// ptx sm_90 stream_product has ldmatrix
// ptx sm_80 stream_product has cp\.async\.cg
// ptx sm_80 stream_product has ldmatrix\.sync\.aligned\.m8n8\.x4\.trans
// ptx sm_80 stream_product has cp\.async\.mbarrier\.arrive
// ptx sm_80 stream_product lacks wgmma\.|cp\.async\.bulk|ld\.shared\.[^u]
// ptx sm_80 byte_product has mma\.sync\.aligned\.m16n8k32\.row\.col\.s32\.s8\.s8
// ptx sm_80 byte_product lacks ld\.shared
// ptx sm_80 fill_tile lacks st\.shared\.[ub]16
#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void stream_product(Block<256> blk, Tiled<const bf16, 128, 64> a, Tiled<const bf16, 64, 256> b,
                             Matrix<bf16> c) {
  Fragment<float, 128, 256, 256> sums{};
  for (const auto [x, y] : pipelined(blk, a.row(blk.index.y), b.col(blk.index.x))) mma(blk, x, y, sums);
  copy(blk, sums, interior(tile<128, 256>(c, blk.index)));
}

TEGEL_FN void byte_product(Block<32> blk, Tensor<int, RowMajor<16, 16>> c, SharedTile<std::int8_t, 16, 64> a) {
  copy(blk, mma(blk, a, transposed(a)), c);
}

TEGEL_FN void fill_tile(Block<128> blk, Vec<bf16, 8> value, SharedTile<bf16, 64, 128> staged) {
  for_each(blk, {64, 16}, [&](Index i, Index j) { store_vector(staged, {i, 8 * j}, value); });
}

void launch_all(Queue& q, Matrix<bf16> m, Tensor<int, RowMajor<16, 16>> c) {
  q.launch<stream_product>(Grid::tiles<128, 256>(m.shape()), m, m, m);
  q.launch<byte_product>(Grid{}, c);
  q.launch<fill_tile>(Grid{}, Vec<bf16, 8>());
}
