// A 3-D stencil: one step of the heat equation. A block stages its box with a halo, which the edge rule completes.
#include <tegel/check.hpp>

using namespace tegel;

template <class T>
using Volume = Tensor<T, RowMajor<dyn, dyn, dyn>>;

// The extents of a box.
constexpr int nz = 4;
constexpr int ny = 8;
constexpr int nx = 32;

TEGEL_FN void diffuse(Block<256> blk, Volume<const float> in, Volume<float> out, float rate,
                      Shared<float, nz + 2, ny + 2, nx + 2> staged) {
  const auto box = blk.index;
  const auto with_halo = window<nz + 2, ny + 2, nx + 2>(in, box.z * nz - 1, box.y * ny - 1, box.x * nx - 1);
  copy(blk, with_halo, staged, clamped);  // clamping insulates the walls
  blk.barrier();
  for_each(blk, tile<nz, ny, nx>(out, box), [&](float& heat, int z, int y, int x) {
    const auto at = [&](int dz, int dy, int dx) { return staged(z + 1 + dz, y + 1 + dy, x + 1 + dx); };
    const float around = at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
    heat = at(0, 0, 0) + rate * (around - 6 * at(0, 0, 0));
  });
}

int main() {
  const int depth = 9;
  const int rows = 19;
  const int cols = 71;
  std::vector<float> heat(depth * rows * cols);
  for (int i = 0; i < depth * rows * cols; ++i) heat[i] = i * 37 % 101 * 0.01F;

  Queue q;
  const auto in = q.upload(heat, depth, rows, cols);
  auto out = q.allocate<float>(in.shape());
  q.launch<diffuse>(Grid::tiles<nz, ny, nx>(out.shape()), in, out, 0.1F);

  const auto at = [&](int z, int y, int x) -> double {
    return heat[(clamp(z, 0, depth - 1) * rows + clamp(y, 0, rows - 1)) * cols + clamp(x, 0, cols - 1)];
  };
  std::vector<double> expected(heat.size());
  for (int i = 0; i < depth * rows * cols; ++i) {
    const int z = i / cols / rows;
    const int y = i / cols % rows;
    const int x = i % cols;
    expected[i] = 0.4 * at(z, y, x);
    for (const int d : {-1, 1}) expected[i] += 0.1 * (at(z + d, y, x) + at(z, y + d, x) + at(z, y, x + d));
  }
  const Comparison result = compare(q, out, expected, {.absolute = 1e-6});
  print(result);
  return result ? 0 : 1;
}
