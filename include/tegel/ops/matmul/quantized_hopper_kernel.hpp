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
  /// The packed weight and x, as bytes.
  Untyped<2> packed, x;
};

/// The weight's tile.
inline constexpr int streamed_rows = 64, streamed_bytes = 512;

inline constexpr KernelTemplate streamed_quantized{"StreamedQuantized", 1, 3,
                                                   "tegel/ops/matmul/quantized_hopper_kernel.hpp"};

/// `QuantizedProduct` for up to 16 rows of x, with TMA. On so few columns wgmma spends its time on descriptors and
/// waits. So each warp multiplies its rows by one of eight parts of k, by mma.sync, and another warpgroup adds those
/// up.
template <class T, int Bits, int Slab, int Cols>
struct StreamedQuantized {
  static constexpr KernelId id = streamed_quantized(dtype_of<T>, Bits, Slab, Cols);
  static constexpr LaunchOptions options{0, 1, Target::gpu};
  /// In a step a warp has 64 bytes of each row, which are its `own` values of k. It takes the rows in `tiles` of 16.
  static constexpr int parts = 8, rows = streamed_rows, tiles = rows / 16, own = 512 / Bits, depth = parts * own;
  static constexpr int slabs = own / Slab;
  static constexpr int stages =
      tegel::min((226 * 1024 - 4 * parts * rows * Cols) / (streamed_bytes * rows + 2 * Cols * depth), 12);
  /// Each of two warpgroups has a ring for its half of a step. The first starts sooner, and they wait at different
  /// times.
  static constexpr int rings = 2, ring_bytes = streamed_bytes / rings, ring_depth = depth / rings;
  using Bytes = SharedTile<std::uint8_t, rows, ring_bytes>;
  using Values = SharedTile<T, Cols, ring_depth>;
  using Ring = Pipeline<stages, Bytes, Values>;
  using Words = std::uint32_t[4];
  using Sums = Fragment<float, rows, Cols, warp_size, Spread<1, 8, 1, 2>>;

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
    unroll<steps>([&](auto step) {
      Words left[tiles];
      std::uint32_t across[Cols / 8][2];
      unroll<2 * tiles>([&](auto n) {
        widen(packed[n / 2][Unit % 2 * 2 + n % 2] >> 8 * step, left[n / 2][n % 2], left[n / 2][2 + n % 2]);
      });
      unroll<Cols / 4>([&](auto n) { across[n / 2][n % 2] = right[n / 2][2 * step + n % 2]; });
      multiply_words<T>(sums, left, across, t.lane());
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

  /// For one of 128 threads. TMA must first load its maps, and the first scales would wait behind all its loads. Asking
  /// for more of the weight than one ring's first stage is slower.
  TEGEL_FN static void prefetch_start(const QuantizedWork& work, const SlabScales& scales, unsigned block, int thread) {
    unsigned tile = block;
    const Index first = Index{work.splits.take(tile)} * work.steps * streamed_bytes;
    const auto ask = [](const Untyped<2>& bytes, Index row, Index col) {
      if (row < bytes.shape[0] && col < bytes.shape[1])
        prefetch(static_cast<const char*>(bytes.data) + row * bytes.strides[0] + col, 1);
    };
    if (thread >= 96) ask(work.x, thread / 2 - 48, Index{block} * 128 + thread % 2 * 64);
    const unsigned start = tile * rows * scales.groups, at = start + 32 * thread;
    if (at < tegel::min(start + rows * scales.groups, scales.rows * scales.groups))
      prefetch(static_cast<const T*>(scales.data) + at, 1);
    for (int col = thread % 2 * 64; col < ring_bytes; col += 128)
      ask(work.packed, Index{tile} * rows + thread / 2, first + col);
  }

  TEGEL_FN void operator()(Block<512> blk, const QuantizedWork& work, const SlabScales& scales, const Results& results,
                           TmaSource<Bytes> packed, TmaSource<Values> x, Ring first_ring, Ring second_ring,
                           Shared<Mbarrier, 2> slot_barriers, Shared<float, parts, rows * Cols> slots) const {
    constexpr int filled = 0, emptied = 1;
    const auto fetch = [&](Solo me) {
      typename Ring::Producer producers[] = {first_ring.producer(me), second_ring.producer(me)};
      for_my_items(me, work, [&](int row, int split) {
        TEGEL_NO_UNROLL
        for (int step = split * work.steps; step < (split + 1) * work.steps; ++step) {
          unroll<rings>([&](auto half) {
            const int number = rings * step + int{half};
            producers[half].load(packed.window({row, number * ring_bytes}), x.window({0, number * ring_depth}));
          });
        }
      });
    };

    const auto consume = [&](Warpgroup wg) {
      auto ring = (wg.number == 0 ? first_ring : second_ring).consumer(wg);
      const Thread t = thread_of(wg);
      const int part = 4 * wg.number + t.warp();
      int phase = 1;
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
            load_matrices<false>(
                words[n / tiles][n % tiles],
                address_of(stage.template get<0>(), {t.lane() % 16, 64 * t.warp() + t.lane() / 16 * 16},
                           {16 * (n % tiles), 32 * (n / tiles)}),
                t.lane());
          });
          unroll<slabs>([&](auto slab) {
            const int n = step * slabs + slab;
            float scale[2 * tiles];
            unroll<2 * tiles>([&](auto i) {
              scale[i] = T::from_bits(static_cast<std::uint16_t>(warp_shuffle(t, now[i], (t.lane() & -4) + n % 4)));
            });
            Sums sums{};
            unroll<4 / slabs>([&]<Index I>(Const<I>) {
              constexpr int number = decltype(slab)::value * (4 / slabs) + I;
              multiply<number>(t, words[number / 2], stage.template get<1>(), own * t.warp(), sums);
            });
            if (slab + 1 == slabs) ring.release();
            unroll<2 * tiles>(
                [&](auto i) { unroll<Cols / 4>([&](auto e) { totals.held[i][e] += scale[i] * sums.held[i][e]; }); });
            if (n % 4 == 3) {
              unroll<2 * tiles>([&](auto i) { now[i] = next[i]; });
              if (n + 5 < work.steps * slabs) load_scales(n + 5);
            }
          });
        }

        wait_phase(wg, slot_barriers(emptied), phase);
        phase ^= 1;
        unroll<tiles * Cols / 8>([&](auto n) {
          constexpr int i = n / (Cols / 8) * 2, j = n % (Cols / 8) * 2;
          const auto& held = totals.held;
          store_run(&slots(part, 128 * n + 4 * t.lane()),
                    Array<float, 4>{{held[i][j], held[i][j + 1], held[i + 1][j], held[i + 1][j + 1]}});
        });
        arrive(wg, slot_barriers(filled));
      });
    };

    // It finds its places before it waits, so that little is left to do once the last product has ended.
    const auto finish = [&](Warpgroup wg) {
      const Thread t = thread_of(wg);
      int phase = 0;
      for_my_items(wg, work, [&](int row, int split) {
        const int i = t.lane() % 4 * 2, j = row + 16 * t.warp() + t.lane() / 4;
        const auto store = [&]<class Out>(Out* to, Index down, Index across) {
          const auto rest = static_cast<int>(results.c.shape[1] - i);
          const bool exists[] = {j < results.c.shape[2], j + 8 < results.c.shape[2]};
          wait_phase(wg, slot_barriers(filled), phase);
          TEGEL_NO_UNROLL
          for (int n = 0; n < Cols; n += 8) {
            Vec<float, 4> sum{};
            unroll<parts>([&](auto part) {
              sum +=
                  bit_cast<Vec<float, 4>>(load_run<float, 4>(&slots(part, 16 * (t.warp() * Cols + n) + 4 * t.lane())));
            });
            unroll<4>([&](auto e) {
              if (n + int{e} % 2 < rest && exists[e / 2])
                to[(n + e % 2) * down + e / 2 * 8 * across] = Out(sum[e] / unit);
            });
          }
        };
        if (results.splits > 1) {
          store(results.partial_tile<1, 1>(split, i, j).data(), results.partials.strides[1], 1);
        } else {
          const Coord<3>& strides = results.c.strides;
          store(static_cast<T*>(results.c.data) + i * strides[1] + j * strides[2], strides[1], strides[2]);
        }
        arrive(wg, slot_barriers(emptied));
        phase ^= 1;
      });
    };

    const Thread t = thread_of(blk);
    if (t.warp() / 4 == 1)
      prefetch_start(work, scales, static_cast<unsigned>(blk.index.x), t.number() - Warpgroup::threads);
    // Each barrier has a fence, so other warps than the first set them up.
    if (t.number() == warp_size) init_barrier(t, slot_barriers(filled), rings * Warpgroup::threads);
    if (t.number() == 2 * warp_size) init_barrier(t, slot_barriers(emptied), Warpgroup::threads);
    start_pipelines(blk, Warpgroup::threads, first_ring, second_ring);
    by_roles(blk, solo<32>(fetch), warpgroups<1, 48>(finish), warpgroups<rings, 216>(consume));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
