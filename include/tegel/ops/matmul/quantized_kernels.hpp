#pragma once

#include "tegel/ops/matmul/results.hpp"
#include "tegel/plan/tile_kit.hpp"

// Weights of 8 or 4 bits. Of 4 bits, each 16 bytes of a row hold 32 values, each plus 8: pair of bytes number i has
// values i, i + 8, i + 16 and i + 24, from its low bits up. That is the order in which tensor cores want them.
namespace TEGEL_NAMESPACE::ops::detail {

/// A weight of shape (n, k) is the packed integers times the scale of their group of neighbours along k.
struct PackedWeight {
  Untyped<2> packed, scales;
  int bits;
  Index group;
  /// Whether its rows, and those of the weight, have no gaps and start at multiples of 16 bytes.
  bool has_runs = false;

  TEGEL_FN std::uint8_t& byte(Index row, Index col) const {
    return packed.as<Tensor<std::uint8_t, Strided<dyn, dyn>>>()(row, col);
  }
  template <class T>
  TEGEL_FN T& scale(Index row, Index k) const {
    return scales.as<Tensor<T, Strided<dyn, dyn>>>()(row, k / group);
  }
};

/// A thread has a group's scale, a packed byte, or a run of the weight.
enum class Packing { find_scales, pack, unpack };
inline constexpr int unpacked_run = 8;

inline constexpr KernelTemplate pack_weight{"PackWeight", 1, 1, "tegel/ops/matmul/quantized_kernels.hpp"};

template <class T, int Stage>
struct PackWeight {
  static constexpr KernelId id = pack_weight(dtype_of<T>, Stage);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const Untyped<2>& whole, const PackedWeight& w) const {
    const auto weight = slice(whole.as<Tensor<T, Strided<dyn, dyn>>>(), t.global.y);
    const Index i = t.global.x;
    const float most = w.bits == 8 ? 127 : 7;
    if constexpr (Packing{Stage} == Packing::find_scales) {
      float peak = 0;
      for (Index k = i * w.group; k < tegel::min((i + 1) * w.group, weight.size()); ++k)
        peak = maximum{}(peak, tegel::abs(static_cast<float>(weight(k))));
      w.scale<T>(t.global.y, i * w.group) = T(peak / most);
    } else if constexpr (Packing{Stage} == Packing::pack) {
      const auto rounded = [&](Index k) {
        const float scale = k < weight.size() ? static_cast<float>(w.scale<T>(t.global.y, k)) : 0;
        return scale > 0 ? convert<int>(tegel::clamp(tegel::rint(static_cast<float>(weight(k)) / scale), -most, most))
                         : 0;
      };
      const Index k = i / 16 * 32 + i % 2 * 16 + i % 16 / 2;
      w.byte(t.global.y, i) =
          static_cast<std::uint8_t>(w.bits == 8 ? rounded(i) : rounded(k) + 8 + (rounded(k + 8) + 8) * 16);
    } else {
      const Index first = i * unpacked_run;
      const auto scale = static_cast<float>(w.scale<T>(t.global.y, first));
      if (w.has_runs && first + unpacked_run <= weight.size())
        return unpack_run(w, t.global.y, first, scale, &weight(first));
      for (Index k = first; k < tegel::min(first + unpacked_run, weight.size()); ++k) {
        const std::uint8_t byte = w.byte(t.global.y, w.bits == 8 ? k : k / 32 * 16 + k % 8 * 2 + k % 32 / 16);
        const int value = w.bits == 8 ? static_cast<std::int8_t>(byte) : (k % 16 >= 8 ? byte >> 4 : byte & 15) - 8;
        weight(k) = T(static_cast<float>(value) * scale);
      }
    }
  }

  TEGEL_FN static void unpack_run(const PackedWeight& w, Index row, Index first, float scale, T* to) {
    const auto store = [&](auto integer) {
      constexpr int run = 16 / sizeof(T);
      unroll<unpacked_run / run>([&](auto part) {
        Array<T, run> values;
        unroll<run>([&](auto e) { values[e] = T(static_cast<float>(integer(part * run + e)) * scale); });
        store_run(to + part * run, values);
      });
    };
    if (w.bits == 8) {
      const auto bytes = load_run<std::uint8_t, 8>(&w.byte(row, first));
      store([&](Index e) { return static_cast<std::int8_t>(bytes[e]); });
    } else {
      const auto pairs = bit_cast<Array<std::uint16_t, 8>>(load_run<std::uint8_t, 16>(&w.byte(row, first / 32 * 16)));
      store([&, shift = static_cast<int>(first % 32 / 2)](Index e) { return (pairs[e] >> shift & 15) - 8; });
    }
  }
};

/// What a product needs of the weight beside its packed tiles. It takes k in slabs, each of which lies in one group.
struct SlabScales {
  /// Row-major, with fewer than 2^31 elements.
  const void* data;
  unsigned rows, groups;
  Divisor slabs_a_group;
  /// Two of the number whose last place is 1, so that an integer in its low bits adds to it. As an argument it stays
  /// in a register, and then one instruction both masks bits and adds them.
  std::uint32_t base;

  /// What lies past an edge takes the last.
  TEGEL_FN unsigned group_of(int slab) const { return tegel::min(slabs_a_group.quotient(slab), groups - 1); }
  template <class T>
  TEGEL_FN T at(unsigned row, unsigned group) const {
    return static_cast<const T*>(data)[tegel::min(row, rows - 1) * groups + group];
  }
};

/// Packed weights as the left operand of a product into `Sums`, which they become in registers. They stay integers,
/// and the sums of a slab are scaled.
template <class T, int Bits, int Slab, class Sums>
class PackedRows {
  template <class U, int Cols, int Run>
  using Part = Fragment<U, Sums::rows, Cols, Sums::threads, Spread<Sums::rows / 16, 8, 1, Run>>;
  /// Each has the bits of one pair of a lane's neighbours, or of four.
  using Word = std::conditional_t<Bits == 4, std::uint32_t, std::uint16_t>;
  using Words = Part<Word, Slab * Bits / 8 / sizeof(Word), 1>;

 public:
  template <Scope S>
  TEGEL_FN PackedRows(const S& scope, const SlabScales& given, unsigned first_row)
      : given_(given), rows_(convert<unsigned>(row_index(scope, Sums{})) + first_row) {}

  TEGEL_FN PerRow<T, Sums> scales(int slab) const {
    return elementwise([&](unsigned row) { return given_.at<T>(row, given_.group_of(slab)); }, rows_);
  }

  /// One slab of a tile of bytes. A lane's pairs, one after another, are its share of the operand.
  template <Scope S, class Bytes>
  TEGEL_FN auto integers(const S& scope, const Bytes& bytes, int slab) const {
    const auto words = load<Words>(scope, tile<Sums::rows, Words::cols>(recast<Word>(bytes), 0, slab), tegel::fill(0));
    return bit_cast<Part<T, Slab, 2>>(elementwise([&](Word word) { return widened(word); }, words));
  }

 private:
  TEGEL_FN auto widened(Word word) const {
    const auto raised = [&](std::uint32_t bits) { return bit_cast<Vec<T, 2>>(bits | given_.base); };
    if constexpr (Bits == 4) {
      Array<Vec<T, 2>, 4> pairs;
      unroll<4>([&](auto i) { pairs[i] = raised(word >> 4 * int{i} & 0x000f000fU) - raised(0x00080008U); });
      return pairs;
    } else {
      const std::uint32_t apart = (word & 0xffU) | (word & 0xff00U) << 8;
      return raised(apart & 0x007f007fU) - raised(apart & 0x00800080U);
    }
  }

  const SlabScales& given_;
  PerRow<unsigned, Sums> rows_;
};

inline constexpr int quantized_depth = 128;

inline constexpr KernelTemplate quantized_product{"QuantizedProduct", 1, 4, "tegel/ops/matmul/quantized_kernels.hpp"};

/// For a few rows of x. x counts the weight's tiles, y those of x, and z the splits of k, each of so many `steps`.
template <class T, int Bits, int Slab = 32, int Cols = 16, int Rows = 64>
struct QuantizedProduct {
  static constexpr KernelId id = quantized_product(dtype_of<T>, Bits, Slab, Cols, Rows);
  static constexpr LaunchOptions options{.min_blocks = 256 / Rows, .target = Target::gpu};
  static constexpr int slabs = quantized_depth / Slab;
  using Sums = Fragment<float, Rows, Cols, 2 * Rows>;

  TEGEL_FN void operator()(Block<2 * Rows> blk, Tiled<const std::uint8_t, Rows, quantized_depth * Bits / 8> packed,
                           Tiled<const T, Cols, quantized_depth> x, const SlabScales& scales, Index steps,
                           const Results& results) const {
    const Range mine(blk.index.z * steps, tegel::min((blk.index.z + 1) * steps, x.tile_count(1)));
    const PackedRows<T, Bits, Slab, Sums> weight(blk, scales, static_cast<unsigned>(blk.index.x) * Rows);
    Sums sums{};
    auto scale = weight.scales(static_cast<int>(mine.begin) * slabs);
    for (const auto [step, bytes, values] : pipelined(blk, mine, packed.row(blk.index.x), x.row(blk.index.y))) {
      TEGEL_UNROLL
      for (int slab = 0; slab < slabs; ++slab) {
        const auto next = weight.scales(static_cast<int>(step) * slabs + slab + 1);
        sums += mma(blk, weight.integers(blk, bytes, slab), transposed(tile<Cols, Slab>(values, 0, slab))) *
                convert<float>(scale);
        scale = next;
      }
    }
    tegel::copy(blk, sums, results.partial_tile<Rows, Cols>(blk.index.z, blk.index.x * Rows, blk.index.y * Cols));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
