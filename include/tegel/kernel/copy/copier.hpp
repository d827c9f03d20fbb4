#pragma once

#include "tegel/kernel/copy/run.hpp"
#include "tegel/kernel/for_each.hpp"

namespace TEGEL_NAMESPACE::detail {

/// Stands for the edge rule of a copy that has none.
struct NoEdge {};

/// Tells `tegel profile` how wide a copy's accesses are, and why if that is less than 16 bytes.
TEGEL_FN void report_copy([[maybe_unused]] bool is_async, [[maybe_unused]] int bytes,
                          [[maybe_unused]] const char* reason) {
#ifdef TEGEL_CHECKED
  static constexpr const char* texts[2][5] = {
      {"ld and st of 1 byte", "ld and st of 2 bytes", "ld and st of 4 bytes", "ld and st of 8 bytes",
       "ld and st of 16 bytes"},
      {"", "", "cp.async of 4 bytes", "cp.async of 8 bytes", "cp.async of 16 bytes"}};
  const int size = __builtin_ctz(bytes | 16);
  hooks::checker::note_instructions("copy", texts[is_async && arch::running_sm() >= 80][size], size < 4 ? reason : "");
#endif
}

/// How a block copies one tensor to another.
template <class From, class To, class Edge>
class Copier {
  using T = typename To::value_type;
  using FromLayout = typename From::layout_type;
  using ToLayout = typename To::layout_type;
  static constexpr int rank = To::rank;
  static constexpr bool has_edge = !std::is_same_v<Edge, NoEdge>;

 public:
  TEGEL_FN Copier(const From& from, const To& to, Edge edge) : from_(from), to_(to), edge_(edge) {}

  /// Returns whether copies may still be in flight.
  template <Scope S>
  TEGEL_FN bool run(const S& scope) const {
    if constexpr (runs_alone<S>) {
      copy_alone(scope);
      return false;
    } else {
      const Thread t = sharing_thread(scope);
      if constexpr (0 < static_threads<S> && is_short(static_threads<S>)) {
        if (is_full() && both_have_runs<widest()>()) {
          report<widest()>();
          copy_full<static_threads<S>>(t.number());
          return is_async<widest()>();
        }
        if constexpr (may_be_async<widest()> && is_fill<Edge> && steps_are_constant(static_threads<S>)) {
          if (is_async<widest()>() && fills_with_zero_bytes() && to_.shape() == runs<1>() &&
              both_have_runs<widest()>() && from_.extent(along) % widest() == 0) {
            report<widest()>();
            copy_zero_filled<static_threads<S>>(t.number());
            return true;
          }
        }
      }
      copy_any<widest()>(t);
      return is_async<widest()>();
    }
  }

 private:
  /// The static extent of the box that threads share out, or `dyn`.
  TEGEL_FN static constexpr Index capacity(Index axis) {
    return To::capacity(axis) != dyn || has_edge ? To::capacity(axis) : From::capacity(axis);
  }

  TEGEL_FN static constexpr Index static_size() {
    Index size = 1;
    for (int axis = 0; axis < rank; ++axis) size = size == dyn || capacity(axis) == dyn ? dyn : size * capacity(axis);
    return size;
  }

  /// The axis along which neighbouring threads go: one of stride 1. Where the two sides disagree, the side with
  /// run-time strides is taken to be global memory, where the order matters more.
  TEGEL_FN static constexpr Index choose_axis() {
    Index best = rank - 1;
    int most = 0;
    bool to_is_global = false;
    for (int axis = 0; axis < rank; ++axis) to_is_global |= ToLayout::static_stride(axis) == dyn;
    for (int axis = rank - 1; axis >= 0; --axis) {
      const int score = (FromLayout::static_stride(axis) == 1 ? 2 : 0) +
                        (ToLayout::static_stride(axis) == 1 ? 1 + 2 * static_cast<int>(to_is_global) : 0);
      if (score > most && capacity(axis) != 1) {
        best = axis;
        most = score;
      }
    }
    return best;
  }
  static constexpr Index along = choose_axis();

  TEGEL_FN static constexpr int widest() {
    const Index from = FromLayout::static_stride(along);
    const Index to = ToLayout::static_stride(along);
    if ((from != 1 && from != dyn) || (to != 1 && to != dyn)) return 1;
    return widest_run<T, typename From::value_type>(capacity(along) == dyn ? 16 : capacity(along));
  }

  /// Whether the box is static, and small enough to unroll.
  TEGEL_FN static constexpr bool is_short(int threads) {
    return static_size() > 0 && static_size() <= Index{32} * threads * widest();
  }

  /// The box, counted in runs of `Width`.
  template <int Width>
  TEGEL_FN Coord<rank> runs() const {
    Coord<rank> box;
    unroll<rank>([&]<Index I>(Const<I>) { box[I] = capacity(I) == dyn ? to_.extent(I) : Const<capacity(I)>::value; });
    box[along] = (box[along] + Width - 1) / Width;
    return box;
  }

  template <int Width, class Unsigned>
  TEGEL_FN Coord<rank> start_of_run(Unsigned number) const {
    Coord<rank> at = coordinate_of<along>(number, runs<Width>());
    at[along] *= Width;
    return at;
  }

  TEGEL_FN bool is_full() const { return from_.shape() == runs<1>() && to_.shape() == runs<1>(); }

  template <int Width>
  TEGEL_FN bool both_have_runs() const {
    return has_runs<Width>(from_, Const<along>{}) && has_runs<Width>(to_, Const<along>{});
  }

  template <int Width>
  static constexpr bool may_be_async = std::is_same_v<T, typename From::value_type>&& arch::copies_async<T, Width>;

  template <int Width>
  TEGEL_FN bool is_async() const {
    if constexpr (may_be_async<Width>) {
      return arch::is_shared(to_.data()) && arch::is_global(from_.data());
    } else {
      return false;
    }
  }

  template <int Width>
  TEGEL_FN void report() const {
    if constexpr (arch::is_checked) {
      constexpr int larger =
          sizeof(T) > sizeof(typename From::value_type) ? sizeof(T) : sizeof(typename From::value_type);
      report_copy(is_async<Width>(), Width * larger,
                  Width < widest()
                      ? "wider ones need stride 1 on both sides, and rows that start at multiples of 16 bytes"
                      : "wider ones need stride 1 along one axis on both sides, and rows of a multiple of 16 bytes");
    }
  }

  TEGEL_FN bool fills_with_zero_bytes() const {
    bool zero = is_fill<Edge>;
    if constexpr (is_fill<Edge>) {
      const auto bytes = bit_cast<Array<unsigned char, sizeof(T)>>(element_as<T>(edge_.value));
      for (const unsigned char byte : bytes.items) zero &= byte == 0;
    }
    return zero;
  }

  /// The element that belongs at a coordinate outside the source.
  TEGEL_FN T outside(const Coord<rank>& at) const {
    if constexpr (is_fill<Edge>) {
      return element_as<T>(edge_.value);
    } else {
      return element_as<T>(from_.load(at, edge_));
    }
  }

  /// Whether a thread's coordinates are its first one plus a constant, because `threads` runs fill whole rows.
  TEGEL_FN static constexpr bool steps_are_constant(Index threads) {
    Index inner = 1;
    for (int step = 0; step + 1 < rank; ++step) {
      inner *= capacity(axis_in_order(step, along, rank)) / (step == 0 ? widest() : 1);
      if (inner % threads != 0 && threads % inner != 0) return false;
    }
    return true;
  }

  /// No edge in sight: unrolled, unmasked, and with all of a batch's loads ahead of its stores.
  template <int Threads>
  TEGEL_FN void copy_full(int thread) const {
    constexpr int width = widest();
    constexpr unsigned count = static_size() / width;
    constexpr unsigned steps = (count + Threads - 1) / Threads;
    const auto active = [&](unsigned step) {
      return step < steps && (count % Threads == 0 || thread + step * Threads < count);
    };
    const auto address = [&](const auto& t, unsigned step) {
      if constexpr (steps_are_constant(Threads)) {
        return address_of(t, start_of_run<width>(static_cast<unsigned>(thread)), start_of_run<width>(step * Threads));
      } else {
        return &t(start_of_run<width>(thread + step * Threads));
      }
    };
    if constexpr (may_be_async<width>) {
      if (is_async<width>()) {
        const auto source = [&](unsigned step) -> const void* {
          if constexpr (steps_are_constant(Threads) && !FromLayout::is_nested && !is_swizzled<FromLayout>) {
            // Left to itself the compiler works each address out afresh, in registers that a product needs.
            const Index distance = from_.layout()(start_of_run<width>(step * Threads)) * Index{sizeof(T)};
            return arch::opaque(address(from_, 0)) + distance;
          } else {
            return address(from_, step);
          }
        };
        TEGEL_UNROLL
        for (unsigned step = 0; step < steps; ++step) {
          if (active(step)) arch::copy_async<width * sizeof(T)>(address(to_, step), source(step));
        }
        return;
      }
    }
    constexpr unsigned batch = steps < 8 ? steps : 8;
    TEGEL_UNROLL
    for (unsigned first = 0; first < steps; first += batch) {
      Array<T, width> loaded[batch] = {};
      TEGEL_UNROLL
      for (unsigned i = 0; i < batch; ++i) {
        if (active(first + i)) loaded[i] = load_run<T, width>(address(from_, first + i));
      }
      TEGEL_UNROLL
      for (unsigned i = 0; i < batch; ++i) {
        if (active(first + i)) store_run(address(to_, first + i), loaded[i]);
      }
    }
  }

  /// The source's edge falls between runs, and zeros lie past it: as `copy_full`, with one test for each run.
  template <int Threads>
  TEGEL_FN void copy_zero_filled(int thread) const {
    constexpr int width = widest();
    constexpr int bytes = width * sizeof(T);
    constexpr unsigned count = static_size() / width;
    const Coord<rank> start = start_of_run<width>(static_cast<unsigned>(thread));
    TEGEL_UNROLL
    for (unsigned first = 0; first < count; first += Threads) {
      if (count % Threads != 0 && first + thread >= count) break;
      const Coord<rank> step = start_of_run<width>(first);
      const bool present = from_.contains(start + step);
      arch::copy_async<bytes>(address_of(to_, start, step), present ? address_of(from_, start, step) : from_.data(),
                              present ? bytes : 0);
    }
  }

  /// Any shape, edge and alignment: halves the width until both sides allow it.
  template <int Width>
  TEGEL_FN void copy_any(const Thread& t) const {
    if constexpr (!always_has_runs<From, Width>(along) || !always_has_runs<To, Width>(along)) {
      if (!both_have_runs<Width>()) return copy_any<Width / 2>(t);
    }
    report<Width>();
    using Unsigned = std::conditional_t<static_size() != dyn && static_size() <= INT32_MAX, unsigned, std::uint64_t>;
    TEGEL_NO_UNROLL
    for (Unsigned number = t.number(), end = product(runs<Width>()); number < end; number += t.count()) {
      copy_run<Width>(start_of_run<Width>(number));
    }
  }

  /// How many of the `Width` elements from `at` lie inside `t`.
  template <int Width, class V>
  TEGEL_FN static int inside(const V& t, const Coord<rank>& at) {
    const Index rest = t.extent(along) - at[along];
    return t.contains(at) ? static_cast<int>(rest < Width ? rest : Width) : 0;
  }

  template <int Width>
  TEGEL_FN void copy_run(Coord<rank> at) const {
    const int wanted = inside<Width>(to_, at);
    const int present = inside<Width>(from_, at);
    if constexpr (may_be_async<Width>) {
      // The hardware could also read part of a run, but compute-sanitizer takes that for a read of all of it.
      if (is_async<Width>() && wanted == Width && (present == Width || (present == 0 && fills_with_zero_bytes()))) {
        return arch::copy_async<Width * sizeof(T)>(&to_(at), present > 0 ? &from_(at) : from_.data(),
                                                   present * int{sizeof(T)});
      }
    }
    if (wanted == Width && present == Width) return store_run(&to_(at), load_run<T, Width>(&from_(at)));
    TEGEL_NO_UNROLL
    for (int i = 0; i < wanted; ++i, ++at[along]) {
      if (i < present) {
        if constexpr (may_be_async<1>) {
          if (is_async<1>()) {
            arch::copy_async<sizeof(T)>(&to_(at), &from_(at));
            continue;
          }
        }
        to_(at) = element_as<T>(from_(at));
      } else if constexpr (has_edge) {
        to_(at) = outside(at);
      }
    }
  }

  template <Scope S>
  TEGEL_FN void copy_alone(const S& scope) const {
    const auto move = [&](const Coord<rank>& at) { to_(at) = element_as<T>(from_(at)); };
    if (static_size() != dyn && is_full()) return share_out<along>(scope, runs<1>(), move);
    Coord<rank> common = to_.shape();
    unroll<rank>(
        [&](auto axis) { common[axis] = from_.extent(axis) < common[axis] ? from_.extent(axis) : common[axis]; });
    share_out<along>(scope, common, move);
    if constexpr (has_edge) {
      if (common == to_.shape()) return;
      share_out<along>(scope, to_.shape(), [&](const Coord<rank>& at) {
        if (!from_.contains(at)) to_(at) = outside(at);
      });
    }
  }

  From from_;
  To to_;
  Edge edge_;
};

}  // namespace TEGEL_NAMESPACE::detail
