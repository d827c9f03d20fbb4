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

/// What normalises a row, and takes a gradient back through that. It comes from two reductions over the row: `widest`
/// of its `first_terms`, and the sum of its `second_terms`.
template <class W>
struct Moments {
  using Two = Array<W, 2>;
  using Four = Array<W, 4>;
  /// Rows whose squares could overflow shrink by `factor` first. The mean is a `guess`, and what that `misses`.
  W factor, guess, misses, scale;
  /// The means of the gradient, for a norm that is centred, and of its product with the normalised elements.
  W level, along;

  /// `share` is one over the row's length.
  TEGEL_FN static Two first_terms(W x, W share) { return {{tegel::abs(x), x * share}}; }
  TEGEL_FN static Two widest(const Two& a, const Two& b) { return {{quick_max(a[0], b[0]), a[1] + b[1]}}; }

  TEGEL_FN static Moments after_first(const Two& first, bool centred) {
    const bool is_huge = first[0] > static_cast<W>(sizeof(W) == 4 ? 0x1p40 : 0x1p400);
    const W factor = is_huge ? static_cast<W>(sizeof(W) == 4 ? 0x1p-80 : 0x1p-600) : 1;
    return {factor, centred ? first[1] * factor : 0, 0, 0, 0, 0};
  }

  TEGEL_FN W distance(W x) const { return x * factor - guess; }
  TEGEL_FN static Four second_terms(W distance, W grad) {
    return {{distance * distance, distance, grad * distance, grad}};
  }
  TEGEL_FN static Four added(const Four& a, const Four& b) {
    return {{a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]}};
  }

  TEGEL_FN Moments after_second(const Four& second, W share, bool centred, W epsilon) const {
    const W missed = centred ? second[1] * share : 0, mean = centred ? second[3] * share : 0;
    const W variance = tegel::max(second[0] * share - missed * missed, W{0});
    const W inverse = tegel::rsqrt(tegel::max(variance + factor * factor * epsilon, NumericLimits<W>::min()));
    return {factor, guess, missed, inverse, mean, (second[2] * share - missed * mean) * inverse};
  }

  TEGEL_FN W normalized(W distance) const { return (distance - misses) * scale; }
  /// The gradient of an element, from that of its normalised value.
  TEGEL_FN W gradient(W distance, W grad) const {
    return (grad - level - normalized(distance) * along) * (scale * factor);
  }
};

/// The `Moments` of a block's rows.
template <class Tiles>
struct Normalizer {
  using Part = typename Tiles::Part;
  using W = typename Part::value_type;
  using M = Moments<W>;
  PerRow<M, Part> moments;

  /// fetch(part) sets `x`, and whatever grad() needs.
  template <class Fetch, class Grad>
  TEGEL_FN Normalizer(const Tiles& tiles, const NormSettings& norm, const Part& x, Fetch fetch, Grad grad) {
    const W share = 1 / static_cast<W>(tiles.length);
    const auto widest = [](const auto& a, const auto& b) { return M::widest(a, b); };
    PerRow<typename M::Two, Part> first{};
    tiles.pass(true, fetch, [&](Index /*part*/) {
      const auto terms = elementwise([=](W value) { return M::first_terms(value, share); }, x);
      first = elementwise(widest, first, reduce_rows(tiles.blk, terms, widest));
    });
    moments = elementwise([&](const auto& both) { return M::after_first(both, norm.centred); }, first);

    const auto added = [](const auto& a, const auto& b) { return M::added(a, b); };
    PerRow<typename M::Four, Part> second{};
    tiles.pass(false, fetch, [&](Index part) {
      const Part distances = elementwise([](const M& m, W value) { return m.distance(value); }, moments, x);
      const auto terms =
          elementwise([](W d, W g) { return M::second_terms(d, g); }, tiles.within(distances, part), grad());
      second = elementwise(added, second, reduce_rows(tiles.blk, terms, added));
    });
    moments = elementwise(
        [&](const M& m, const auto& sums) { return m.after_second(sums, share, norm.centred, norm.epsilon.as<W>()); },
        moments, second);
  }

  TEGEL_FN Part operator()(const Part& x) const {
    return elementwise([](const M& m, W value) { return m.normalized(m.distance(value)); }, moments, x);
  }

  TEGEL_FN Part gradient(const Part& x, const Part& grad) const {
    return elementwise([](const M& m, W value, W g) { return m.gradient(m.distance(value), g); }, moments, x, grad);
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
