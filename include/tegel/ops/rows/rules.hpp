#pragma once

#include "tegel/kernel/combine.hpp"
#include "tegel/numeric/numeric.hpp"
#include "tegel/plan/kit.hpp"

// Softmax and the norms take the same three steps over each line of a tensor: find a centre, sum a term for each
// element's distance from it, and map the elements. A rule supplies the arithmetic:
//
//   has_centre(), Fold, identity()       whether there is a first step, and how it combines samples
//   sample(x, first), centre(folded, first, count)      where `first` is any one element of the piece
//   term(x, centre)
//   rule(a, b)                           the Summary of two pieces together
//   scale(summary), apply(x, centre, scale)
//
// Where a rule `may_overflow` and its sum does, the steps are taken again over the elements times `shrink`.
namespace TEGEL_NAMESPACE::ops::detail {

/// `loss` is a softmax that keeps each line's summary, and multiplies each line by a float of `Lines::weight`.
enum class LineKind { softmax, log_softmax, norm, loss };

/// What one launch does. Lines that no block or cluster can hold take `summarize`, then `MergePieces`, then `apply`.
enum class LinePass { whole, summarize, apply };

/// What is known of a line, or of a piece of one, whose elements were multiplied by `factor`.
template <class W>
struct Summary {
  W centre;
  W spread;
  W count;
  W factor;
};

/// One op's work. A grid has groups of lines along x, and their pieces along y.
struct Lines {
  const void* in;
  void* out;
  /// Where each line starts in the input and the output, and how far apart its elements lie.
  Batches<2> starts;
  Coord<2> strides;
  Index length;

  /// For the norms: layer norm is `centred`, and RMS norm is not. A weight and a bias have `length` elements, or are
  /// null. A bias needs a weight.
  bool centred = false;
  Real epsilon{};
  const void* weight = nullptr;
  const void* bias = nullptr;

  int piece_length = 0;
  LinePass pass = LinePass::whole;
  /// A row for each line: the summaries of its pieces, and last their total.
  Untyped<2> summaries{};

  /// The last pass runs backwards, and so starts with what is still in the cache.
  TEGEL_FN Index ordered(Index block, Index blocks) const {
    return pass == LinePass::apply ? blocks - 1 - block : block;
  }

  template <class W>
  TEGEL_FN Summary<W>& summary(Index line, Index piece) const {
    return summaries.as<Matrix<Summary<W>>>()(line, piece);
  }

  template <class W>
  TEGEL_FN Summary<W>& total(Index line) const {
    return summary<W>(line, summaries.shape[1] - 1);
  }
};

template <class W, bool Log>
struct SoftmaxRule {
  using Number = W;
  static constexpr bool is_affine = false;
  static constexpr bool needs_first = false;
  static constexpr bool may_overflow = false;
  static constexpr W shrink = 1;
  /// Whether `apply` is the term times the scale.
  static constexpr bool scales_terms = !Log;

  TEGEL_FN explicit SoftmaxRule(const Lines& /*work*/) {}

  /// May skip a NaN, which reaches the sum anyway.
  struct Fold {
    TEGEL_FN W operator()(W a, W b) const { return quick_max(a, b); }
  };

  /// Finite, so that a piece that is all -inf adds 0 to the sum, and not NaN.
  TEGEL_FN static W identity() { return NumericLimits<W>::lowest(); }
  TEGEL_FN static bool has_centre() { return true; }
  TEGEL_FN static W sample(W x, W /*first*/) { return x; }
  TEGEL_FN static W centre(W folded, W /*first*/, W /*count*/) { return folded; }

  TEGEL_FN static W term(W x, W centre) {
    if constexpr (sizeof(W) == 4) {
      return exp_of_nonpositive(x - centre);
    } else {
      return tegel::exp(x - centre);
    }
  }

  TEGEL_FN Summary<W> operator()(const Summary<W>& a, const Summary<W>& b) const {
    const W most = Fold{}(a.centre, b.centre);
    const Summary<W> both{most, a.spread * term(a.centre, most) + b.spread * term(b.centre, most), 0, 1};
    return both;
  }

  TEGEL_FN static W scale(const Summary<W>& line) { return Log ? tegel::log(line.spread) : 1 / line.spread; }
  TEGEL_FN static W apply(W x, W centre, W scale) { return Log ? x - centre - scale : term(x, centre) * scale; }
};

/// Layer norm and RMS norm.
template <class T, class Weight>
struct NormRule {
  using W = Computed<T>;
  using Number = W;
  using Fold = plus;
  static constexpr bool is_affine = true;
  static constexpr bool scales_terms = false;
  /// Summing distances from one element keeps the mean exact where values are large and close together. A small
  /// float's sum has bits to spare.
  static constexpr bool needs_first = std::is_same_v<T, W>;
  static constexpr bool may_overflow = needs_first || std::is_same_v<T, bf16>;
  /// Brings the largest values down to where 2^40 squares can be summed, and leaves normal the squares that then count.
  static constexpr W shrink = static_cast<W>(sizeof(W) == 4 ? 0x1p-88 : 0x1p-560);

  bool centred;
  W epsilon;
  const Weight* weight;
  const Weight* bias;

  TEGEL_FN explicit NormRule(const Lines& work)
      : centred(work.centred),
        epsilon(work.epsilon.as<W>()),
        weight(static_cast<const Weight*>(work.weight)),
        bias(static_cast<const Weight*>(work.bias)) {}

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
    const Summary<W> both = joined(a, b);
    return !may_overflow || (a.factor == b.factor && isfinite(both.spread)) ? both : joined(shrunk(a), shrunk(b));
  }

  /// Shrunk, epsilon would vanish, and a line of equal values would give NaN.
  TEGEL_FN W scale(const Summary<W>& line) const {
    return tegel::rsqrt(line.spread / line.count + (line.factor == 1 ? epsilon : NumericLimits<W>::min()));
  }
  TEGEL_FN static W apply(W x, W centre, W scale) { return (x - centre) * scale; }

 private:
  TEGEL_FN static Summary<W> shrunk(const Summary<W>& piece) {
    const Summary<W> small{piece.centre * shrink, piece.spread * shrink * shrink, piece.count, shrink};
    return piece.factor == 1 ? small : piece;
  }

  TEGEL_FN static Summary<W> joined(const Summary<W>& a, const Summary<W>& b) {
    const W count = a.count + b.count;
    const W gap = b.centre - a.centre;
    const W shift = gap * (b.count / count);
    const Summary<W> both{a.centre + shift, a.spread + b.spread + gap * shift * a.count, count, a.factor};
    return both;
  }
};

template <class T, class Weight, int Kind>
using LineRule = std::conditional_t<LineKind{Kind} == LineKind::norm, NormRule<T, Weight>,
                                    SoftmaxRule<Computed<T>, LineKind{Kind} == LineKind::log_softmax>>;

/// The scale of a line with this summary, which one caller for each line `keeps` where the kind asks for that.
template <int Kind, class Rule, class W>
TEGEL_FN W line_scale(const Rule& rule, [[maybe_unused]] const Lines& work, [[maybe_unused]] Index line,
                      const Summary<W>& summary, [[maybe_unused]] bool keeps) {
  if constexpr (LineKind{Kind} == LineKind::loss) {
    if (line >= work.summaries.shape[0]) return 0;
    if (keeps && work.pass == LinePass::whole) work.total<W>(line) = summary;
    return rule.scale(summary) * static_cast<const float*>(work.weight)[line];
  } else {
    return rule.scale(summary);
  }
}

/// An element as the rule takes it.
template <class Rule, class W>
TEGEL_FN W scaled(W x, W factor) {
  return Rule::may_overflow ? x * factor : x;
}

/// The output for element i of a line, which is x once it is scaled.
template <class Rule, class W>
TEGEL_FN W line_result(const Rule& rule, W x, [[maybe_unused]] Index i, W centre, W scale) {
  W y = rule.apply(x, centre, scale);
  if constexpr (Rule::is_affine) {
    if (rule.weight != nullptr) y *= static_cast<W>(rule.weight[i]);
    if (rule.bias != nullptr) y += static_cast<W>(rule.bias[i]);
  }
  return y;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
