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

/// What a row with this greatest magnitude is multiplied by, so that its squares cannot overflow.
template <class W>
TEGEL_FN W factor_for(W most) {
  return most > static_cast<W>(sizeof(W) == 4 ? 0x1p40 : 0x1p400) ? static_cast<W>(sizeof(W) == 4 ? 0x1p-80 : 0x1p-600)
                                                                  : 1;
}

/// What turns the elements of a block's rows into normalised ones, from two reductions.
template <class Tiles>
struct Normalizer {
  using Line = typename Tiles::Line;
  using Part = typename Tiles::Part;
  using W = typename Part::value_type;
  /// Rows whose squares could overflow shrink by `factor` first. The mean is a `guess`, and what that `misses`.
  Line factor, guess, misses, scale;
  /// The means of `grad()`, for a norm that is centred, and of its product with the normalised elements.
  Line level, along;

  /// fetch(part) sets `x`, and whatever grad() needs.
  template <class Fetch, class Grad>
  TEGEL_FN Normalizer(const Tiles& tiles, const NormSettings& norm, const Part& x, Fetch fetch, Grad grad) {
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
    factor = elementwise([](W most) { return factor_for(most); }, lane(first, 0));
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
          tiles.within(x * factor - guess, part), grad());
      second = elementwise(added, second, reduce_rows(tiles.blk, terms, added));
    });
    misses = lane(second, 0) * centring;
    const Line variance = max(lane(second, 1) * share - misses * misses, 0);
    scale = rsqrt(max(variance + factor * factor * norm.epsilon.as<W>(), NumericLimits<W>::min()));
    level = lane(second, 2) * centring;
    along = (lane(second, 3) * share - misses * level) * scale;
  }

  TEGEL_FN Part operator()(const Part& x) const { return (x * factor - guess - misses) * scale; }

  /// The gradient of x, from `grad()`.
  TEGEL_FN Part gradient(const Part& x, const Part& grad) const {
    return (grad - level - (*this)(x)*along) * (scale * factor);
  }
};

inline constexpr KernelTemplate add_norm{"AddNorm", 2, 2, "tegel/ops/training/norm_kernels.hpp"};

template <class T, class Weight, int Cols, int Kind>
struct AddNorm {
  static constexpr KernelId id = add_norm(dtype_of<T>, dtype_of<Weight>, Cols, Kind);
  static constexpr LaunchOptions options{};
  using W = Computed<T>;
  using Tiles = RowTiles<T, Cols>;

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

/// What the gradient's kernels write. A block takes every so many tiles of rows, and what those add to the gradients of
/// the weight and the bias goes to rows of its own in two more matrices, which may be null.
struct NormResults {
  Untyped<2> grad_in, grad_weight, grad_bias;
};

inline constexpr KernelTemplate norm_gradient{"NormGradient", 2, 1, "tegel/ops/training/norm_kernels.hpp"};

/// `added` is null, or another gradient of the input. A block has a tile of each matrix of sums.
template <class T, class Weight, int Cols>
struct NormGradient {
  static constexpr KernelId id = norm_gradient(dtype_of<T>, dtype_of<Weight>, Cols);
  using W = Computed<T>;
  using Tiles = RowTiles<T, Cols>;
  static constexpr LaunchOptions options{.min_blocks = 512 / Tiles::Scope::threads};

  TEGEL_FN void operator()(typename Tiles::Scope blk, const Untyped<2>& in, const Untyped<2>& grad_out,
                           const Untyped<2>& added, const NormSettings& norm, const NormResults& results) const {
    const Untyped<2>&grad_weight = results.grad_weight, &grad_bias = results.grad_bias;
    const Tiles own{blk, blk.index.x, in.shape[1]};
    typename Tiles::Part x{}, grad{}, weight_sums{}, bias_sums{};
    const auto keep_sums = [&](Index part) {
      if (grad_weight.data != nullptr) own.template write<W>(weight_sums, grad_weight, part);
      if (grad_bias.data != nullptr) own.template write<W>(bias_sums, grad_bias, part);
    };
    PerCol<W, typename Tiles::Part> weight{};
    for (Tiles tiles = own; tiles.number * Tiles::rows < in.shape[0]; tiles.number += blk.grid_size.x) {
      const auto fetch = [&](Index part) {
        x = tiles.template read<T>(in, part), grad = tiles.template read<T>(grad_out, part);
        weight = tiles.template columns<Weight>(norm.weight, part, 1);
      };
      const Normalizer<Tiles> normalized(tiles, norm, x, fetch, [&] { return grad * weight; });
      tiles.pass(false, fetch, [&](Index part) {
        auto gradient = normalized.gradient(x, grad * weight);
        if (added.data != nullptr) gradient += tiles.template read<T>(added, part);
        tiles.template write<T>(gradient, results.grad_in, part);
        if (tiles.parts() > 1) {
          const bool has_sums = tiles.number != own.number;
          weight_sums = has_sums && grad_weight.data != nullptr ? own.template read<W>(grad_weight, part)
                                                                : typename Tiles::Part{};
          bias_sums =
              has_sums && grad_bias.data != nullptr ? own.template read<W>(grad_bias, part) : typename Tiles::Part{};
        }
        weight_sums += grad * normalized(x);
        bias_sums += grad;
        if (tiles.parts() > 1) keep_sums(part), blk.barrier();
      });
    }
    if (own.parts() == 1) keep_sums(0);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
