#pragma once

#include "tegel/kernel/copy/run.hpp"
#include "tegel/kernel/fragment/fragment.hpp"

// `mma` by each thread's own multiply-adds. Both operands have k as their last axis here.
namespace TEGEL_NAMESPACE::detail {

/// A thread's rows of one operand, for the current k. It loads runs along whichever axis has them.
template <class T, class V, class SpreadAxis, bool Unmasked>
class Panel {
  using Element = typename V::value_type;
  static constexpr int k_run =
      widest_run<Element>(Unmasked ? V::capacity(1) : 1) < 4 ? widest_run<Element>(Unmasked ? V::capacity(1) : 1) : 4;
  static constexpr int row_run = widest_run<Element>(SpreadAxis::run);

 public:
  /// How many values of k one load brings.
  static constexpr int depth = always_has_runs<V, k_run>(1) ? k_run : 1;

  TEGEL_FN Panel(const V& t, const SpreadAxis& rows) : t_(t), rows_(rows) {}

  /// Moves on to k = first + step, where `first` is a multiple of `depth`.
  TEGEL_FN void advance(Index first, int step) {
    if (step % depth != 0) return;
    constexpr int height = Unmasked && depth == 1 && always_has_runs<V, row_run>(0) ? row_run : 1;
    TEGEL_UNROLL
    for (int i = 0; i < SpreadAxis::held; i += height) {
      if constexpr (Unmasked) {
        const auto run = load_run<T, depth * height>(address_of(t_, {rows_[0], first}, {rows_.step(i), step}));
        unroll<depth * height>([&](auto e) { values_[i + e / depth][e % depth] = run[e]; });
      } else {
        values_[i][0] = static_cast<T>(t_.load({rows_[i], first + step}, fill(0)));
      }
    }
  }

  TEGEL_FN T operator()(int i, int step) const { return values_[i][step % depth]; }

 private:
  V t_;
  SpreadAxis rows_;
  T values_[SpreadAxis::held][depth] = {};
};

/// `round` is applied to every operand.
template <class A, class B, class F, class Round>
TEGEL_FN void mma_by_fma(const Thread& t, const A& a, const B& b, F& acc, Round round) {
  using T = typename F::value_type;
  constexpr bool unmasked = A::layout_type::has_static_shape && B::layout_type::has_static_shape &&
                            F::RowSpread::exact && F::ColSpread::exact;
  // Enough steps at once to hide the loads' latency, and few enough to stay in the instruction cache.
  constexpr int steps = widest_run<char>(unmasked ? A::capacity(1) : 1);
  Panel<T, A, typename F::RowSpread, unmasked> rows(a, F::rows_of(t));
  Panel<T, B, typename F::ColSpread, unmasked> cols(b, F::cols_of(t));
  TEGEL_NO_UNROLL
  for (Index first = 0; first < a.extent(1); first += steps) {
    TEGEL_UNROLL
    for (int step = 0; step < steps; ++step) {
      rows.advance(first, step);
      cols.advance(first, step);
      TEGEL_UNROLL
      for (int i = 0; i < F::RowSpread::held; ++i) {
        TEGEL_UNROLL
        for (int n = 0; n < F::ColSpread::held; ++n) {
          // To and fro, so that each multiply-add shares an operand with the one before it.
          const int j = i % 2 == 0 ? n : F::ColSpread::held - 1 - n;
          acc.held[i][j] += round(rows(i, step)) * round(cols(j, step));
        }
      }
    }
  }
}

}  // namespace TEGEL_NAMESPACE::detail
