#pragma once

#include "tegel/ops/segments/segments.hpp"
#include "tegel/ops/training/row_tiles.hpp"

// The gradient of softmax, and cross entropy with its own.
namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate softmax_gradient{"SoftmaxGradient", 1, 1, "tegel/ops/training/softmax_kernels.hpp"};

template <class T, int Cols>
struct SoftmaxGradient {
  static constexpr KernelId id = softmax_gradient(dtype_of<T>, Cols);
  static constexpr LaunchOptions options{};
  using Tiles = RowTiles<Computed<T>, Cols>;

  TEGEL_FN void operator()(typename Tiles::Scope blk, const Untyped<2>& out, const Untyped<2>& of_out, bool is_log,
                           const Untyped<2>& of_in) const {
    const Tiles tiles{blk, blk.index.x, out.shape[1]};
    typename Tiles::Part y{}, pull{};
    typename Tiles::Line total{};
    const auto fetch = [&](Index part) {
      y = tiles.template read<T>(out, part), pull = tiles.template read<T>(of_out, part);
    };
    tiles.pass(true, fetch, [&](Index /*part*/) { total += reduce_rows(blk, is_log ? pull : pull * y); });
    tiles.pass(false, fetch, [&](Index part) {
      tiles.template write<T>(is_log ? pull - exp(y) * total : y * (pull - total), of_in, part);
    });
  }
};

struct Labels {
  Integers numbers;
  Index ignored;
  Index classes;
};

inline constexpr KernelTemplate check_labels{"CheckLabels", 0, 0, "tegel/ops/training/softmax_kernels.hpp"};

/// A label is only ever compared with a column's number, so nothing else depends on this.
struct CheckLabels {
  static constexpr KernelId id = check_labels();
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const Labels& labels) const {
    const Index label = labels.numbers(t.global.x);
    require(t, label == labels.ignored || (label >= 0 && label < labels.classes), "row", t.global.x, "has label", label,
            "but there are", labels.classes, "classes");
  }
};

inline constexpr KernelTemplate cross_entropy_rows{"CrossEntropyRows", 1, 1, "tegel/ops/training/softmax_kernels.hpp"};

/// `factors` has a float for each row's gradient. It and `gradient` may be null.
template <class T, int Cols>
struct CrossEntropyRows {
  static constexpr KernelId id = cross_entropy_rows(dtype_of<T>, Cols);
  static constexpr LaunchOptions options{.min_blocks = 2};
  using Tiles = RowTiles<float, Cols>;
  using Line = typename Tiles::Line;

  TEGEL_FN void operator()(typename Tiles::Scope blk, const Untyped<2>& logits, const Labels& labels,
                           const Untyped<1>& factors, const Untyped<1>& losses, const Untyped<2>& gradient) const {
    const Tiles tiles{blk, blk.index.x, logits.shape[1]};
    typename Tiles::Part x{};
    const auto label =
        elementwise([&](Index row) { return row >= 0 && row < logits.shape[0] ? labels.numbers(row) : labels.ignored; },
                    row_index(blk, x) + blk.index.x * Tiles::rows);
    const auto counts = label != labels.ignored;
    const auto is_label = [&](Index part) {
      return convert<int>(col_index(blk, x)) ==
             convert<int>(clamp(label, part * Cols - 1, part * Cols + Cols) - part * Cols);
    };
    const auto fetch = [&](Index part) { x = tiles.template read<T>(logits, part, -NumericLimits<float>::infinity()); };
    const auto terms = [](const auto& values, const Line& peak) {
      return elementwise([](float a, float b) { return exp_of_nonpositive(a - b); }, values, peak);
    };
    const auto line = [&](const Untyped<1>& all) {
      return tile<Tiles::rows>(all.as<Tensor<float, Strided<dyn>>>(), blk.index.x);
    };

    Line top{NumericLimits<float>::lowest()}, total{};
    typename Tiles::Part picked{};
    tiles.pass(true, fetch, [&](Index part) {
      prefetch(blk, tiles.template tile_of<const T>(logits, part + 2));
      const Line peak = max(top, reduce_rows(blk, x, [](float a, float b) { return quick_max(a, b); }));
      total = total * terms(top, peak) + reduce_rows(blk, terms(x, peak));
      top = peak;
      picked = select(is_label(part), x, picked);
    });
    tegel::copy(blk, select(counts, top - reduce_rows(blk, picked) + log(total), 0), line(losses));
    if (gradient.data == nullptr) return;
    const Line factor = factors.data != nullptr ? load<Line>(blk, line(factors), tegel::fill(0)) : Line{1.0F};
    // Backwards, since the last parts are the likeliest to be in the cache still.
    const auto back = [&](Index step) { return tiles.parts() - 1 - step; };
    tiles.pass(
        false, [&](Index step) { fetch(back(step)); },
        [&](Index step) {
          const auto slope = terms(x, top) * (1 / total) - convert<float>(is_label(back(step)));
          tiles.template write<T>(select(counts, slope * factor, 0), gradient, back(step));
        });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
