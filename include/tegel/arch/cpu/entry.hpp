#pragma once

#include <utility>

#include "tegel/arch/place.hpp"
#include "tegel/base/scheduler_hooks.hpp"

// The loops that run a kernel's threads on the CPU. The kernel is inlined into them, so that they vectorise.
#if defined(__OPTIMIZE__) && !defined(TEGEL_REAL_THREADS)
#define TEGEL_INLINE_CALLEES __attribute__((flatten))
#else
#define TEGEL_INLINE_CALLEES
#endif

namespace TEGEL_NAMESPACE::detail::arch {

template <auto F, class... Arguments>
inline void call_on_cpu(Function<F>, const Arguments&... arguments) {
  F(arguments...);
}

template <class Object, class... Arguments>
inline void call_on_cpu(const Object& object, const Arguments&... arguments) {
  object(arguments...);
}

/// One launch. Its loops work on a copy, which the compiler knows that no kernel's store can change.
template <class Call>
struct CpuWork {
  Geometry grid;
  Call call;

  hooks::CpuGrid plan(std::size_t shared_bytes) const {
    hooks::CpuGrid plan{
        {grid.blocks.x, grid.blocks.y, grid.blocks.z}, 1, true, shared_bytes, nullptr, this, copy, destroy};
    plan.cluster[0] = grid.cluster.x;
    plan.cluster[1] = grid.cluster.y;
    plan.cluster[2] = grid.cluster.z;
    if constexpr (Call::threads > 0 && !cpu_runs_real_threads) {
      plan.run = run_whole_block;
      plan.is_whole_block = true;
    } else {
      plan.threads = grid.threads.x * grid.threads.y * grid.threads.z;
      plan.run = run_threads;
    }
    if constexpr (Call::may_be_exact) {
      if (grid.exact.x > 0) {
        const auto run = grid.exact.x <= INT32_MAX ? run_stretch<int> : run_stretch<Index>;
        plan = {{ceil_div(total(), stretch()), 1, 1}, 1, false, 0, run, this, copy, destroy};
      }
    }
    return plan;
  }

 private:
  static const void* copy(const void* work) {
    const CpuWork& self = *static_cast<const CpuWork*>(work);
    return new CpuWork{self.grid, self.call};
  }
  static void destroy(const void* work) { delete static_cast<const CpuWork*>(work); }

  [[gnu::always_inline]] static bool measures(hooks::BlockState& state) {
    if (!state.only_measures) return false;
    state.frame_end = hooks::stack_pointer() + sizeof(CpuWork);
    return true;
  }

  template <Index... I>
  void run(const Place& place, [[maybe_unused]] unsigned char* arena, std::integer_sequence<Index, I...>) const {
    call_on_cpu(call.kernel, call.scope(place), call.argument(Const<I>{}, arena)...);
  }

  TEGEL_INLINE_CALLEES static void run_whole_block(const void* work, hooks::BlockState& state) {
    if (measures(state)) return;
    const CpuWork self = *static_cast<const CpuWork*>(work);
    state.next = hooks::ThreadNumber{1};
    const Xyz<Index> block{state.index[0], state.index[1], state.index[2]};
    self.run(place_of({0, 0, 0}, block, self.grid.threads, self.grid.blocks, nullptr), state.shared,
             typename Call::Indices{});
  }

  TEGEL_INLINE_CALLEES static void run_threads(const void* work, hooks::BlockState& state) {
    if (measures(state)) return;
    const CpuWork self = *static_cast<const CpuWork*>(work);
    const Xyz<int> size = self.grid.threads;
    const Xyz<Index> block{state.index[0], state.index[1], state.index[2]};
    unsigned char* const arena = state.shared;
    const int first = static_cast<int>(state.next);
    for (int row = first / size.x, from = first % size.x; row < size.y * size.z; ++row, from = 0) {
      const int y = row % size.y;
      const int z = row / size.y;
      for (int x = from; x < size.x; ++x) {
        // Putting the old value back lets the compiler drop both stores around a kernel that never blocks.
        const hooks::ThreadNumber old = state.next;
        const hooks::ThreadNumber next{row * size.x + x + 1};
        state.next = next;
        self.run(place_of({x, y, z}, block, size, self.grid.blocks, nullptr), arena, typename Call::Indices{});
        if (state.next != next) return;
        state.next = old;
      }
    }
    state.next = hooks::ThreadNumber{size.x * size.y * size.z};
  }

  // `Grid::over` ignores blocks: workers take long stretches of threads, in row-major order.
  Index total() const { return grid.exact.x * grid.exact.y * grid.exact.z; }
  Index stretch() const {
    constexpr Index longest = 1 << 16;
    return total() / 256 < longest ? round_up(total() / 256 + 1, 64) : longest;
  }

  /// With an int as `Column`, a kernel that says `int i = t.global.x` vectorises too.
  template <class Column>
  TEGEL_INLINE_CALLEES static void run_stretch(const void* work, hooks::BlockState& state) {
    if (measures(state)) return;
    const CpuWork self = *static_cast<const CpuWork*>(work);
    const Xyz<int> size = self.grid.threads;
    const Xyz<Index> ends = self.grid.exact;
    const int shift = __builtin_ctz(size.x);
    state.next = hooks::ThreadNumber{1};
    const Index first = state.index[0] * self.stretch();
    Index left = self.total() - first < self.stretch() ? self.total() - first : self.stretch();
    for (Index row = first / ends.x, from = first % ends.x; left > 0; ++row, left -= ends.x - from, from = 0) {
      const Index y = row % ends.y;
      const Index z = row / ends.y;
      const auto to = static_cast<Column>(from + left < ends.x ? from + left : ends.x);
      for (auto x = static_cast<Column>(from); x < to; ++x) {
        const Xyz<int> local{static_cast<int>(x & (size.x - 1)), static_cast<int>(y & (size.y - 1)), 0};
        self.run({local, {x >> shift, y / size.y, z}, {x, y, z}, size, self.grid.blocks, nullptr, true}, nullptr,
                 typename Call::Indices{});
      }
    }
  }
};

}  // namespace TEGEL_NAMESPACE::detail::arch
