#pragma once

#include "gemm.hpp"
#include "gemm_pack.hpp"

namespace tegel::gemm {
namespace {

/// The matrix product for a CPU with `Registers` vector registers of `Lanes` floats.
///
/// A block of b is packed so that it stays in the L2 cache, and each strip of six rows of a passes over it. The
/// innermost loop broadcasts single elements of a, so rows of floats are read where they lie.
template <int Lanes, int Registers>
class Blocks {
 public:
  static void multiply_add(Index m, Index n, Index k, const Operand& a, const Operand& b, float* c, Index c_pitch) {
    if (m <= 0 || n <= 0 || k <= 0) return;
    // Packing b pays only where it would not stay in the L1 cache as it is.
    const bool b_is_small = k <= block_depth && k * (b.row_stride < 0 ? -b.row_stride : b.row_stride) <= l1_floats;
    const bool b_in_place = has_float_rows(b) && n % Lanes == 0 && b_is_small;
    float* const buffer = b_in_place && has_float_rows(a) ? nullptr : scratch();

    for (Index j = 0; j < n; j += block_cols) {
      const Index cols = least(block_cols, n - j);
      for (Index p = 0; p < k; p += block_depth) {
        const Index depth = least(block_depth, k - p);
        Panels right{buffer, tile_cols, tile_cols * depth};
        if (b_in_place) {
          right = {floats(b, p, j), b.row_stride, tile_cols};
        } else {
          Packed<Lanes, tile_cols>{buffer, depth, cols}.pack(b, p, j);
        }

        if (has_float_rows(a)) {
          sweep(m, cols, depth, floats(a, 0, p), a.row_stride, right, c + j, c_pitch);
          continue;
        }
        for (Index i = 0; i < m; i += block_rows) {
          const Packed<Lanes, a_pitch> left{buffer + block_depth * block_cols, least(block_rows, m - i), depth};
          left.pack(a, i, p);
          sweep(left.rows, cols, depth, left.data, a_pitch, right, c + i * c_pitch + j, c_pitch);
        }
      }
    }
  }

 private:
  using V = Vector<float, Lanes>;

  // A tile of c fills three quarters of the registers.
  static constexpr int tile_rows = 6;
  static constexpr int tile_vectors = Registers / 8;
  static constexpr Index tile_cols = Index{tile_vectors} * Lanes;

  static constexpr Index line = 16;  // floats in a cache line
  static constexpr Index l1_floats = 8192;
  static constexpr Index block_rows = 48;
  static constexpr Index block_cols = 256;
  static constexpr Index block_depth = Lanes == 16 ? 384 : 256;  // CPUs with AVX-512 have 1 MiB of L2 or more
  static constexpr Index a_pitch = block_depth + line;           // rows fall into different cache sets
  static_assert(block_rows % tile_rows == 0 && block_rows % Lanes == 0 && block_cols % tile_cols == 0);
  static_assert(block_depth * block_cols + block_rows * a_pitch <= scratch_floats);

  /// Columns of b in groups of `tile_cols`.
  struct Panels {
    const float* data;
    Index pitch;  // from one row to the next
    Index step;   // from one group to the next
  };

  /// The operands of c += a * b on one tile.
  struct Tile {
    const float* a;
    Index a_pitch;
    const float* b;
    Index b_pitch;
    float* c;
    Index c_pitch;
    Index cols;
    Index depth;
    const float* later[2];  // rows of a that the next strip needs
  };

  static Index least(Index x, Index y) { return x < y ? x : y; }
  static bool has_float_rows(const Operand& x) { return x.element == Element::f32 && x.col_stride == 1; }
  static const float* floats(const Operand& x, Index row, Index col) {
    return static_cast<const float*>(x.data) + (row * x.row_stride + col);
  }

  /// c += a * b, tile by tile, where a has rows of floats.
  static void sweep(Index m, Index n, Index depth, const float* a, Index pitch, Panels b, float* c, Index c_pitch) {
    for (Index i = 0; i < m; i += tile_rows) {
      Tile tile{a + i * pitch, pitch, b.data, b.pitch, nullptr, c_pitch, 0, depth, {}};
      for (Index j = 0, group = 0; j < n; j += tile_cols, ++group) {
        tile.b = b.data + group * b.step;
        tile.c = c + i * c_pitch + j;
        tile.cols = least(tile_cols, n - j);
        for (Index r = 0; r < 2; ++r) {
          tile.later[r] = a + least(i + tile_rows + least(2 * group + r, tile_rows - 1), m - 1) * pitch;
        }
        multiply_fitting<tile_rows, tile_vectors>(tile, m - i);
      }
    }
  }

  /// Runs the smallest kernel that covers the tile.
  template <int Rows, int Vectors>
  [[gnu::always_inline]] static void multiply_fitting(const Tile& tile, Index rows) {
    if constexpr (Vectors > 1 && Rows == tile_rows) {
      if (tile.cols <= Index{Vectors - 1} * Lanes) return multiply_fitting<Rows, Vectors - 1>(tile, rows);
    }
    if constexpr (Rows > 1) {
      if (rows < Rows) return multiply_fitting<Rows - 1, Vectors>(tile, rows);
    }
    multiply<Rows, Vectors>(tile);
  }

  /// Brings packed b into L1 a few steps early. The address may lie past the end, so it is not formed as a pointer sum.
  [[gnu::always_inline]] static void prefetch_beyond(const float* b) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(b) + 1024));
  }

  template <int Rows, int Vectors>
  [[gnu::always_inline]] static void step(V (&sums)[Rows][Vectors], const float* a, Index pitch, const float* b) {
    V row[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      row[v] = load<Lanes>(b + v * Lanes);
      if (v * Lanes % line == 0) prefetch_beyond(b + v * Lanes);
    }
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
      const float factor = a[r * pitch];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[r][v] += factor * row[v];
    }
  }

  template <int Rows, int Vectors>
  [[gnu::noinline]] static void multiply(const Tile& tile) {
    V sums[Rows][Vectors];
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = V{};
        if (v * Lanes % line == 0) __builtin_prefetch(tile.c + r * tile.c_pitch + v * Lanes, 1, 2);
      }
    }

    const float* b = tile.b;
    for (Index first = 0; first < tile.depth; first += line) {
      __builtin_prefetch(tile.later[0] + first, 0, 2);
      __builtin_prefetch(tile.later[1] + first, 0, 2);
      const Index end = least(first + line, tile.depth);
      for (Index p = first; p < end; ++p, b += tile.b_pitch) step(sums, tile.a + p, tile.a_pitch, b);
    }

    const Index last = tile.cols - Index{Vectors - 1} * Lanes, c_pitch = tile.c_pitch;
    float* const c = tile.c;
    float edge[Rows][Lanes];
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        float* const to = c + r * c_pitch + v * Lanes;
        if (v < Vectors - 1 || last == Lanes) {
          store(to, load<Lanes>(to) + sums[r][v]);
        } else {
          store(edge[r], sums[r][v]);
        }
      }
    }
    if (last == Lanes) return;
    for (int r = 0; r < Rows; ++r) {
      for (Index l = 0; l < last; ++l) c[r * c_pitch + (Vectors - 1) * Lanes + l] += edge[r][l];
    }
  }
};

}  // namespace
}  // namespace tegel::gemm
