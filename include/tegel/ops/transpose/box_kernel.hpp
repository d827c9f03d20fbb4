#pragma once

#include "tegel/kernel/copy/copy.hpp"
#include "tegel/ops/transpose/gather_kernel.hpp"

// Permuted copies of tensors with short axes or odd lengths, on a GPU. A block takes a box of elements, which lies in
// each tensor as some chunks without gaps. Wherever those start, both sides move aligned runs of 16 bytes.
namespace TEGEL_NAMESPACE::ops::detail {

/// Axes of a box that a number below 2^16 walks, the fastest first. It gives an offset in a tensor, and one in shared
/// memory.
struct BoxWalk {
  /// What each wrap of the axes before adds to the number times `steps`.
  struct Carry {
    /// 2^32 over the size of those axes, rounded up.
    unsigned reciprocal;
    int jumps[2];
  };

  int steps[2];
  int count;
  Carry carries[max_rank - 1];

  template <bool MayCarry>
  TEGEL_FN Array<int, 2> offsets(unsigned number) const {
    Array<int, 2> at{{static_cast<int>(number) * steps[0], static_cast<int>(number) * steps[1]}};
    TEGEL_NO_UNROLL
    for (int i = 0; MayCarry && i < count; ++i) {
      const auto wraps = static_cast<int>(mul_hi(number, carries[i].reciprocal));
      unroll<2>([&](auto side) { at[side] += wraps * carries[i].jumps[side]; });
    }
    return at;
  }
};

struct Boxes {
  static constexpr int most_threads = 256;

  /// An axis that takes several boxes. They start `step` apart, and overlap where their `size` is more.
  struct Cut {
    int extent, step, size;
  };

  /// A number that is smaller for a box at the tensors' edge: a sum of its sizes along the cuts, each times a factor.
  struct Clipped {
    int factors[2], rest;
    TEGEL_FN int of(const int (&sizes)[2]) const { return factors[0] * sizes[0] + factors[1] * sizes[1] + rest; }
  };

  struct Chunks {
    Clipped length, count;
    BoxWalk starts;
  };

  const void* in;
  void* out;
  /// The input's elements if it has no gaps, so that a run may reach past its chunk. Otherwise 0.
  Index readable;
  Cut cuts[2];
  /// The runs that an input chunk may touch.
  Divisor runs;
  /// Threads take a `segment` of neighbouring runs from each of the output's `chunks` in turn.
  Divisor segment, chunks;
  /// A power of two: an output chunk's runs count from a multiple of so many elements. `lead` is the most by which
  /// that lies before a chunk.
  int boundary, lead;
  /// If not 0, the length of an output chunk before its overlap. Boxes then part at a boundary, and so write whole
  /// sectors.
  int own_length;
  /// From this bit on, an offset in shared memory swizzles its 16 bytes among 128.
  int swizzle;
  Chunks loads, stores;
  /// Along an output chunk, with its second offset in bytes.
  BoxWalk along;
  /// Those of the first run's elements.
  int in_a_run[16];
  /// The first two axes are the cuts.
  AxisWalk boxes;
};

/// What is known of the boxes when their kernel is compiled.
struct BoxForm {
  /// Chunks of the input, or of the output, are whole aligned runs.
  static constexpr int loads_runs = 1, stores_runs = 2;
  /// The chunks of either side lie along one axis.
  static constexpr int flat = 4;
  /// So does each of the output's.
  static constexpr int straight = 8;
  /// In shared memory, the elements of all of the output's runs lie alike.
  static constexpr int alike = 16;
};

inline constexpr KernelTemplate permute_boxes{"PermuteBoxes", 2, 1, "tegel/ops/transpose/box_kernel.hpp"};

/// In shared memory, each input chunk lies as far from an aligned run as it does in the input.
template <class T, class Out, int Form = 0>
struct PermuteBoxes {
  static constexpr KernelId id = permute_boxes(dtype_of<T>, dtype_of<Out>, Form);
  static constexpr LaunchOptions options{Boxes::most_threads, 0, Target::gpu};
  static constexpr int in_run = run_length(sizeof(T), 1);
  static constexpr int out_run = run_length(sizeof(Out), 1);
  static constexpr bool loads_runs = (Form & BoxForm::loads_runs) != 0,
                        stores_runs = (Form & BoxForm::stores_runs) != 0;
  static constexpr bool flat = (Form & BoxForm::flat) != 0, straight = (Form & BoxForm::straight) != 0;
  static constexpr bool alike = (Form & BoxForm::alike) != 0;

  TEGEL_FN void operator()(Thread t, const Boxes& work, Shared<T, dyn> staged) const {
    auto number = static_cast<unsigned>(t.block.x);
    const Coord<2> start = work.boxes.offsets(number);
    int firsts[2], sizes[2];
    unroll<2>([&](auto i) {
      firsts[i] = static_cast<int>(work.boxes.axes[i].extent.take(number)) * work.cuts[i].step;
      sizes[i] = tegel::min(work.cuts[i].extent - firsts[i], work.cuts[i].size);
    });
    const auto cell = [&](int byte) {
      if constexpr (16 % sizeof(T) == 0) byte ^= byte >> work.swizzle & 0x70;
      return reinterpret_cast<T*>(reinterpret_cast<char*>(staged.data()) + byte);
    };
    const T* const in = static_cast<const T*>(work.in) + start[0];
    load(t, work, in, start[0], sizes, cell);
    commit_copies(t);
    wait_copies(t);
    t.barrier();
    store(t, work, static_cast<Out*>(work.out) + start[1], loads_runs ? 0 : place_of(in) & (in_run - 1), firsts[0] == 0,
          sizes, cell);
  }

 private:
  template <class E>
  TEGEL_FN static int place_of(const E* element) {
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(element) / sizeof(E) % 128);
  }

  template <class Cell>
  TEGEL_FN static void load(const Thread& t, const Boxes& work, const T* in, Index offset, const int (&sizes)[2],
                            Cell cell) {
    const int lead = loads_runs ? 0 : place_of(in) & (in_run - 1);
    const int length = work.loads.length.of(sizes);
    const bool is_dense = work.readable > 0;
    const int least = is_dense ? -static_cast<int>(tegel::min(offset, in_run)) : 0;
    const int most = (is_dense ? static_cast<int>(tegel::min(work.readable - offset, INT32_MAX)) : length) - in_run;
    const unsigned all = work.loads.count.of(sizes) * work.runs.value;
    TEGEL_NO_UNROLL
    for (unsigned unit = t.local.x; unit < all; unit += t.block_size.x) {
      unsigned chunk = unit;
      const auto run = static_cast<int>(work.runs.take(chunk));
      const Array<int, 2> at = work.loads.starts.template offsets<!flat>(chunk);
      const int first = run * in_run - (loads_runs ? 0 : (lead + at[0]) & (in_run - 1));
      if (first >= length) continue;
      const T* const from = in + (at[0] + first);
      T* const to = cell((lead + at[1] + first) * int{sizeof(T)});
      if (const int place = is_dense ? at[0] + first : first; loads_runs || (place >= least && place <= most)) {
        copy_run_async<in_run>(to, from);
      } else {
        TEGEL_UNROLL
        for (int e = 0; e < in_run; ++e) {
          if (first + e >= 0 && first + e < length) copy_run_async<1>(to + e, from + e);
        }
      }
    }
  }

  template <class Cell>
  TEGEL_FN static void store(const Thread& t, const Boxes& work, Out* out, int staged_lead, bool is_first,
                             const int (&sizes)[2], Cell cell) {
    const int length = work.stores.length.of(sizes);
    const unsigned count = work.stores.count.of(sizes);
    const bool overlaps = !stores_runs && work.own_length > 0;
    const int mask = stores_runs ? 0 : work.boundary - 1;
    const int own = overlaps ? tegel::min(work.own_length, length) : length;
    const bool skips = overlaps && !is_first;
    const int span = skips || stores_runs ? own : own + work.lead;
    const int end = overlaps ? (span + mask) & ~mask : span;
    TEGEL_NO_UNROLL
    for (unsigned unit = t.local.x;; unit += t.block_size.x) {
      unsigned segment = unit;
      const unsigned run = work.segment.take(segment);
      const unsigned chunk = work.chunks.take(segment);
      const auto reach = static_cast<int>(segment * work.segment.value * out_run);
      if (reach >= end) break;
      const Array<int, 2> at = work.stores.starts.template offsets<!flat>(chunk);
      const int lead = place_of(out) + at[0];
      const int first = reach + static_cast<int>(run) * out_run + (skips ? -lead & mask : -(lead & mask));
      const auto last = static_cast<unsigned>(tegel::min(own + (-(lead + own) & mask), length) - 1);
      if (chunk >= count || first > static_cast<int>(last) || first + out_run <= 0) continue;
      const int base = (staged_lead + at[1]) * int{sizeof(T)};
      constexpr int found = alike ? 1 : out_run;
      unsigned places[found];
      int bytes[found];
      TEGEL_UNROLL
      for (int e = 0; e < found; ++e) {
        places[e] = stores_runs ? first + e : tegel::min(static_cast<unsigned>(first + e), last);
        bytes[e] = base + static_cast<int>(places[e]) * work.along.steps[1];
      }
      TEGEL_NO_UNROLL
      for (int i = 0; !straight && i < work.along.count; ++i) {
        const BoxWalk::Carry carry = work.along.carries[i];
        TEGEL_UNROLL
        for (int e = 0; e < found; ++e)
          bytes[e] += static_cast<int>(mul_hi(places[e], carry.reciprocal)) * carry.jumps[1];
      }
      Array<Out, out_run> values;
      TEGEL_UNROLL
      for (int e = 0; e < out_run; ++e)
        values[e] = element_as<Out>(*cell(alike ? bytes[0] + work.in_a_run[e] : bytes[e % found]));
      Out* const to = out + (at[0] + first);
      if (stores_runs || (first >= 0 && first + out_run - 1 <= static_cast<int>(last))) {
        store_run(to, values);
      } else {
        TEGEL_UNROLL
        for (int e = 0; e < out_run; ++e) {
          if (static_cast<unsigned>(first + e) <= last) to[e] = values[e];
        }
      }
    }
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
