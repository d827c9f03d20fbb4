#pragma once

#include "tegel/ops/training/norm_kernels.hpp"

// `AddNorm` and `NormGradient` at the speed of a GPU's memory, for rows of whole, aligned runs of 16 bytes. A block
// takes every so many groups of rows. A thread loads its own runs of the next ones into a ring in shared memory.
namespace TEGEL_NAMESPACE::ops::detail {

/// Those of a multiprocessor, whose registers hold so many elements of a row each; and those of a block. Rows that need
/// barriers are quicker in two blocks, which wait at different times.
TEGEL_FN constexpr int resident_threads(int lanes, int count) { return tegel::max(count > 16 ? 256 : 512, lanes); }
TEGEL_FN constexpr int streamed_threads(int lanes, int count) {
  return tegel::max(resident_threads(lanes, count) / (lanes > warp_size ? 2 : 1), lanes);
}

/// One of the `Lanes` threads that share a row of each of the `Inputs`. Past the edges it holds zeros.
template <class T, int Lanes, int Count, bool Centred, int Inputs, int Stages>
class StreamedRow {
 public:
  static constexpr int threads = streamed_threads(Lanes, Count), rows = threads / Lanes;
  static constexpr int run = 16 / sizeof(T), runs = Count / run;
  using Values = Array<float, Count>;
  using Ring = Shared<T, Stages, Inputs, runs, threads, run>;
  using Slots = Shared<Array<float, 4>, 2, threads / warp_size>;
  using M = Moments<float>;
  static constexpr LaunchOptions options{threads, resident_threads(Lanes, Count) / threads, Target::gpu};

  TEGEL_FN StreamedRow(const Thread& t, const Array<Untyped<2>, 3>& given, const Ring& ring, const Slots& slots)
      : t_(t),
        given_(given),
        ring_(ring),
        slots_(slots),
        length_(static_cast<int>(given[0].shape[1])),
        start_(t.local.x % Lanes * run),
        row_(t.block.x * rows + t.local.x / Lanes) {
    TEGEL_NO_UNROLL
    for (int stage = 0; stage < Stages - 1; ++stage) fetch(stage);
  }

  /// Calls f() for each of the block's groups of rows, once it has `landed`.
  template <class F>
  TEGEL_FN void for_rows(F f) {
    for (; row_ - t_.local.x / Lanes < given_[0].shape[0];
         row_ += t_.grid_size.x * rows, stage_ = (stage_ + 1) % Stages) {
      fetch(Stages - 1);
      wait_copies<Stages - 1>(t_);
      f();
    }
    wait_copies(t_);
  }

  TEGEL_FN Values landed(int input) const {
    Values all;
    unroll<runs>([&](auto i) {
      const auto some = load_run<float, run>(&ring_(stage_, input, i, t_.local.x, 0));
      unroll<run>([&](auto e) { all[i * run + e] = some[e]; });
    });
    return all;
  }

  /// A value for each column; `absent` if there are none.
  template <class Weight>
  TEGEL_FN Values columns(const void* values, float absent) const {
    Values all;
    unroll<Count>([&](auto e) {
      const int col = col_of(e / run) + int{e} % run;
      all[e] =
          values != nullptr && col < length_ ? static_cast<float>(static_cast<const Weight*>(values)[col]) : absent;
    });
    return all;
  }

  /// Stores f(e) as the thread's element number e.
  template <class F>
  TEGEL_FN void write(const Untyped<2>& to, F f) const {
    T* const line = static_cast<T*>(to.data) + row_ * to.strides[0];
    unroll<runs>([&](auto i) {
      Array<T, run> some;
      unroll<run>([&](auto e) { some[e] = T(f(int{i} * run + int{e})); });
      if (exists(row_, i)) store_run(line + col_of(i), some);
    });
  }

  /// Leaves the distances in `x`. With `HasGrad`, grads() gives the gradients of the normalised elements.
  template <bool HasGrad, class Grads>
  TEGEL_FN M moments_of(Values& x, const NormSettings& norm, Grads grads) const {
    const float share = 1 / static_cast<float>(length_);
    M::Two first{};
    unroll<Count>([&](auto e) { first = M::widest(first, M::first_terms(x[e], share)); });
    const M rough = M::after_first(across_row<1 + 2 * Centred>(first), Centred);
    const Values grad = grads();
    M::Four second{};
    unroll<Count>([&](auto e) {
      x[e] = !Centred || exists(row_, e / run) ? rough.distance(x[e]) : 0;
      second = M::added(second, M::second_terms(x[e], grad[e]));
    });
    return rough.after_second(across_row<(1 + 2 * Centred) * (1 + 4 * HasGrad)>(second), share, Centred,
                              norm.epsilon.as<float>());
  }

  /// After the last rows: adds the threads' sums up, into the block's row of a matrix that may be null.
  TEGEL_FN void keep(const Values& sums, const Untyped<2>& all) const {
    if (all.data == nullptr) return;
    auto* const cells = reinterpret_cast<float*>(ring_.data());
    t_.barrier();
    unroll<Count / 4>([&](auto i) {
      store_run(cells + t_.local.x / Lanes * (Lanes * Count) + col_of(4 * i / run) + 4 * i % run,
                Array<float, 4>{{sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]}});
    });
    t_.barrier();
    for (int col = t_.local.x; col < length_; col += threads) {
      float sum = 0;
      for (int i = 0; i < rows; ++i) sum += cells[i * (Lanes * Count) + col];
      all.as<Matrix<float>>()(t_.block.x, col) = sum;
    }
  }

 private:
  TEGEL_FN int col_of(Index i) const { return start_ + static_cast<int>(i) * Lanes * run; }
  TEGEL_FN bool exists(Index row, Index i) const { return row < given_[0].shape[0] && col_of(i) < length_; }

  TEGEL_FN void fetch(int ahead) const {
    const Index row = row_ + ahead * t_.grid_size.x * rows;
    unroll<Inputs>([&](auto n) {
      const T* const line = static_cast<const T*>(given_[n].data) + row * given_[n].strides[0];
      unroll<runs>([&](auto i) {
        copy_run_async<run>(&ring_((stage_ + ahead) % Stages, n, i, t_.local.x, 0), line + col_of(i), exists(row, i));
      });
    });
    commit_copies(t_);
  }

  /// The first or the second reduction, of the values for which `Wanted` has a bit. `block_reduce` takes only one row,
  /// and `warp_reduce` keeps the lanes' order, for which it needs one more shuffle.
  template <int Wanted, Index Size>
  TEGEL_FN Array<float, Size> across_row(Array<float, Size> values) const {
    constexpr int round = Size == 2 ? 0 : 1;
    const auto each = [](auto f) {
      unroll<Size>([&](auto i) {
        if constexpr ((Wanted >> decltype(i)::value & 1) != 0) f(i);
      });
    };
    const auto among = [&](int lanes) {
      TEGEL_UNROLL
      for (int bit = 1; bit < lanes; bit *= 2) {
        each([&](auto i) {
          const float other = warp_shuffle_xor(t_, values[i], bit);
          values[i] = round == 0 && i == 0 ? quick_max(values[i], other) : values[i] + other;
        });
      }
    };
    among(tegel::min(Lanes, warp_size));
    if constexpr (constexpr int warps = Lanes / warp_size; warps > 1) {
      if (t_.lane() == 0) each([&](auto i) { slots_(round, t_.warp())[i] = values[i]; });
      t_.barrier();
      each([&](auto i) { values[i] = slots_(round, t_.warp() / warps * warps + t_.lane() % warps)[i]; });
      among(warps);
    }
    return values;
  }

  const Thread& t_;
  const Array<Untyped<2>, 3>& given_;
  const Ring& ring_;
  const Slots& slots_;
  int length_, start_, stage_ = 0;
  Index row_;
};

inline constexpr KernelTemplate streamed_add_norm{"StreamedAddNorm", 2, 5,
                                                  "tegel/ops/training/streamed_norm_kernels.hpp"};

/// It is `given` the input and the residual.
template <class T, class Weight, int Lanes, int Count, int Stages, bool Centred, int Kind>
struct StreamedAddNorm {
  static constexpr KernelId id = streamed_add_norm(dtype_of<T>, dtype_of<Weight>, Lanes, Count, Stages, Centred, Kind);
  using Row = StreamedRow<T, Lanes, Count, Centred, 2, Stages>;
  static constexpr LaunchOptions options = Row::options;

  TEGEL_FN void operator()(Thread t, const Array<Untyped<2>, 3>& given, const NormSettings& norm, const Untyped<2>& out,
                           const Untyped<2>& total, typename Row::Ring ring, typename Row::Slots slots) const {
    Row row(t, given, ring, slots);
    const auto weight = row.template columns<Weight>(norm.weight, 1), bias = row.template columns<Weight>(norm.bias, 0);
    row.for_rows([&] {
      auto x = row.landed(0);
      const auto residual = row.landed(1);
      unroll<Count>([&](auto e) { x[e] = T(x[e] + residual[e]); });
      row.write(total, [&](int e) { return x[e]; });
      const auto m = row.template moments_of<false>(x, norm, [] { return typename Row::Values{}; });
      row.write(out, [&](int e) { return activated<Activation{Kind}>(m.normalized(x[e]) * weight[e] + bias[e]); });
    });
  }
};

inline constexpr KernelTemplate streamed_norm_gradient{"StreamedNormGradient", 2, 5,
                                                       "tegel/ops/training/streamed_norm_kernels.hpp"};

/// It is `given` the input, the output's gradient, and what it `Adds`. A block has one row of each matrix of sums.
template <class T, class Weight, int Lanes, int Count, int Stages, bool Centred, bool Adds>
struct StreamedNormGradient {
  static constexpr KernelId id =
      streamed_norm_gradient(dtype_of<T>, dtype_of<Weight>, Lanes, Count, Stages, Centred, Adds);
  using Row = StreamedRow<T, Lanes, Count, Centred, 2 + int{Adds}, Stages>;
  static constexpr LaunchOptions options = Row::options;

  TEGEL_FN void operator()(Thread t, const Array<Untyped<2>, 3>& given, const NormSettings& norm,
                           const NormResults& results, typename Row::Ring ring, typename Row::Slots slots) const {
    Row row(t, given, ring, slots);
    const auto weight = row.template columns<Weight>(norm.weight, 1);
    typename Row::Values weight_sums{}, bias_sums{};
    row.for_rows([&] {
      auto x = row.landed(0);
      typename Row::Values grad;
      const auto m = row.template moments_of<true>(x, norm, [&] {
        auto weighted = grad = row.landed(1);
        unroll<Count>([&](auto e) { weighted[e] *= weight[e]; });
        return weighted;
      });
      if constexpr (Lanes * Count > 8192) {  // the registers cannot hold such rows across a barrier
        x = row.landed(0), grad = row.landed(1);
        unroll<Count>([&](auto e) { x[e] = m.distance(x[e]); });
      }
      const auto added = Adds ? row.landed(1 + int{Adds}) : typename Row::Values{};
      row.write(results.grad_in, [&](int e) {
        weight_sums[e] += grad[e] * m.normalized(x[e]);
        bias_sums[e] += grad[e];
        const float slope = m.gradient(x[e], grad[e] * weight[e]);
        return Adds ? slope + added[e] : slope;
      });
    });
    row.keep(weight_sums, results.grad_weight);
    if constexpr (Centred) row.keep(bias_sums, results.grad_bias);
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
