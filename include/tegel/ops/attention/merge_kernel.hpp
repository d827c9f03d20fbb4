#pragma once

#include "tegel/ops/attention/softmax.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate merge_keys{"MergeKeys", 1, 0, "tegel/ops/attention/merge_kernel.hpp"};

/// Joins what the splits of the keys gave for a query. x counts runs of four features, y shares the splits out, and z
/// counts queries.
template <class T>
struct MergeKeys {
  static constexpr KernelId id = merge_keys(dtype_of<T>);
  static constexpr int threads = 256;
  static constexpr LaunchOptions options{threads, 0, Target::gpu};
  static constexpr int ahead = 4;

  struct Piece {
    Array<float, 2> state{{NumericLimits<float>::lowest(), 0}};
    Array<float, 4> sums{};

    TEGEL_FN void add(const Piece& other, float factor) {
      const float peak = max(state[0], other.state[0]);
      const float mine = decay_between(state[0], peak, factor);
      const float theirs = decay_between(other.state[0], peak, factor);
      state = {{peak, state[1] * mine + other.state[1] * theirs}};
      unroll<4>([&](auto e) { sums[e] = sums[e] * mine + other.sums[e] * theirs; });
    }
  };

  TEGEL_FN void operator()(Thread t, const SplitKeys& partials, float factor, const Untyped<4>& out,
                           const Divisor& queries, const Divisor& heads, const Untyped<3>& log_sum_exp,
                           Shared<Piece, threads> slots) const {
    auto number = static_cast<unsigned>(t.block.x * t.block_size.z + t.local.z);
    const int feature = 4 * t.local.x;
    const bool is_active = number < out.shape[0] * out.shape[1] * out.shape[2] && feature < out.shape[3];
    Piece all;
    TEGEL_NO_UNROLL
    for (int first = t.local.y; is_active && first < partials.splits; first += ahead * t.block_size.y) {
      Piece pieces[ahead];
      unroll<ahead>([&](auto i) {
        const int split = first + int{i} * t.block_size.y;
        const Index row = Index{number} * partials.splits + split;
        if (split < partials.splits)
          pieces[i] = {load_run<float, 2>(partials.states + 2 * row),
                       load_run<float, 4>(partials.sums + (row * partials.pitch + feature))};
      });
      unroll<ahead>([&](auto i) { all.add(pieces[i], factor); });
    }
    slots(t.number()) = all;
    t.barrier();
    if (!is_active || t.local.y > 0) return;
    TEGEL_NO_UNROLL
    for (int other = 1; other < t.block_size.y; ++other) all.add(slots(t.number() + other * t.block_size.x), factor);
    const Index query = queries.take(number);
    const Index head = heads.take(number);
    if (log_sum_exp.data != nullptr && feature == 0)
      log_sum_exp.as<Tensor<float, Strided<dyn, dyn, dyn>>>()(number, head, query) =
          log_sum_exp_of(all.state[0], all.state[1], factor);
    unroll<4>([&](auto e) {
      out.as<Heads<T>>().store({Index{number}, head, query, feature + e},
                               T(all.state[1] == 0 ? 0 : all.sums[e] / all.state[1]));
    });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
