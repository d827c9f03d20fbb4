// A block-level kernel: a matrix product on tensor cores. It is right for every size, because tiles know their edges.
#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void matmul(Block<128> blk, Matrix<const bf16> a, Matrix<const bf16> b, Matrix<float> c,
                     Shared<bf16, 64, 32> a_tile, Shared<bf16, 32, 64> b_tile) {
  const Index row = blk.index.y;
  const Index col = blk.index.x;
  Fragment<float, 64, 64, 128> acc{};  // spread over the registers of 128 threads
  for (Index k = 0; k < ceil_div(a.extent(1), 32); ++k) {
    copy(blk, tile<64, 32>(a, row, k), a_tile, fill(0));
    copy(blk, tile<32, 64>(b, k, col), b_tile, fill(0));
    blk.barrier();
    mma(blk, a_tile, b_tile, acc);
    blk.barrier();
  }
  copy(blk, acc, tile<64, 64>(c, row, col));
}

int main() {
  const int m = 131;
  const int n = 200;
  const int k = 77;
  std::vector<bf16> a(m * k);
  std::vector<bf16> b(k * n);
  for (int i = 0; i < m * k; ++i) a[i] = i % 13 - 6;
  for (int i = 0; i < k * n; ++i) b[i] = i % 7 - 3;

  Queue q;
  auto c = q.allocate<float>(m, n);
  q.launch<matmul>(Grid{.blocks = {ceil_div(n, 64), ceil_div(m, 64)}}, q.upload(a, m, k), q.upload(b, k, n), c);
  const std::vector<float> result = q.download(c);

  int wrong = 0;  // small integers multiply and add exactly
  for (int i = 0; i < m * n; ++i) {
    float sum = 0;
    for (int p = 0; p < k; ++p) sum += static_cast<float>(a[i / n * k + p]) * static_cast<float>(b[p * n + i % n]);
    if (sum != result[i]) ++wrong;
  }
  std::printf("%d of %d elements are wrong on %s\n", wrong, m * n, q.device().name.c_str());
  return wrong == 0 ? 0 : 1;
}
