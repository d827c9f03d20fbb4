#pragma once

#include "tegel/ops/elementwise/activation.hpp"
#include "tegel/ops/training/row_tiles.hpp"

// The norms with a residual before them, and their gradient.
namespace TEGEL_NAMESPACE::ops::detail {

struct NormSettings {
  /// Layer norm is, and RMS norm is not.
  bool centred;
  Real epsilon;
  /// Either may be null.
  const void* weight;
  const void* bias;
};

/// What turns the elements of a block's rows into normalised ones, from two reductions.
template <class Tiles>
struct Normalizer {
  using Line = typename Tiles::Line;
  using Part = typename Tiles::Part;
  using W = typename Part::value_type;
  /// Rows whose squares could overflow shrink by `factor` first. The mean is a `guess`, and what that `misses`.
  Line factor, guess, misses, scale;
  /// The means of `pull()`, for a norm that is centred, and of its product with the normalised elements.
  Line level, along;

  /// fetch(part) sets `x`, and whatever pull() needs.
  template <class Fetch, class Pull>
  TEGEL_FN Normalizer(const Tiles& tiles, const NormSettings& norm, const Part& x, Fetch fetch, Pull pull) {
    using Two = Array<W, 2>;
    using Four = Array<W, 4>;
    const auto lane = [](const auto& values, int i) {
      return elementwise([i](const auto& all) { return all[i]; }, values);
    };
    const W share = 1 / static_cast<W>(tiles.length);
    const W centring = norm.centred ? share : 0;

    const auto widest = [](const Two& a, const Two& b) { return Two{{quick_max(a[0], b[0]), a[1] + b[1]}}; };
    PerRow<Two, Part> first{};
    tiles.pass(true, fetch, [&](Index /*part*/) {
      const auto terms = elementwise([=](W value) { return Two{{abs(value), value * centring}}; }, x);
      first = elementwise(widest, first, reduce_rows(tiles.blk, terms, widest));
    });
    factor = elementwise([](W most) { return most > large ? shrink : W{1}; }, lane(first, 0));
    guess = lane(first, 1) * factor;

    const auto added = [](const Four& a, const Four& b) {
      return Four{{a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]}};
    };
    PerRow<Four, Part> second{};
    tiles.pass(false, fetch, [&](Index part) {
      const auto terms = elementwise(
          [](W d, W g) {
            return Four{{d, d * d, g, g * d}};
          },
          tiles.within(x * factor - guess, part), pull());
      second = elementwise(added, second, reduce_rows(tiles.blk, terms, added));
    });
    misses = lane(second, 0) * centring;
    const Line variance = max(lane(second, 1) * share - misses * misses, 0);
    scale = rsqrt(max(variance + factor * factor * norm.epsilon.as<W>(), NumericLimits<W>::min()));
    level = lane(second, 2) * centring;
    along = (lane(second, 3) * share - misses * level) * scale;
  }

  TEGEL_FN Part operator()(const Part& x) const { return (x * factor - guess - misses) * scale; }

 private:
  static constexpr W large = static_cast<W>(sizeof(W) == 4 ? 0x1p40 : 0x1p400);
  static constexpr W shrink = static_cast<W>(sizeof(W) == 4 ? 0x1p-80 : 0x1p-600);
};

inline constexpr KernelTemplate add_norm{"AddNorm", 2, 3, "tegel/ops/training/norm_kernels.hpp"};

template <class T, class Weight, int Cols, int Kind, bool Whole = false>
struct AddNorm {
  static constexpr KernelId id = add_norm(dtype_of<T>, dtype_of<Weight>, Cols, Kind, Whole);
  static constexpr LaunchOptions options{};
  using W = Computed<T>;
  using Tiles = RowTiles<W, Cols, Whole>;

  TEGEL_FN void operator()(typename Tiles::Scope blk, const Untyped<2>& in, const Untyped<2>& residual,
                           const NormSettings& norm, const Untyped<2>& out, const Untyped<2>& total) const {
    const Tiles tiles{blk, blk.index.x, in.shape[1]};
    typename Tiles::Part x{};
    const auto fetch = [&](Index part) {
      x = convert<W>(convert<T>(tiles.template read<T>(in, part) + tiles.template read<T>(residual, part)));
    };
    const Normalizer<Tiles> normalized(tiles, norm, x, fetch, [] { return typename Tiles::Line{}; });
    tiles.pass(false, fetch, [&](Index part) {
      const auto y = normalized(x) * tiles.template columns<Weight>(norm.weight, part, 1) +
                     tiles.template columns<Weight>(norm.bias, part, 0);
      tiles.template write<T>(x, total, part);
      tiles.template write<T>(elementwise([](W value) { return activated<Activation{Kind}>(value); }, y), out, part);
    });
  }
};

inline constexpr KernelTemplate norm_gradient{"NormGradient", 2, 2, "tegel/ops/training/norm_kernels.hpp"};

/// A block takes every so many tiles of rows. What they add to the gradients of the weight and the bias goes to its own
/// tile of two more matrices, which may be null.
template <class T, class Weight, int Cols, bool Whole = false>
struct NormGradient {
  static constexpr KernelId id = norm_gradient(dtype_of<T>, dtype_of<Weight>, Cols, Whole);
  using W = Computed<T>;
  using Tiles = RowTiles<W, Cols, Whole>;
  static constexpr LaunchOptions options{.min_blocks = 512 / Tiles::Scope::threads};

  TEGEL_FN void operator()(typename Tiles::Scope blk, const Untyped<2>& in, const Untyped<2>& of_out,
                           const NormSettings& norm, const Untyped<2>& of_in, const Untyped<2>& of_weight,
                           const Untyped<2>& of_bias) const {
    const Tiles own{blk, blk.index.x, in.shape[1]};
    typename Tiles::Part x{}, pull{}, weight_sums{}, bias_sums{};
    const auto keep_sums = [&](Index part) {
      if (of_weight.data != nullptr) own.template write<W>(weight_sums, of_weight, part);
      if (of_bias.data != nullptr) own.template write<W>(bias_sums, of_bias, part);
    };
    auto weight = own.template columns<Weight>(norm.weight, 0, 1);
    for (Tiles tiles = own; tiles.number * Tiles::rows < in.shape[0]; tiles.number += blk.grid_size.x) {
      const Tiles next{blk, tiles.number + blk.grid_size.x, tiles.length};
      const auto fetch = [&](Index part) {
        x = tiles.template read<T>(in, part), pull = tiles.template read<T>(of_out, part);
        if constexpr (Whole) {
          prefetch(blk, next.template tile_of<const T>(in, 0));
          prefetch(blk, next.template tile_of<const T>(of_out, 0));
        } else {
          weight = tiles.template columns<Weight>(norm.weight, part, 1);
        }
      };
      const Normalizer<Tiles> normalized(tiles, norm, x, fetch, [&] { return pull * weight; });
      tiles.pass(false, fetch, [&](Index part) {
        const auto slope = pull * weight - normalized.level - normalized(x) * normalized.along;
        tiles.template write<T>(slope * (normalized.scale * normalized.factor), of_in, part);
        if (tiles.parts() > 1) {
          const bool has_sums = tiles.number != own.number;
          weight_sums =
              has_sums && of_weight.data != nullptr ? own.template read<W>(of_weight, part) : typename Tiles::Part{};
          bias_sums =
              has_sums && of_bias.data != nullptr ? own.template read<W>(of_bias, part) : typename Tiles::Part{};
        }
        weight_sums += pull * normalized(x);
        bias_sums += pull;
        if (tiles.parts() > 1) keep_sums(part), blk.barrier();
      });
    }
    if (own.parts() == 1) keep_sums(0);
  }
};

inline constexpr KernelTemplate sum_rows{"SumRows", 2, 0, "tegel/ops/training/norm_kernels.hpp"};

template <class W, class Out>
struct SumRows {
  static constexpr KernelId id = sum_rows(dtype_of<W>, dtype_of<Out>);
  static constexpr LaunchOptions options{};
  static constexpr int cols = 32;

  TEGEL_FN void operator()(Block<256> blk, const Untyped<2>& rows, const Untyped<1>& out) const {
    Fragment<W, 128, cols, 256> sums{};
    for (Index i = 0; i * 128 < rows.shape[0]; ++i)
      sums += load(blk, tile<128, cols>(rows.as<Matrix<const W>>(), i, blk.index.x), tegel::fill(0));
    tegel::copy(blk, reduce_cols(blk, sums), tile<cols>(out.as<Tensor<Out, Strided<dyn>>>(), blk.index.x));
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
