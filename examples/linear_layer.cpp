// A fused linear layer, y = relu(x w + bias), and its backward pass, on tensor cores. The gradient before the ReLU,
// g = dy where y > 0, is made on its way into shared memory and never stored.
#include <tegel/check.hpp>

using namespace tegel;

using Input = Matrix<const bf16>;
using Sums = Fragment<float, 64, 64, 128>;
using Tall = SharedTile<bf16, 64, 32>;
using Wide = SharedTile<bf16, 32, 64>;

TEGEL_FN void forward_pass(Block<128> blk, Input x, Input w, Span<const float> bias, Matrix<bf16> y, Tall x_tile,
                           Wide w_tile) {
  const Index row = blk.index.y;
  const Index col = blk.index.x;
  Sums sums{};
  for (Index k = 0; k < ceil_div(x.extent(1), 32); ++k) {
    copy(blk, tile<64, 32>(x, row, k), x_tile, fill(0));
    copy(blk, tile<32, 64>(w, k, col), w_tile, fill(0));
    blk.barrier();
    mma(blk, x_tile, w_tile, sums);
    blk.barrier();
  }
  PerCol<float, Sums> biases;
  copy(blk, tile<64>(bias, col), biases, fill(0));
  copy(blk, elementwise([](float sum) { return max(sum, 0.0F); }, sums + biases), tile<64, 64>(y, row, col));
}

/// Tile (row, col) of g.
template <Index Rows, Index Cols>
TEGEL_FN Fragment<float, Rows, Cols, 128> gradient_tile(Block<128> blk, Input y, Input dy, Index row, Index col) {
  Fragment<float, Rows, Cols, 128> outputs;
  Fragment<float, Rows, Cols, 128> slopes;
  copy(blk, tile<Rows, Cols>(y, row, col), outputs, fill(0));
  copy(blk, tile<Rows, Cols>(dy, row, col), slopes, fill(0));
  return elementwise([](float output, float slope) { return output > 0 ? slope : 0; }, outputs, slopes);
}

// dx = g transposed(w)
TEGEL_FN void input_gradient(Block<128> blk, Input w, Input y, Input dy, Matrix<float> dx, Tall g_tile, Tall w_tile) {
  const Index row = blk.index.y;
  const Index col = blk.index.x;
  Sums sums{};
  for (Index k = 0; k < ceil_div(y.extent(1), 32); ++k) {
    copy(blk, gradient_tile<64, 32>(blk, y, dy, row, k), g_tile);
    copy(blk, tile<64, 32>(w, col, k), w_tile, fill(0));
    blk.barrier();
    mma(blk, g_tile, transposed(w_tile), sums);
    blk.barrier();
  }
  copy(blk, sums, tile<64, 64>(dx, row, col));
}

// dw = transposed(x) g, and dbias = the sums of g's columns
TEGEL_FN void weight_gradient(Block<128> blk, Input x, Input y, Input dy, Matrix<float> dw, Span<float> dbias,
                              Wide x_tile, Wide g_tile) {
  const Index row = blk.index.y;
  const Index col = blk.index.x;
  Sums sums{};
  Fragment<float, 32, 64, 128> g_sums{};
  for (Index k = 0; k < ceil_div(x.extent(0), 32); ++k) {
    const auto g = gradient_tile<32, 64>(blk, y, dy, k, col);
    g_sums += g;
    copy(blk, g, g_tile);
    copy(blk, tile<32, 64>(x, k, row), x_tile, fill(0));
    blk.barrier();
    mma(blk, transposed(x_tile), g_tile, sums);
    blk.barrier();
  }
  copy(blk, sums, tile<64, 64>(dw, row, col));
  if (row == 0) copy(blk, reduce_cols(blk, g_sums), tile<64>(dbias, col));
}

/// Eighths, whose products and sums are exact in a float.
template <class T>
std::vector<T> sample(int count, int stride) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = (i * stride % 31 - 15) / 8.0;
  return values;
}

int main() {
  const int batch = 77;
  const int inputs = 67;
  const int outputs = 83;
  Queue q;
  const auto x = q.upload(sample<bf16>(batch * inputs, 7), batch, inputs);
  const auto w = q.upload(sample<bf16>(inputs * outputs, 11), inputs, outputs);
  const auto bias = q.upload(sample<float>(outputs, 3));
  const auto dy = q.upload(sample<bf16>(batch * outputs, 13), batch, outputs);
  auto y = q.allocate<bf16>(batch, outputs);
  auto dx = q.allocate<float>(x.shape());
  auto dw = q.allocate<float>(w.shape());
  auto dbias = q.allocate<float>(outputs);
  q.launch<forward_pass>(Grid::tiles<64, 64>(y.shape()), x, w, bias, y);
  q.launch<input_gradient>(Grid::tiles<64, 64>(dx.shape()), w, y, dy, dx);
  q.launch<weight_gradient>(Grid::tiles<64, 64>(dw.shape()), x, y, dy, dw, dbias);

  const auto x64 = sample<double>(batch * inputs, 7);
  const auto w64 = sample<double>(inputs * outputs, 11);
  const auto bias64 = sample<double>(outputs, 3);
  const auto dy64 = sample<double>(batch * outputs, 13);
  std::vector<double> y64(batch * outputs);
  std::vector<double> dx64(batch * inputs);
  std::vector<double> dw64(inputs * outputs);
  std::vector<double> dbias64(outputs);
  for (int i = 0; i < batch; ++i) {
    for (int j = 0; j < outputs; ++j) {
      double sum = bias64[j];
      for (int k = 0; k < inputs; ++k) sum += x64[i * inputs + k] * w64[k * outputs + j];
      if (sum <= 0) continue;
      y64[i * outputs + j] = sum;
      const double g = dy64[i * outputs + j];
      dbias64[j] += g;
      for (int k = 0; k < inputs; ++k) {
        dx64[i * inputs + k] += g * w64[k * outputs + j];
        dw64[k * outputs + j] += g * x64[i * inputs + k];
      }
    }
  }
  for (const Comparison& result : {compare(q, y, y64, {.relative = 1.0 / 256}), compare(q, dx, dx64),
                                   compare(q, dw, dw64), compare(q, dbias, dbias64)}) {
    print(result);
    if (!result) return 1;
  }
}
