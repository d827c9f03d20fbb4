#pragma once

#include <utility>

#include "tegel/kernel/hopper/tma.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// One stage of a pipeline. Structured bindings take it apart into its tiles.
template <class... Tiles>
struct Stage {
  static constexpr int alignment = [] {
    int most = shared_alignment;
    ((most = start_alignment<Tiles> > most ? start_alignment<Tiles> : most), ...);
    return most;
  }();

  /// Where tile number `end` starts; for their count, the bytes of a stage.
  TEGEL_FN static constexpr int offset(int end) {
    const Index sizes[] = {(typename Tiles::layout_type().max_offset() + 1) *
                           Index{sizeof(typename Tiles::value_type)}...};
    Index bytes = 0;
    for (int i = 0; i < end; ++i) bytes += round_up(sizes[i], alignment);
    return static_cast<int>(bytes);
  }

  template <std::size_t I>
  TEGEL_FN auto get() const {
    using Tile = typename NthType<I, Tiles...>::type;
    constexpr int first = offset(I);
    return typename Tile::Base(Trusted{}, reinterpret_cast<typename Tile::value_type*>(start + first),
                               typename Tile::layout_type());
  }

  unsigned char* start;
};

/// A place in a ring of stages, and the parity of the rounds before it.
template <int Stages>
struct Cursor {
  int stage = 0;
  int round = 0;

  TEGEL_FN void advance() {
    if (++stage < Stages) return;
    stage = 0;
    round ^= 1;
  }
};

template <int Stages, class... Tiles>
using PipelineMemory =
    Shared<unsigned char, Stages*(Stage<Tiles...>::offset(sizeof...(Tiles)) + 2 * Index{sizeof(Mbarrier)})>;

}  // namespace detail

/// A kernel parameter that `launch` supplies: a ring of `Stages` stages in shared memory, each with one of every tile.
/// One producer fills them by TMA and consumers use them in the same order. It keeps the barriers, their phases and
/// their byte counts. In a cluster, a stage is free once the consumers of all blocks have released it.
template <int Stages, class... Tiles>
class Pipeline : public detail::PipelineMemory<Stages, Tiles...> {
  static_assert(Stages > 0 && sizeof...(Tiles) > 0 && (detail::is_shared<Tiles> && ...),
                "a Pipeline takes its number of stages, and then the type of each tile, such as a SharedTile");
  using Memory = detail::PipelineMemory<Stages, Tiles...>;
  using Stage = detail::Stage<Tiles...>;
  using Whole = std::type_identity_t<Pipeline>;  // NVRTC takes the plain name for an incomplete type
  static constexpr int stage_bytes = Stage::offset(sizeof...(Tiles));

 public:
  constexpr Pipeline() = default;
  TEGEL_FN constexpr Pipeline(detail::Trusted trusted, unsigned char* data, const typename Memory::layout_type& layout)
      : Memory(trusted, data, layout) {}

  /// For `start_pipelines`.
  TEGEL_FN void prepare(detail::Trusted, int arrivals) const {
    detail::retire_barriers(full(0), 2 * Stages);
    TEGEL_UNROLL
    for (int stage = 0; stage < Stages; ++stage) {
      detail::arch::init_barrier(&full(stage).state, 1);
      detail::arch::init_barrier(&empty(stage).state, arrivals);
    }
  }

  class Producer {
   public:
    /// Waits until the next stage is free, and starts to load these tiles into it.
    template <class... Maps>
    TEGEL_FN void load(const detail::MappedTile<Maps>&... from) {
      static_assert(std::is_same_v<Stage, detail::Stage<typename Maps::tile_type...>>,
                    "load takes a tile of a TmaSource for each of the pipeline's tiles, of the same type");
      fill((0 + ... + Maps::tile_bytes), [&](const Stage& stage, Mbarrier& full) {
        load_each(std::index_sequence_for<Maps...>{}, stage, full, from...);
      });
    }

    /// The same by loads of your own, of `bytes` in all: start(stage, barrier) calls `load_async`, with
    /// `stage.get<0>()` for the first tile.
    template <class F>
    TEGEL_FN void fill(int bytes, F start) {
      detail::arch::wait_barrier(&pipeline_.empty(next_.stage).state, next_.round ^ 1);
      Mbarrier& full = pipeline_.full(next_.stage);
      arrive_expecting(scope_, full, bytes);
      start(pipeline_.stage(next_.stage), full);
      next_.advance();
    }

   private:
    friend Pipeline;

    TEGEL_FN Producer(const Pipeline& pipeline, const Solo& scope) : pipeline_(pipeline), scope_(scope) {}

    template <std::size_t... I, class... Maps>
    TEGEL_FN void load_each(std::index_sequence<I...>, const Stage& stage, Mbarrier& full,
                            const detail::MappedTile<Maps>&... from) const {
      (load_async(scope_, from, stage.template get<I>(), full), ...);
    }

    Whole pipeline_;
    Solo scope_;
    detail::Cursor<Stages> next_;
  };

  template <Scope S, bool ReadsItself>
  class Consumer {
   public:
    /// Waits until the next stage has landed. Returns its one tile, or all of them for `auto [a, b] = ...`.
    TEGEL_FN auto wait() {
      const Stage stage = pipeline_.stage(next_.stage);
      detail::arch::wait_barrier<!ReadsItself>(&pipeline_.full(next_.stage).state, next_.round);
      next_.advance();
      if constexpr (sizeof...(Tiles) == 1) {
        return stage.template get<0>();
      } else {
        return stage;
      }
    }

    /// Says that it is done with the oldest stage that it holds. In a cluster, a barrier of all its blocks must follow
    /// the last release before any of them ends.
    TEGEL_FN void release() {
      if constexpr (ReadsItself) fence_async(scope_);
      detail::arrive_in_blocks(scope_, pipeline_.empty(oldest_.stage), blocks_);
      oldest_.advance();
    }

   private:
    friend Pipeline;
    TEGEL_FN Consumer(const Pipeline& pipeline, const S& scope)
        : pipeline_(pipeline), scope_(scope), blocks_(Cluster(scope).size()) {
      // Or ptxas works the size out again at each release.
      if constexpr (1 < detail::static_threads<S>) blocks_ += static_cast<int>(detail::arch::opaque_zero());
    }

    Whole pipeline_;
    S scope_;
    int blocks_;
    detail::Cursor<Stages> next_;
    detail::Cursor<Stages> oldest_;
  };

  /// The two ends. Each remembers its place in the ring, and so a role makes its own, once.
  TEGEL_FN Producer producer(const Solo& scope) const { return Producer(*this, scope); }
  template <Scope S>
  TEGEL_FN Consumer<S, true> consumer(const S& scope) const {
    return Consumer<S, true>(*this, scope);
  }

  /// A consumer whose tiles only `mma_async` reads, which spares a fence at each release.
  template <Scope S>
  TEGEL_FN Consumer<S, false> mma_consumer(const S& scope) const {
    return Consumer<S, false>(*this, scope);
  }

 private:
  TEGEL_FN Stage stage(int number) const { return Stage{this->data() + number * stage_bytes}; }
  TEGEL_FN Mbarrier& full(int number) const { return reinterpret_cast<Mbarrier*>(stage(Stages).start)[number]; }
  TEGEL_FN Mbarrier& empty(int number) const { return full(Stages + number); }
};

/// Prepares pipelines whose consumers have `consumers` threads in all, in each block. The whole cluster calls it,
/// and it ends in the cluster's barrier.
template <int Threads, class... Pipelines>
TEGEL_FN void start_pipelines(const Block<Threads>& blk, int consumers, const Pipelines&... pipelines) {
  const Cluster cluster(blk);
  const int arrivals = consumers * cluster.size();
  detail::init_barriers(blk, arrivals, [&] { (pipelines.prepare(detail::Trusted{}, arrivals), ...); });
  if (cluster.size() == 1) return blk.barrier();  // which spares a fence for the whole device
  cluster.barrier();
}

namespace detail {

template <int Stages, class... Tiles>
inline constexpr bool is_shared<Pipeline<Stages, Tiles...>> = true;
template <int Stages, class... Tiles>
inline constexpr int start_alignment<Pipeline<Stages, Tiles...>> = Stage<Tiles...>::alignment;

}  // namespace detail
}  // namespace TEGEL_NAMESPACE

template <class... Tiles>
struct std::tuple_size<tegel::detail::Stage<Tiles...>> : std::integral_constant<std::size_t, sizeof...(Tiles)> {};

template <std::size_t I, class... Tiles>
struct std::tuple_element<I, tegel::detail::Stage<Tiles...>> {
  using type = typename tegel::detail::NthType<I, Tiles...>::type::Base;
};
