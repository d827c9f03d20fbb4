// An entry point that gets bare addresses, with a fast path for the sizes it expects and a general path for the rest.
#include <tegel/tegel.hpp>

using namespace tegel;

// M, N and K are numbers or `dyn`. Where they are multiples of the tile, no edge is ever checked.
template <Index Tile, Index M, Index N, Index K>
TEGEL_FN void tiled(Block<128> blk, Tensor<const float, RowMajor<M, K>> a, Tensor<const float, RowMajor<K, N>> b,
                    Tensor<float, RowMajor<M, N>> c, Shared<float, Tile, 16> a_tile, Shared<float, 16, Tile> b_tile) {
  Fragment<float, Tile, Tile, 128, Spread<2, 8, 1, 2>> sums{};
  for (Index k = 0; k < ceil_div(a.extent(1), 16); ++k) {
    copy(blk, tile<Tile, 16>(a, blk.index.y, k), a_tile, fill(0));
    copy(blk, tile<16, Tile>(b, k, blk.index.x), b_tile, fill(0));
    blk.barrier();
    mma(blk, a_tile, b_tile, sums);
    blk.barrier();
  }
  copy(blk, sums, tile<Tile, Tile>(c, blk.index.y, blk.index.x));
}

// A judge times the whole call, so the queue is opened once. Its work is ordered with CUDA's default stream.
Queue& queue() {
  static Queue q;
  return q;
}

extern "C" void solution(std::uint64_t a, std::uint64_t b, std::uint64_t c, std::size_t rows, std::size_t cols,
                         std::size_t depth) {
  const auto multiply = [&]<Index Tile, class M, class N, class K>(Const<Tile> side, M m, N n, K k) {
    launch<tiled<Tile, static_value<M>, static_value<N>, static_value<K>>>(
        queue(), Grid{.blocks = {ceil_div(n, side), ceil_div(m, side)}}, view<const float>(a, m, k),
        view<const float>(b, k, n), view<float>(c, m, n));
  };
  specialize<Sizes<4096, 4096, 4096>, Sizes<128, 128, 128>>(
      Coord{rows, cols, depth}, [&](auto m, auto n, auto k) { multiply(Const<(m >= 1024 ? 128 : 32)>{}, m, n, k); },
      [&](Index m, Index n, Index k) { multiply(Const<64>{}, m, n, k); });
}

// This stands in for the judge.
bool judge(Index m, Index n, Index k) {
  std::vector<float> a(m * k);
  std::vector<float> b(k * n);
  for (Index i = 0; i < m * k; ++i) a[i] = static_cast<float>(i % 13 - 6);
  for (Index i = 0; i < k * n; ++i) b[i] = static_cast<float>(i % 7 - 3);
  std::vector<float> expected(m * n);  // small integers multiply and add exactly
  for (Index i = 0; i < m * n; ++i) {
    for (Index p = 0; p < k; ++p) expected[i] += a[i / n * k + p] * b[p * n + i % n];
  }

  Queue& q = queue();
  const auto a_buffer = q.upload(a);
  const auto b_buffer = q.upload(b);
  auto c = q.allocate<float>(m * n);
  const auto address = [](const Buffer<float>& buffer) { return reinterpret_cast<std::uint64_t>(buffer.data()); };
  solution(address(a_buffer), address(b_buffer), address(c), m, n, k);
  const bool right = q.download(c) == expected;
  print(Coord{m, n, k}, right ? "is right" : "is WRONG");
  return right;
}

int main() { return judge(128, 128, 128) && judge(127, 129, 33) ? 0 : 1; }
