#include "tegel/tegel.hpp"

using namespace tegel;

// ptx sm_75 scale_vectors has ld\.global\.v4\.
// ptx sm_75 scale_vectors has st\.global\.v4\.
// ptx sm_75 scale_vectors lacks \.f64|\.local|ld\.global\.[fbu]32
TEGEL_FN void scale_vectors(Thread t, Span<const float> in, Span<float> out) {
  vectorize<4>(out)(t.global.x) = vectorize<4>(in)(t.global.x) * 0.5;
}

// ptx sm_75 pool_three has ld\.shared
// ptx sm_75 pool_three has barrier\.sync
// ptx sm_75 pool_three lacks \.f64|\.local|call|bar\.sync|\.aligned
TEGEL_FN void pool_three(Thread t, Span<const float> in, Span<float> out, Shared<float, 8> window) {
  const int i = t.local.x;
  window(i) = in(i);
  t.barrier();
  float sum = 0;
  for (int j = max(i - 2, 0); j <= i; ++j) sum += window(j);
  out(i) = sum;
}

// ptx sm_75 fenced has fence\.sc\.gpu
TEGEL_FN void fenced(Thread /*t*/) { atomic_fence(); }

// ptx sm_75 in_registers lacks \.local|bar\.sync
TEGEL_FN void in_registers(Thread t, Matrix<const float> in, Span<float> out) {
  Registers<float, 2, 4> kept{};
  const auto mine = distribute<RowMajor<4, 8>>(tile<8, 32>(in, t.block.y, t.block.x), t.local.x);
  unroll<8>([&](auto i) { kept(i / 4, i % 4) = mine.load({i / 4, i % 4}, fill(0)); });
  out(t.global.x) = block_reduce(t, slice(kept, 1)(3) * transposed(kept)(2, 0));
}

// ptx sm_80 through_shared has bar\.sync
// ptx sm_80 through_shared has st\.global\.(v2\.[ub]64|v4\.)
TEGEL_FN void through_shared(Block<128> blk, Matrix<const float> in, Matrix<float> out, Shared<float, 32, 64> staged) {
  copy(blk, tile<32, 64>(in, blk.index.y, blk.index.x), staged, fill(0));
  blk.barrier();
  copy(blk, staged, tile<32, 64>(out, blk.index.y, blk.index.x));
}

// ptx sm_80 through_registers has st\.global\.(v2\.[ub]64|v4\.)
TEGEL_FN void through_registers(Block<128> blk, Matrix<const float> in, Matrix<float> out) {
  Fragment<float, 1, 1024, 128> values;
  copy(blk, tile<1, 1024>(in, blk.index.y, blk.index.x), values, fill(0));
  copy(blk, values, tile<1, 1024>(out, blk.index.y, blk.index.x));
}

template <class T, Precision P>
TEGEL_FN void product(Block<128> blk, Matrix<const T> a, Matrix<const T> b, Matrix<float> c, Shared<T, 64, 32> a_tile,
                      Shared<T, 32, 64> b_tile) {
  Fragment<float, 64, 64, 128> sums{};
  for (Index k = 0; k < ceil_div(a.extent(1), 32); ++k) {
    copy(blk, tile<64, 32>(a, blk.index.y, k), a_tile, fill(0));
    copy(blk, tile<32, 64>(b, k, blk.index.x), b_tile, fill(0));
    blk.barrier();
    mma<P>(blk, a_tile, b_tile, sums);
    blk.barrier();
  }
  copy(blk, sums, tile<64, 64>(c, blk.index.y, blk.index.x));
}

// ptx sm_75 productINS_3f16E has mma\.sync\.aligned\.m16n8k8\.row\.col\.f32\.f16
// ptx sm_75 productINS_3f16E has ld\.global\.v4\.
// ptx sm_75 productINS_4bf16E lacks mma\.sync|cp\.async
// ptx sm_80 productINS_4bf16E has mma\.sync\.aligned\.m16n8k16\.row\.col\.f32\.bf16
// ptx sm_80 productINS_4bf16E has ldmatrix\.sync\.aligned\.m8n8\.x4\.trans
// ptx sm_80 productINS_4bf16E has cp\.async\.cg\.shared\.global[^;]*, 16;
// ptx sm_80 productINS_4bf16E has \.maxntid 128
// ptx sm_80 productINS_4bf16E lacks \.f64|\.local|isspacep
// ptx sm_80 productIfLNS_9PrecisionE1 has mma\.sync\.aligned\.m16n8k8\.row\.col\.f32\.tf32
// ptx sm_80 productIfLNS_9PrecisionE0 has ld\.shared\.v4\.
// ptx sm_80 productIfLNS_9PrecisionE0 lacks mma\.sync|\.f64|\.local

// ptx sm_80 TiledMatmul has ld\.shared\.v4\.
// ptx sm_80 TiledMatmul lacks \.f64|\.local
// ptx sm_80 PoolStaged has cp\.async
// ptx sm_80 PoolStaged lacks \.f64|\.local
void instantiate(Queue& q, const Grid& grid, Span<float> span, Matrix<float> matrix) {
  q.launch<scale_vectors>(grid, span, span);
  q.launch<pool_three>(grid, span, span);
  q.launch<fenced>(grid);
  q.launch<in_registers>(grid, matrix, span);
  q.launch<through_shared>(grid, matrix, matrix);
  q.launch<through_registers>(grid, matrix, matrix);
  q.launch<product<f16, Precision::full>>(grid, Matrix<f16>(), Matrix<f16>(), matrix);
  q.launch<product<bf16, Precision::full>>(grid, Matrix<bf16>(), Matrix<bf16>(), matrix);
  q.launch<product<float, Precision::full>>(grid, matrix, matrix, matrix);
  q.launch<product<float, Precision::tf32>>(grid, matrix, matrix, matrix);
  ops::matmul(q, matrix, matrix, matrix);
  ops::pool1d(q, span, span, {});
}
