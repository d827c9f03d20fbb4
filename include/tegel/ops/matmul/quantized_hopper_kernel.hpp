#pragma once

#include "tegel/kernel/hopper/pipeline.hpp"
#include "tegel/kernel/hopper/roles.hpp"
#include "tegel/ops/matmul/quantized_kernels.hpp"
#include "tegel/plan/hopper_kit.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

struct QuantizedWork {
  /// The splits of k, and the number of those times the weight's tiles.
  Divisor splits;
  unsigned items;
  /// Of each split.
  int steps;
};

/// The weight's tile.
inline constexpr int streamed_rows = 64, streamed_bytes = 512;

inline constexpr KernelTemplate streamed_quantized{"StreamedQuantized", 1, 3,
                                                   "tegel/ops/matmul/quantized_hopper_kernel.hpp"};

/// `QuantizedProduct` for up to 16 rows of x, with TMA. On so few columns wgmma spends its time on descriptors and
/// waits. So each of eight warps multiplies all 64 rows by its own part of k, by `warp_mma`.
template <class T, int Bits, int Slab, int Cols>
struct StreamedQuantized {
  static constexpr KernelId id = streamed_quantized(dtype_of<T>, Bits, Slab, Cols);
  static constexpr LaunchOptions options{0, 1, Target::gpu};
  /// In a step a warp has 64 bytes of each row, which are its `own` values of k. It takes the rows in `tiles` of 16.
  static constexpr int parts = 8, rows = streamed_rows, tiles = rows / 16, own = 512 / Bits, depth = parts * own;
  static constexpr int slabs = own / Slab;
  static constexpr int stages =
      tegel::min((226 * 1024 - 4 * parts * rows * Cols) / (streamed_bytes * rows + 2 * Cols * depth), 12);
  using Bytes = SharedTile<std::uint8_t, rows, streamed_bytes>;
  using Values = SharedTile<T, Cols, depth>;
  using Words = std::uint32_t[4];
  struct Sums {
    float of[tiles][Cols / 8][4];
  };

  /// The operands are the integers times this.
  static constexpr float unit = std::is_same_v<T, bf16> ? 0x1p-7F : 0x1p-9F;

  /// Two pairs of operands, from the low byte of each half of a word. Masked bits are a subnormal number, which one
  /// multiply-add scales and centres.
  TEGEL_FN static void widen(std::uint32_t word, std::uint32_t& low, std::uint32_t& high) {
    constexpr float gain = std::is_same_v<T, bf16> ? 0x1p126F : 0x1p15F;
    using Pair = Vec<T, 2>;
    const auto scaled = [](std::uint32_t bits, float by, Pair offset) {
      return fma(bit_cast<Pair>(bits), Pair(T(by)), offset);
    };
    if constexpr (Bits == 4) {
      low = bit_cast<std::uint32_t>(scaled(word & 0x000f000fU, gain, Pair(T(-8 * unit))));
      high = bit_cast<std::uint32_t>(scaled(word & 0x00f000f0U, gain / 16, Pair(T(-8 * unit))));
    } else {
      low = bit_cast<std::uint32_t>(scaled((word & 0x00ff00ffU) ^ 0x00800080U, gain, Pair(T(-128 * unit))));
      high = bit_cast<std::uint32_t>(scaled((word >> 8 & 0x00ff00ffU) ^ 0x00800080U, gain, Pair(T(-128 * unit))));
    }
  }

  /// sums += the product of the warp's 16 bytes number `Unit` with x, whose part starts at column `first`.
  template <int Unit, class X>
  TEGEL_FN static void multiply(const Thread& t, const Words (&packed)[tiles], const X& x, int first, Sums& sums) {
    constexpr int steps = 8 / Bits;
    std::uint32_t right[Cols / 8][4];
    unroll<Cols / 8>([&](auto j) {
      if constexpr (Bits == 4) {
        load_matrices<false>(right[j], address_of(x, {t.lane() % 8, first + t.lane() / 8 * 8}, {8 * j, 32 * Unit}),
                             t.lane());
      } else {
        // A lane's four neighbours of the weight come as the even ones and the odd ones.
        const auto four = load_run<T, 4>(address_of(x, {t.lane() / 4, first + t.lane() % 4 * 4}, {8 * j, 16 * Unit}));
        unroll<2>([&](auto e) { right[j][e] = bit_cast<std::uint32_t>(Vec<T, 2>(four[e], four[2 + e])); });
      }
    });
    unroll<steps * tiles>([&](auto n) {
      constexpr int step = n / tiles, i = n % tiles;
      Words left;
      unroll<2>([&](auto half) { widen(packed[i][Unit % 2 * 2 + half] >> 8 * step, left[half], left[2 + half]); });
      unroll<Cols / 8>([&](auto j) {
        warp_mma<T>(t, left, {right[j][2 * step], right[j][2 * step + 1]}, sums.of[i][j]);
      });
    });
  }

  /// Calls f(first row of the weight, split) for the block's share.
  template <class S, class F>
  TEGEL_FN static void for_my_items(const S& scope, const QuantizedWork& work, F f) {
    TEGEL_NO_UNROLL
    for (auto item = static_cast<unsigned>(scope.index.x); item < work.items;
         item += static_cast<unsigned>(scope.grid_size.x)) {
      unsigned tile = item;
      const unsigned split = work.splits.take(tile);
      f(static_cast<int>(tile) * rows, static_cast<int>(split));
    }
  }

  TEGEL_FN void operator()(Block<384> blk, const QuantizedWork& work, const SlabScales& scales, const Results& results,
                           TmaSource<Bytes> packed, TmaSource<Values> x, Pipeline<stages, Bytes, Values> pipeline,
                           Shared<Mbarrier, 1> met, Shared<float, parts, rows * Cols> slots) const {
    const auto fetch = [&](Solo me) {
      auto ring = pipeline.producer(me);
      for_my_items(me, work, [&](int row, int split) {
        TEGEL_NO_UNROLL
        for (int step = split * work.steps; step < (split + 1) * work.steps; ++step)
          ring.load(packed.window({row, step * streamed_bytes}), x.window({0, step * depth}));
      });
    };

    const auto consume = [&](Warpgroup wg) {
      auto ring = pipeline.consumer(wg);
      const Thread t = thread_of(wg);
      const int part = 4 * wg.number + t.warp();
      for_my_items(wg, work, [&](int row, int split) {
        // The four lanes that share rows load the scales of four slabs, well ahead: a release waits for loads on their
        // way.
        std::uint32_t now[2 * tiles], next[2 * tiles];
        const auto load_scales = [&](int first) {
          const int n = first + t.lane() % 4;
          const unsigned group = scales.group_of(((split * work.steps + n / slabs) * parts + part) * slabs + n % slabs);
          unroll<2 * tiles>([&](auto i) { next[i] = scales.at<T>(row + 8 * int{i} + t.lane() / 4, group).bits; });
        };
        load_scales(0);
        unroll<2 * tiles>([&](auto i) { now[i] = next[i]; });
        load_scales(4);
        Sums totals{};
        TEGEL_NO_UNROLL
        for (int step = 0; step < work.steps; ++step) {
          const auto stage = ring.wait();
          Words words[2][tiles];
          unroll<2 * tiles>([&](auto n) {
            load_matrices<false>(words[n / tiles][n % tiles],
                                 address_of(stage.template get<0>(), {t.lane() % 16, 64 * part + t.lane() / 16 * 16},
                                            {16 * (n % tiles), 32 * (n / tiles)}),
                                 t.lane());
          });
          unroll<slabs>([&](auto slab) {
            Sums sums{};
            unroll<4 / slabs>([&]<Index I>(Const<I>) {
              constexpr int number = decltype(slab)::value * (4 / slabs) + I;
              multiply<number>(t, words[number / 2], stage.template get<1>(), own * part, sums);
            });
            if (slab + 1 == slabs) ring.release();
            const int n = step * slabs + slab;
            if (n % 4 == 0 && n > 0) {
              unroll<2 * tiles>([&](auto i) { now[i] = next[i]; });
              if (n + 4 < work.steps * slabs) load_scales(n + 4);
            }
            unroll<2 * tiles>([&](auto i) {
              const float scale =
                  T::from_bits(static_cast<std::uint16_t>(warp_shuffle(t, now[i], (t.lane() & -4) + n % 4)));
              unroll<Cols / 4>([&](auto e) {
                totals.of[i / 2][e / 2][i % 2 * 2 + e % 2] += scale * sums.of[i / 2][e / 2][i % 2 * 2 + e % 2];
              });
            });
          });
        }

        unroll<tiles * Cols / 8>([&](auto n) {
          const float* const four = totals.of[n / (Cols / 8)][n % (Cols / 8)];
          store_run(&slots(part, 128 * n + 4 * t.lane()), Array<float, 4>{{four[0], four[1], four[2], four[3]}});
        });
        arrive(wg, met(0));
        wait_phase(wg, met(0), 0);
        if (part < Cols / 2) {
          Vec<float, 4> sum{};
          unroll<parts>([&](auto i) {
            sum += bit_cast<Vec<float, 4>>(load_run<float, 4>(&slots(i, 128 * part + 4 * t.lane())));
          });
          unroll<4>([&](auto e) {
            const int i = part % (Cols / 8) * 8 + t.lane() % 4 * 2 + int{e} % 2;
            const int j = row + part / (Cols / 8) * 16 + t.lane() / 4 + int{e} / 2 * 8;
            if (results.splits > 1) {
              results.partial_tile<1, 1>(split, i, j)(0, 0) = sum[e] / unit;
            } else if (i < results.c.shape[1] && j < results.c.shape[2]) {
              results.row_start<T>(0, i)[j * results.c.strides[2]] = T(sum[e] / unit);
            }
          });
        }
        if (work.items <= wg.grid_size.x) return;
        arrive(wg, met(0));
        wait_phase(wg, met(0), 1);
      });
    };

    // The first tile's scales would otherwise wait behind all the loads of the ring.
    const unsigned first = work.splits.quotient(blk.index.x) * rows * scales.groups,
                   at = first + 32 * thread_number(blk);
    if (at < tegel::min(first + rows * scales.groups, scales.rows * scales.groups))
      prefetch(static_cast<const T*>(scales.data) + at, 1);
    init_barrier(blk, met(0), 2 * Warpgroup::threads);
    start_pipelines(blk, 2 * Warpgroup::threads, pipeline);
    by_roles(blk, solo<40>(fetch), warpgroups<2, 232>(consume));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
