#pragma once

#include "tegel/kernel/scope.hpp"
#include "tegel/plan/kit.hpp"

// out = f(in), element by element, for any strides.
namespace TEGEL_NAMESPACE::ops::detail {

enum class MapRule { copy, leaky_relu, fill };

/// Both tensors as rows of `length` elements, `steps` apart.
struct MapArguments {
  static constexpr int threads = 128;
  static constexpr int runs_a_thread = 2;
  /// The elements that a CPU's worker takes at once.
  static constexpr Index task = 16384;
  TEGEL_FN static constexpr int run_for(int in_bytes, int out_bytes) { return min(run_length(in_bytes, out_bytes), 8); }

  const void* in;
  void* out;
  Batches<2> rows;
  Index length;
  Coord<2> steps;
  /// On a GPU a row has `runs` runs, from `lead` elements before its start on, so that the output's are aligned.
  Index runs = 0;
  Index lead = 0;
};

inline constexpr KernelTemplate map_runs{"MapRuns", 2, 1, "tegel/ops/elementwise/kernels.hpp"};
inline constexpr KernelTemplate map_rows{"MapRows", 2, 1, "tegel/ops/elementwise/kernels.hpp"};

/// The rule's `Setting` is the value for `fill`, and otherwise the slope.
template <class T, class Out, int Rule>
struct MapFunction {
  static constexpr bool reads = MapRule{Rule} != MapRule::fill;
  using Setting = std::conditional_t<reads, Real, Out>;

  TEGEL_FN static Out apply([[maybe_unused]] const T& x, [[maybe_unused]] const Setting& setting) {
    if constexpr (MapRule{Rule} == MapRule::leaky_relu) {
      const auto wide = static_cast<Computed<T>>(x);
      return element_as<Out>(wide > 0 ? wide : setting.template as<Computed<T>>() * wide);
    } else if constexpr (reads) {
      return element_as<Out>(x);
    } else {
      return setting;
    }
  }
};

/// The GPU's kernel.
template <class T, class Out, int Rule>
struct MapRuns {
  static constexpr KernelId id = map_runs(dtype_of<T>, dtype_of<Out>, Rule);
  static constexpr LaunchOptions options{MapArguments::threads, 0, Target::gpu};
  static constexpr int run = MapArguments::run_for(sizeof(T), sizeof(Out));
  using Function = MapFunction<T, Out, Rule>;
  using Setting = typename Function::Setting;

  TEGEL_FN void operator()(Thread t, const MapArguments& work, const Setting& setting) const {
    constexpr int count = MapArguments::runs_a_thread;
    constexpr int apart = MapArguments::threads * run;
    const Index first = t.block.x * (count * MapArguments::threads) + t.local.x;
    const Index col = first * run - work.lead;
    const T* const in = static_cast<const T*>(work.in);
    Out* const out = static_cast<Out*>(work.out);
    const bool inside = work.rows.count() == 1 && col >= 0 && col + (count - 1) * apart + run <= work.length;
    if (inside && (!Function::reads || is_run(in + col, work.steps[0])) && is_run(out + col, work.steps[1])) {
      Array<T, run> values[count] = {};
      if constexpr (Function::reads) unroll<count>([&](auto i) { values[i] = load_run<T, run>(in + col + i * apart); });
      unroll<count>([&](auto i) { store_run(out + col + i * apart, mapped(values[i], setting)); });
      return;
    }
    TEGEL_NO_UNROLL
    for (int i = 0; i < count; ++i) map_anywhere(work, setting, first + i * MapArguments::threads);
  }

 private:
  template <class U>
  TEGEL_FN static bool is_run(const U* start, Index step) {
    return step == 1 && reinterpret_cast<std::uintptr_t>(start) % (run * sizeof(U)) == 0;
  }

  TEGEL_FN static Array<Out, run> mapped(const Array<T, run>& values, const Setting& setting) {
    Array<Out, run> results;
    unroll<run>([&](auto e) { results[e] = Function::apply(values[e], setting); });
    return results;
  }

  TEGEL_FN static void map_anywhere(const MapArguments& work, const Setting& setting, Index number) {
    if (number >= work.rows.count() * work.runs) return;
    const Index row = work.rows.count() == 1 ? 0 : number / work.runs;
    const Index col = (number - row * work.runs) * run - work.lead;
    const Coord<2> start = work.rows.offsets(row);
    const auto exists = [&](Index e) { return 0 <= col + e && col + e < work.length; };
    const bool whole = exists(0) && exists(run - 1);
    Array<T, run> values{};
    if constexpr (Function::reads) {
      const T* const in = static_cast<const T*>(work.in) + (start[0] + col * work.steps[0]);
      if (whole && is_run(in, work.steps[0])) {
        values = load_run<T, run>(in);
      } else {
        unroll<run>([&](auto e) {
          if (exists(e)) values[e] = in[e * work.steps[0]];
        });
      }
    }
    const Array<Out, run> results = mapped(values, setting);
    Out* const out = static_cast<Out*>(work.out) + (start[1] + col * work.steps[1]);
    if (whole && is_run(out, work.steps[1])) return store_run(out, results);
    unroll<run>([&](auto e) {
      if (exists(e)) out[e * work.steps[1]] = results[e];
    });
  }
};

/// The CPU's kernel.
template <class T, class Out, int Rule>
struct MapRows {
  static constexpr KernelId id = map_rows(dtype_of<T>, dtype_of<Out>, Rule);
  static constexpr LaunchOptions options{0, 0, Target::cpu};
  using Function = MapFunction<T, Out, Rule>;

  TEGEL_FN void operator()(Block<1> blk, const MapArguments& work, const typename Function::Setting setting) const {
    const Index first = blk.index.x * MapArguments::task;
    Index left = min(work.rows.count() * work.length - first, MapArguments::task);
    for (Index row = first / work.length, col = first % work.length; left > 0; ++row, col = 0) {
      const Index count = min(work.length - col, left);
      const Coord<2> start = work.rows.offsets(row);
      const T* const in = static_cast<const T*>(work.in) + (start[0] + col * work.steps[0]);
      Out* const out = static_cast<Out*>(work.out) + (start[1] + col * work.steps[1]);
      const auto sweep = [&](auto in_step, auto out_step) {
        for (Index i = 0; i < count; ++i) out[i * out_step] = Function::apply(in[i * in_step], setting);
      };
      work.steps == Coord<2>(1, 1) ? sweep(Const<1>{}, Const<1>{}) : sweep(work.steps[0], work.steps[1]);
      left -= count;
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
