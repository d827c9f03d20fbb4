#pragma once

#include "tegel/base/slots.hpp"
#include "tegel/kernel/copy/copy.hpp"
#include "tegel/kernel/tiled/tiled.hpp"
#include "tegel/tensor/slice.hpp"

// The loop over tiles. It has four ways to fill a ring of stages:
//
//   TMA        Whichever warp leaves a stage last starts its next load, so no warp waits for another.
//   cp.async   All threads load. They wait at mbarriers, and so one warp may multiply while another loads.
//   any copy   All threads load, and meet once in each step.
//   the CPU    Reads a whole tile where it lies, and packs one that crosses an edge.
namespace TEGEL_NAMESPACE {
namespace detail {

/// One step's values, for structured bindings.
template <class... T>
struct LoopStep : Slots<std::make_integer_sequence<Index, sizeof...(T)>, T...> {
  template <std::size_t I>
  TEGEL_FN auto get() const {
    return slot<I>(*this);
  }
};

template <int Threads, bool Numbered, Index... I, class... Inputs>
class TileLoop<Threads, Numbered, std::integer_sequence<Index, I...>, Inputs...> {
 public:
  /// Step s takes tile number `first + s * stride` of each input.
  TEGEL_FN TileLoop(const Block<Threads>& blk, Index first, Index stride, Index count, const Inputs&... inputs)
      : blk_(blk), inputs_{{inputs}...}, first_(first), stride_(stride), count_(static_cast<int>(count)) {
    require(blk, count <= INT32_MAX - max_stages, "pipelined takes under 2^31 steps");
    (claim(*inputs.owner), ...);
    TEGEL_COLLECTIVE("pipelined", blk, first, stride, count);
    if constexpr (arch::is_checked) report();
    blk.barrier();
    if constexpr (may_use_mbarriers) {
      if (by_mbarriers()) set_up();
    }
    if constexpr (by_async_copies && are_lines) find_steady_steps();
  }

  TileLoop(const TileLoop&) = delete;
  TileLoop& operator=(const TileLoop&) = delete;

  /// A loop that is left early still has loads on their way.
  TEGEL_FN ~TileLoop() noexcept(false) {
    ((slot<I>(inputs_).owner->is_busy_ = false), ...);
    if (!arch::real_threads || step_ >= count_ || arch::is_unwinding()) return;
    if constexpr (may_use_mbarriers) {
      if (by_mbarriers()) {
        const int end = by_async_copies ? started_ : tegel::min(count_, step_ + stages());
        TEGEL_NO_UNROLL
        for (; step_ < end; advance()) wait_until_landed();
        return;
      }
    }
    wait_copies(blk_);
  }

  struct End {};
  struct Iterator {
    TileLoop* loop;
    TEGEL_FN bool operator!=(End /*end*/) const { return loop->step_ < loop->count_; }
    TEGEL_FN auto operator*() const { return loop->acquire(); }
    TEGEL_FN void operator++() const { loop->release(); }
  };
  TEGEL_FN Iterator begin() { return Iterator{this}; }
  TEGEL_FN static End end() { return {}; }

 private:
  static constexpr bool may_use_tma = arch::real_threads && arch::is_like_cuda && arch::has_tma &&
                                      Threads % warp_size == 0 && (Inputs::owner_type::suits_tma && ...);
  static constexpr bool by_async_copies = arch::has_async_copy && !arch::has_tma && Threads % warp_size == 0;
  static constexpr bool may_use_mbarriers = may_use_tma || by_async_copies;
  static constexpr bool are_lines = (Inputs::is_line && ...);

  TEGEL_FN bool by_tma() const { return (slot<I>(inputs_).owner->by_tma_ && ...); }
  TEGEL_FN bool by_mbarriers() const { return by_async_copies || by_tma(); }
  TEGEL_FN int stages() const {
    constexpr int first = NthType<0, Inputs...>::type::owner_type::most_stages;
    int fewest = slot<0>(inputs_).owner->stages_;
    ((fewest =
          Inputs::owner_type::most_stages < first ? tegel::min(fewest, int{Inputs::owner_type::most_stages}) : fewest),
     ...);
    return fewest;
  }
  TEGEL_FN RingControl& control() const { return slot<0>(inputs_).owner->control(); }
  TEGEL_FN std::uint64_t* landed(int stage) const { return &control().landed[stage].state; }
  TEGEL_FN std::uint64_t* left(int stage) const { return &control().left[stage].state; }
  TEGEL_FN Index number_of(int step) const { return first_ + step * stride_; }

  template <class Owner>
  TEGEL_FN void claim(const Owner& owner) const {
    require(blk_, !owner.is_busy_,
            "a Tiled feeds one input of one loop at a time; give the kernel a second Tiled for that tensor");
    owner.is_busy_ = true;
  }

  TEGEL_FN void report() const {
    [[maybe_unused]] const char* reason = "";
    if (arch::running_sm() >= 90 && !(may_use_tma && by_tma())) {
      if (!may_use_tma) {
        reason = "TMA needs whole warps, and tiles of up to 256 rows, each of a multiple of 16 bytes";
      } else if (((slot<I>(inputs_).owner->view().stride(-1) != 1) || ...)) {
        reason = "TMA needs stride 1 along the last axis; pass an input as it is stored, and transpose its tiles";
      } else {
        reason = "TMA needs rows that start at multiples of 16 bytes; pad an input's rows, or profile at such sizes";
      }
    } else if (stages() == 1 && arch::running_sm() >= 80) {
      reason = "the launch has one stage, so loads do not overlap work; smaller tiles get more";
    }
    TEGEL_TELL_CHECKER(note_instructions("pipelined", may_use_tma && by_tma() ? "TMA" : "copy and a barrier", reason));
  }

  TEGEL_FN void advance() {
    ++step_;
    if (++stage_ < stages()) return;
    stage_ = 0;
    round_ ^= 1;
  }

  TEGEL_FN auto acquire() {
    if constexpr (!arch::real_threads) {
      return values(read_or_pack(slot<I>(inputs_))...);
    } else if constexpr (by_async_copies) {
      start_async_copies();
      wait_until_landed();
      return values(slot<I>(inputs_).owner->landed_stage(stage_)...);
    } else {
      bool has_landed = false;
      if constexpr (may_use_tma) {
        has_landed = by_tma();
        if (has_landed) {
          wait_until_landed();
          clear_spare_rows();
        }
      }
      if (!has_landed) copy_ahead();
      return values(slot<I>(inputs_).owner->landed_stage(stage_)...);
    }
  }

  template <class... Tiles>
  TEGEL_FN auto values(const Tiles&... tiles) const {
    if constexpr (Numbered) {
      return LoopStep<Index, Tiles...>{{{number_of(step_)}, {tiles}...}};
    } else if constexpr (sizeof...(Tiles) == 1) {
      return (tiles, ...);
    } else {
      return LoopStep<Tiles...>{{{tiles}...}};
    }
  }

  TEGEL_FN void release() {
    if constexpr (may_use_tma) {
      if (by_tma() && step_ + stages() < count_) {
        arch::warp_barrier();
        if (arch::is_elected_in_warp(thread_of(blk_).lane())) {
          if (arch::comes_last(&control().leavers[stage_], Threads / warp_size)) {
            arch::fence_async();
            load_by_tma(step_ + stages(), stage_);
          }
        }
        arch::reconverge();
      }
    } else if constexpr (by_async_copies) {
      arch::warp_barrier();
      if (thread_of(blk_).lane() == 0) arch::arrive_once(left(stage_));
    }
    advance();
  }

  /// Every loop over an input sets up all of its mbarriers, since they are retired together.
  TEGEL_FN void set_up() const {
    if (arch::is_elected(thread_of(blk_).number())) {
      const int all = slot<0>(inputs_).owner->stages_;
      retire_barriers(control().landed[0], all);
      if constexpr (by_async_copies) retire_barriers(control().left[0], all);
      TEGEL_NO_UNROLL
      for (int stage = 0; stage < all; ++stage) {
        arch::init_barrier(landed(stage), may_use_tma ? 1 : Threads);
        if constexpr (may_use_tma) {
          control().leavers[stage] = 0;
        } else {
          arch::init_barrier(left(stage), Threads / warp_size);
        }
      }
      if constexpr (may_use_tma) {
        arch::publish_barriers();
        arch::fence_async_global();
        TEGEL_NO_UNROLL
        for (int step = 0; step < tegel::min(stages(), count_); ++step) load_by_tma(step, step);
      }
    }
    arch::reconverge();
    blk_.barrier();
  }

  TEGEL_FN void load_by_tma(int step, int stage) const {
    constexpr int bytes = (0 + ... + TmaSource<typename Inputs::owner_type::Stage>::tile_bytes);
    const Thread me = thread_of(blk_);
    Mbarrier& barrier = control().landed[stage];
    const auto load_one = [&](const auto& input) {
      load_async(me, input.owner->mapped(input.where(number_of(step))), input.owner->stage(stage), barrier);
    };
    arrive_expecting(me, barrier, bytes);
    (load_one(slot<I>(inputs_)), ...);
  }

  TEGEL_FN void wait_until_landed() const { arch::wait_barrier(landed(stage_), round_); }

  /// TMA brings whole tiles, also where `TileRows` wants fewer rows.
  TEGEL_FN void clear_spare_rows() const {
    bool has_cleared = false;
    const auto clear = [&]<class Input>(const Input& input) {
      using Owner = typename Input::owner_type;
      if constexpr (std::is_same_v<decltype(input.where(Index{})), TileRows<Owner::rank>>) {
        const auto stage = input.owner->stage(stage_);
        const Index kept = tegel::max(input.where(number_of(step_)).count, 0);
        if (kept >= stage.extent(0)) return;
        share_out<1>(blk_, Coord<2>(stage.extent(0) - kept, stage.extent(1)),
                     [&](const Coord<2>& at) { stage(kept + at[0], at[1]) = zero_of(*input.owner); });
        has_cleared = true;
      }
    };
    (clear(slot<I>(inputs_)), ...);
    if (!has_cleared) return;
    arch::fence_async();
    blk_.barrier();
  }

  TEGEL_FN int steps_ahead() const { return stages() < 3 ? stages() - 1 : tegel::min(stages() - 2, 3); }

  /// With three stages or more, the one that is filled was left before the last step's barrier.
  TEGEL_FN void copy_ahead() {
    if (stages() < 3) meet();
    TEGEL_NO_UNROLL
    for (; started_ <= step_ + steps_ahead(); count_start()) {
      if (started_ < count_) copy_any();
      commit_copies(blk_);
    }
    const int ahead = steps_ahead();
    if (ahead >= 2) {
      ahead == 2 ? wait_copies<2>(blk_) : wait_copies<3>(blk_);
    } else {
      ahead == 1 ? wait_copies<1>(blk_) : wait_copies<0>(blk_);
    }
    if constexpr (arch::is_like_cuda && arch::has_wgmma) arch::fence_async();
    meet();
  }

  TEGEL_FN bool has_whole_tiles(int step) const {
    return step < count_ && (slot<I>(inputs_).owner->is_whole(slot<I>(inputs_).where(number_of(step))) && ...);
  }

  /// Along a row or a column, all tiles between two whole ones are whole.
  TEGEL_FN void find_steady_steps() {
    const int last = count_ > 0 && has_whole_tiles(count_ - 1) ? count_ - 1 : count_ - 2;
    if (last > 1 && has_whole_tiles(1) && has_whole_tiles(last)) steady_end_ = last + 1 - steps_ahead();
  }

  TEGEL_FN void start_async_copies() {
    if (are_lines && step_ > 0 && step_ < steady_end_) return start_async<true>();
    TEGEL_NO_UNROLL
    while (started_ <= step_ + steps_ahead() && started_ < count_)
      has_whole_tiles(started_) ? start_async<true>() : start_async<false>();
  }

  template <bool Whole>
  TEGEL_FN void start_async() {
    arch::wait_barrier(left(free_stage_), free_round_);
    if constexpr (Whole) {
      copy_each([&](const auto& input, const auto& at, const auto& to) { copy_async(blk_, input.whole(at), to); });
    } else {
      copy_any();
    }
    arch::arrive_after_copies(landed(free_stage_));
    count_start();
  }

  TEGEL_FN void count_start() {
    ++started_;
    if (++free_stage_ < stages()) return;
    free_stage_ = 0;
    free_round_ ^= 1;
  }

  /// Calls copy_one(input, tile, stage) for each input of the next step to start.
  template <class F>
  TEGEL_FN void copy_each(F copy_one) const {
    (copy_one(*slot<I>(inputs_).owner, slot<I>(inputs_).where(number_of(started_)),
              slot<I>(inputs_).owner->stage(free_stage_)),
     ...);
  }

  /// The compiler would keep this code's addresses in registers throughout the loop, if it knew the thread's number.
  TEGEL_FN void copy_any() const {
    const Block<Threads> blk = ScopeAccess::shifted(blk_, Threads % warp_size == 0 ? arch::opaque_zero() : 0);
    copy_each([&](const auto& input, const auto& at, const auto& to) {
      copy_async(blk, input.in_place(at), to, fill(zero_of(input)));
    });
  }

  /// TMA needs no such barrier. So for the checker it orders only this step's stage and the last one's.
  TEGEL_FN void meet() const {
    if constexpr (arch::is_checked) {
      arch::rendezvous();
      for (int back = 0; back < 2 && thread_of(blk_).number() == 0; ++back) {
        const int stage = (stage_ + stages() - back) % stages();
        (hooks::checker::hand_over(slot<I>(inputs_).owner->stage(stage).data(), Inputs::owner_type::stage_bytes), ...);
      }
      arch::rendezvous();
    } else {
      blk_.barrier();
    }
  }

  template <class Owner>
  TEGEL_FN static auto zero_of(const Owner& /*input*/) {
    return typename Owner::value_type{};
  }

  template <class Input>
  TEGEL_FN auto read_or_pack(const Input& input) const {
    using Stage = typename Input::owner_type::Stage;
    using L = Strided<Stage::capacity(0), Stage::capacity(1)>;
    using Read = Tensor<const typename Stage::value_type, L>;
    const auto part = input.owner->in_place(input.where(number_of(step_)));
    if (is_interior(part)) return Read(Trusted{}, part.data(), L(Trusted{}, part.shape(), part.strides()));
    const Tensor<typename Stage::value_type, RowMajor<Stage::capacity(0), Stage::capacity(1)>> packed(
        Trusted{}, input.owner->stage(0).data(), {});
    copy(blk_, part, packed, fill(zero_of(*input.owner)));
    return Read(packed);
  }

  Block<Threads> blk_;
  Slots<std::integer_sequence<Index, I...>, Inputs...> inputs_;
  Index first_;
  Index stride_;
  int count_;
  int step_ = 0;
  /// Where the current step lies in the ring, and the parity of the rounds before it.
  int stage_ = 0;
  int round_ = 0;
  /// The steps whose copies have started, the stage for the next, and the parity of the round that last used it.
  int started_ = 0;
  int free_stage_ = 0;
  int free_round_ = 1;
  /// The steps from 1 up to this one each start the copies of one step of whole tiles.
  int steady_end_ = 0;
};

template <bool Numbered, int Threads, class... Inputs>
TEGEL_FN auto tile_loop(const Block<Threads>& blk, Index first, Index stride, Index count, const Inputs&... inputs) {
  return TileLoop<Threads, Numbered, std::make_integer_sequence<Index, sizeof...(Inputs)>, Inputs...>(
      blk, first, stride, count, inputs...);
}

/// Spares a loop that has been refused a second error.
struct NoLoop {
  TEGEL_FN static const int* begin() { return nullptr; }
  TEGEL_FN static const int* end() { return nullptr; }
};

template <class X>
inline constexpr bool is_range = false;
template <class Begin, class End, class Stride>
inline constexpr bool is_range<Range<Begin, End, Stride>> = true;

}  // namespace detail

namespace block_level {

/// `for (const auto [x, y] : pipelined(blk, a.row(i), b.col(j)))` gives the block one tile of each input at each step,
/// while later ones load. A tile is read-only, has its full shape with zeros past the tensor's edges, and lasts until
/// the step ends. With a `Range` first, the loop takes the tiles of those numbers, and gives the number before them.
/// It starts with a barrier of the block.
template <Scope S, class First, class... Inputs>
TEGEL_FN auto pipelined(const S& blk, const First& first, const Inputs&... inputs) {
  constexpr bool is_block = std::is_same_v<S, Block<tegel::max(detail::static_threads<S>, 1)>>;
  constexpr bool has_inputs = (detail::is_tile_sequence<First> || (detail::is_range<First> && sizeof...(Inputs) > 0)) &&
                              (detail::is_tile_sequence<Inputs> && ...);
  static_assert(is_block, "pipelined needs a whole Block; declare the kernel with Block<128> blk or the like");
  static_assert(
      has_inputs,
      "pipelined takes rows or columns of Tiled parameters: declare Tiled<const bf16, 128, 64> a, and pass a.row(i)");
  if constexpr (!is_block || !has_inputs) {
    return detail::NoLoop{};
  } else if constexpr (detail::is_range<First>) {
    const auto begin = static_cast<Index>(first.begin);
    const auto end = static_cast<Index>(first.end);
    const auto stride = static_cast<Index>(first.step);
    require(blk, stride != 0, "a range's step must not be 0");
    const bool is_empty = stride > 0 ? end <= begin : end >= begin;
    return detail::tile_loop<true>(blk, begin, stride, is_empty ? 0 : detail::range_length(begin, end, stride),
                                   inputs...);
  } else {
    require(blk, ((inputs.count == first.count) && ...),
            "the inputs of pipelined differ in their numbers of tiles:", first.count, inputs.count...);
    return detail::tile_loop<false>(blk, 0, 1, first.count, first, inputs...);
  }
}

}  // namespace block_level
}  // namespace TEGEL_NAMESPACE

template <class... T>
struct std::tuple_size<tegel::detail::LoopStep<T...>> : std::integral_constant<std::size_t, sizeof...(T)> {};

template <std::size_t I, class... T>
struct std::tuple_element<I, tegel::detail::LoopStep<T...>> {
  using type = typename tegel::detail::NthType<I, T...>::type;
};
