// A 3-D stencil: one step of the heat equation. A block stages its box with a halo, which the edge rule completes.
#include <tegel/check.hpp>

using namespace tegel;

template <class T>
using Volume = Tensor<T, RowMajor<dyn, dyn, dyn>>;

constexpr int box_z = 4;
constexpr int box_y = 8;
constexpr int box_x = 32;

TEGEL_FN void diffuse(Block<256> blk, Volume<const float> in, Volume<float> out, float rate,
                      Shared<float, box_z + 2, box_y + 2, box_x + 2> staged) {
  const Coord origin{blk.index.z * box_z, blk.index.y * box_y, blk.index.x * box_x};
  // Clamping insulates the walls.
  copy(blk, window<box_z + 2, box_y + 2, box_x + 2>(in, origin[0] - 1, origin[1] - 1, origin[2] - 1), staged, clamped);
  blk.barrier();
  for_each(blk, Coord{box_z, box_y, box_x}, [&](int z, int y, int x) {
    const auto at = [&](int dz, int dy, int dx) { return staged(z + 1 + dz, y + 1 + dy, x + 1 + dx); };
    const float around = at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1);
    out.store(origin + Coord{z, y, x}, at(0, 0, 0) + rate * (around - 6 * at(0, 0, 0)));
  });
}

int main() {
  const int depth = 9;
  const int rows = 19;
  const int cols = 71;
  std::vector<float> heat(depth * rows * cols);
  for (int i = 0; i < depth * rows * cols; ++i) heat[i] = i * 37 % 101 * 0.01F;

  Queue q;
  auto out = q.allocate<float>(depth, rows, cols);
  const Grid grid{.blocks = {ceil_div(cols, box_x), ceil_div(rows, box_y), ceil_div(depth, box_z)}};
  q.launch<diffuse>(grid, q.upload(heat, depth, rows, cols), out, 0.1F);

  const std::vector<double> old(heat.begin(), heat.end());
  const auto at = [&](int z, int y, int x) {
    return old[(clamp(z, 0, depth - 1) * rows + clamp(y, 0, rows - 1)) * cols + clamp(x, 0, cols - 1)];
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
  std::printf("%s on %s\n", result ? "right" : result.text.c_str(), q.device().name.c_str());
  return result ? 0 : 1;
}
