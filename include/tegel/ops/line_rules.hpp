#pragma once

#include "tegel/kernel/combine.hpp"
#include "tegel/numeric/numeric.hpp"
#include "tegel/stream/core/batches.hpp"
#include "tegel/tensor/tensor.hpp"

// Softmax and the norms take the same three steps over each line of a tensor: find a centre, sum a term for each
// element's distance from it, and map the elements. A rule supplies the arithmetic:
//
//   has_centre(), Fold, identity()       whether there is a first step, and how it combines samples
//   sample(x, first), centre(folded, first, count)      where `first` is any one element of the piece
//   term(x, centre)
//   rule(a, b)                           the Summary of two pieces together
//   scale(summary), apply(x, centre, scale)
namespace TEGEL_NAMESPACE::detail {

/// What is known of a line, or of a piece of one.
template <class W>
struct Summary {
  W centre;
  W spread;
  W count;
};

template <class W, bool Log>
struct SoftmaxRule {
  using Number = W;
  static constexpr bool is_affine = false;
  static constexpr bool needs_first = false;
  /// Whether `apply` is the term times the scale.
  static constexpr bool scales_terms = !Log;

  /// Skips a NaN, which reaches the sum anyway.
  struct Fold {
    TEGEL_FN W operator()(W a, W b) const { return arch::sm != 0 ? tegel::max(a, b) : (b > a ? b : a); }
  };

  /// Finite, so that a piece that is all -inf adds 0 to the sum, and not NaN.
  TEGEL_FN static W identity() { return NumericLimits<W>::lowest(); }
  TEGEL_FN static bool has_centre() { return true; }
  TEGEL_FN static W sample(W x, W /*first*/) { return x; }
  TEGEL_FN static W centre(W folded, W /*first*/, W /*count*/) { return folded; }

  TEGEL_FN static W term(W x, W centre) {
    if constexpr (sizeof(W) == 4) {
      return arch::exp_of_nonpositive(x - centre);
    } else {
      return tegel::exp(x - centre);
    }
  }

  TEGEL_FN Summary<W> operator()(const Summary<W>& a, const Summary<W>& b) const {
    const W most = Fold{}(a.centre, b.centre);
    const Summary<W> both{most, a.spread * term(a.centre, most) + b.spread * term(b.centre, most), 0};
    return both;
  }

  TEGEL_FN static W scale(const Summary<W>& line) { return Log ? tegel::log(line.spread) : 1 / line.spread; }
  TEGEL_FN static W apply(W x, W centre, W scale) { return Log ? x - centre - scale : term(x, centre) * scale; }
};

/// Layer norm, or RMS norm where it is not `centred`. Without a weight or a bias, that span is null. A bias needs a
/// weight.
template <class T, class Weight>
struct NormRule {
  using W = Computed<T>;
  using Number = W;
  using Fold = plus;
  static constexpr bool is_affine = true;
  static constexpr bool scales_terms = false;
  /// Summing distances from one element keeps the mean exact where values are large and close together. A small
  /// float's sum has bits to spare.
  static constexpr bool needs_first = !Small<T>;

  bool centred;
  W epsilon;
  Span<const Weight> weight;
  Span<const Weight> bias;

  TEGEL_FN static W identity() { return 0; }
  TEGEL_FN bool has_centre() const { return centred; }
  TEGEL_FN static W sample(W x, W first) { return needs_first ? x - first : x; }
  TEGEL_FN static W centre(W folded, W first, W count) {
    return count > 0 ? (needs_first ? first : 0) + folded / count : 0;
  }
  TEGEL_FN static W term(W x, W centre) { return (x - centre) * (x - centre); }

  TEGEL_FN Summary<W> operator()(const Summary<W>& a, const Summary<W>& b) const {
    if (a.count == 0) return b;
    if (b.count == 0) return a;
    const W count = a.count + b.count;
    const W gap = b.centre - a.centre;
    const W shift = gap * (b.count / count);
    const Summary<W> both{a.centre + shift, a.spread + b.spread + gap * shift * a.count, count};
    return both;
  }

  TEGEL_FN W scale(const Summary<W>& line) const { return tegel::rsqrt(line.spread / line.count + epsilon); }
  TEGEL_FN static W apply(W x, W centre, W scale) { return (x - centre) * scale; }
};

/// What one launch does. Lines that no block or cluster can hold take `summarize`, then `MergePieces`, then `apply`.
enum class LinePass { whole, summarize, apply };

/// One op's work. A grid has groups of lines along x, and their pieces along y.
template <class Rule, class T, class Out>
struct Lines {
  using W = typename Rule::Number;
  Rule rule;
  const T* in;
  Out* out;
  /// Where each line starts in the input and the output, and how far apart its elements lie.
  Batches<2> starts;
  Coord<2> strides;
  Index length;
  int piece_length = 0;
  LinePass pass = LinePass::whole;
  /// A row for each line: the summaries of its pieces, and last their total.
  Matrix<Summary<W>> summaries{};

  /// The last pass runs backwards, and so starts with what is still in the cache.
  TEGEL_FN Index ordered(Index block, Index blocks) const {
    return pass == LinePass::apply ? blocks - 1 - block : block;
  }

  TEGEL_FN Summary<W> total(Index line) const { return summaries(line, summaries.extent(1) - 1); }
};

/// The output for x, which is element i of its line.
template <class Rule, class W>
TEGEL_FN W line_result(const Rule& rule, W x, [[maybe_unused]] Index i, W centre, W scale) {
  W y = rule.apply(x, centre, scale);
  if constexpr (Rule::is_affine) {
    if (rule.weight.size() > 0) y *= static_cast<W>(rule.weight(i));
    if (rule.bias.size() > 0) y += static_cast<W>(rule.bias(i));
  }
  return y;
}

}  // namespace TEGEL_NAMESPACE::detail
