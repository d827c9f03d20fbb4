#pragma once

#include "tegel/ops/rows/rules.hpp"
#include "tegel/ops/segments/segments.hpp"

// The gradient of cross entropy is a softmax, less 1 at the label. The kernels of softmax do the most of that, in one
// pass; these come before and after them, with a thread for each row.
namespace TEGEL_NAMESPACE::ops::detail {

struct LossWork {
  Untyped<2> logits;
  Integers labels;
  Index ignore_index;
  /// Null, or the caller's.
  Untyped<1> grad_losses;
  /// For each row: the label's logit, and the gradient's factor.
  float* picked;
  float* weights;
  Untyped<1> losses;
  /// Null, or with rows that have no gaps.
  Untyped<2> gradient;

  TEGEL_FN bool counts(Index label) const { return label != ignore_index && label >= 0 && label < logits.shape[1]; }

  TEGEL_FN float weight_of(Index row, Index label) const {
    if (!counts(label)) return 0;
    return grad_losses.data != nullptr ? grad_losses.as<Tensor<const float, Strided<dyn>>>()(row) : 1;
  }

  template <class T>
  TEGEL_FN float logit_at(Index row, Index label) const {
    return counts(label) ? static_cast<float>(logits.as<Tensor<const T, Strided<dyn, dyn>>>()(row, label)) : 0;
  }

  /// Writes a row's loss, and its gradient at the label.
  template <class T>
  TEGEL_FN void finish(const Thread& t, Index row, Index label, const Summary<float>& total, float logit,
                       float weight) const {
    const float loss = counts(label) ? total.centre - logit + tegel::log(total.spread) : 0;
    losses.as<Tensor<float, Strided<dyn>>>()(row) = loss;
    if (gradient.data != nullptr && counts(label))
      gradient.as<Tensor<T, Strided<dyn, dyn>>>()(row, label) = T(tegel::expm1(-loss) * weight);
    require(t, counts(label) || label == ignore_index, "row", row, "has label", label, "but there are", logits.shape[1],
            "classes");
  }
};

inline constexpr KernelTemplate pick_labels{"PickLabels", 1, 0, "tegel/ops/training/loss_kernels.hpp"};

template <class T>
struct PickLabels {
  static constexpr KernelId id = pick_labels(dtype_of<T>);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const LossWork& work) const {
    const Index row = t.global.x;
    const Index label = work.labels(row);
    work.picked[row] = work.logit_at<T>(row, label);
    work.weights[row] = work.weight_of(row, label);
  }
};

inline constexpr KernelTemplate finish_losses{"FinishLosses", 1, 0, "tegel/ops/training/loss_kernels.hpp"};

template <class T>
struct FinishLosses {
  static constexpr KernelId id = finish_losses(dtype_of<T>);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Thread t, const LossWork& work, const Lines& lines) const {
    const Index row = t.global.x;
    work.finish<T>(t, row, work.labels(row), lines.total<float>(row), work.picked[row], work.weights[row]);
  }
};

inline constexpr KernelTemplate long_losses{"LongLosses", 1, 0, "tegel/ops/training/loss_kernels.hpp"};

/// All of it in one kernel, for many long rows that start at multiples of 16 bytes. A block takes every so many. Each
/// thread keeps its first runs of a row in shared memory and two more in registers, and reads any others twice. As it
/// writes the gradient of a run, the next row's starts to load into its place, and joins that row's summary a few runs
/// later.
template <class T>
struct LongLosses {
  static constexpr KernelId id = long_losses(dtype_of<T>);
  static constexpr LaunchOptions options{1024, 1, Target::gpu};
  static constexpr int run = 16 / sizeof(T);
  using Rule = SoftmaxRule<float, false>;

  template <Index Count>
  TEGEL_FN static void take(Summary<float>& total, const Array<float, Count>& x) {
    float most = total.centre;
    unroll<Count>([&](auto e) { most = quick_max(most, x[e]); });
    total.spread *= Rule::term(total.centre, most);
    unroll<Count>([&](auto e) { total.spread += Rule::term(x[e], most); });
    total.centre = most;
  }

  TEGEL_FN void operator()(Thread t, const LossWork& work, Shared<T, dyn> kept) const {
    constexpr int lag = 3, held = 2;
    const int first = t.local.x * run, apart = t.block_size.x * run;
    const auto length = static_cast<int>(work.logits.shape[1]), whole = length & -run;
    const int end = tegel::min(static_cast<int>(kept.size()), whole);
    const int rest = first + (end - first + apart - 1) / apart * apart;
    const Index rows = work.logits.shape[0];
    const auto owns = [&](Index col) { return (col / run & (t.block_size.x - 1)) == t.local.x; };
    Summary<float> total{};
    Array<std::uint32_t, 4> words[held] = {};
    const auto widened = [&](int i) { return load_run<float, run>(reinterpret_cast<const T*>(&words[i])); };
    float logit = 0, weight = 0;
    Index label = 0;
    for (Index row = t.block.x - t.grid_size.x; row < rows; row += t.grid_size.x) {
      const Index next_row = row + t.grid_size.x;
      const bool writes = row >= 0, reads = next_row < rows;
      const T* const in = static_cast<const T*>(work.logits.data) + row * work.logits.strides[0];
      const T* const next = in + t.grid_size.x * work.logits.strides[0];
      T* const out = static_cast<T*>(work.gradient.data) + row * work.gradient.strides[0];
      const Index next_label = reads ? work.labels(next_row) : 0;
      const float scale = Rule::scale(total) * weight;
      const auto write = [&]<Index Count>(int j, const Array<float, Count>& x) {
        Array<T, Count> y;
        unroll<Count>([&](auto e) { y[e] = T(Rule::apply(x[e], total.centre, scale)); });
        store_run(out + j, y);
      };
      unroll<held>([&](auto i) {
        const int j = rest + int{i} * apart;
        if (j < whole && writes) write(j, widened(i));
        if (j < whole && reads) words[i] = load_run<std::uint32_t, 4>(reinterpret_cast<const std::uint32_t*>(next + j));
      });
      for (int j = rest + held * apart; j < length; j += apart) {
        if (writes) prefetch(in + j, 1);
        if (reads) prefetch(next + j, 1);
      }

      Summary<float> own{Rule::identity(), 0, 0, 1};
      int taken = first;
      const auto take_next = [&] { take(own, load_run<float, run>(&kept(taken))); };
      TEGEL_NO_UNROLL
      for (int j = first; j < end; j += apart) {
        if (writes) write(j, load_run<float, run>(&kept(j)));
        if (!reads) continue;
        copy_run_async<run>(&kept(j), next + j);
        commit_copies(t);
        if (j >= first + lag * apart) wait_copies<lag>(t), take_next(), taken += apart;
      }
      const auto pass = [&]<Index Count>(Const<Count>, int j) {
        Array<float, Count> later{};
        if (reads) later = load_run<float, Count>(next + j);
        if (writes) write(j, load_run<float, Count>(in + j));
        take(own, later);
      };
      for (int j = rest + held * apart; j < whole; j += apart) pass(Const<run>{}, j);
      for (int j = whole; j < length && owns(whole); ++j) pass(Const<1>{}, j);
      if (writes && owns(work.counts(label) ? label : 0)) work.finish<T>(t, row, label, total, logit, weight);
      if (!reads) return;

      label = next_label;
      weight = work.weight_of(next_row, label);
      if (owns(label)) logit = work.logit_at<T>(next_row, label);
      unroll<held>([&](auto i) {
        if (rest + int{i} * apart < whole) take(own, widened(i));
      });
      wait_copies(t);
      for (; taken < end; taken += apart) take_next();
      const float most = block_reduce(t, own.centre, Rule::Fold{});
      total = {most, block_reduce(t, own.spread * Rule::term(own.centre, most)), 0, 1};
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
