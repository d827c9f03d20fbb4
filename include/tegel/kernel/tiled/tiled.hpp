#pragma once

#include "tegel/kernel/hopper/tma.hpp"
#include "tegel/tensor/tile.hpp"

namespace TEGEL_NAMESPACE {

/// A tile that starts at any row, as a sequence that is packed among others needs. It has zeros after `count` rows.
template <int Rank>
struct TileRows {
  /// A tile's index on each axis, but with the first row in place of the row of tiles.
  Coord<Rank> first;
  Index count;
};

namespace detail {

inline constexpr int max_stages = 8;

/// How a stage holds a tile: as a `SharedTile` where that shape has one, and else row-major.
template <class T, Index Rows, Index Cols,
          bool Swizzles = Rows % 8 == 0 && Cols * sizeof(T) % 32 == 0 && 16 % sizeof(T) == 0>
struct StageLayout {
  using Written = RowMajor<Rows, Cols>;
  using Read = Written;
  static constexpr bool suits_tma = Cols <= 256 && Cols * sizeof(T) % 16 == 0;
};
template <class T, Index Rows, Index Cols>
struct StageLayout<T, Rows, Cols, true> {
  using Written = typename TileLayoutOf<T, Rows, Cols>::type;
  using Read =
      Swizzled<StageSwizzle<Written::swizzle_type::bits, Written::swizzle_type::base>, typename Written::inner_type>;
  static constexpr bool suits_tma = true;
};

/// What follows the stages of a ring. A loop uses that of its first input.
struct RingControl {
  Mbarrier landed[max_stages];
  /// Both count the warps that have left each stage: for all threads to wait at, or for the last to start TMA.
  Mbarrier left[max_stages];
  unsigned leavers[max_stages];
};

/// `count` tiles of a `Tiled`, of which number k has the index where(k).
template <class Owner, class Where>
struct TileSequence {
  using owner_type = Owner;
  static constexpr bool is_line = requires { Where::moving_axis; };
  const Owner* owner;
  Index count;
  Where where;
};

template <class X>
inline constexpr bool is_tile_sequence = false;
template <class Owner, class Where>
inline constexpr bool is_tile_sequence<TileSequence<Owner, Where>> = true;

/// The indices that differ from `first` along one axis.
template <int Rank, int Moving>
struct AlongAxis {
  static constexpr int moving_axis = Moving;
  Coord<Rank> first;
  TEGEL_FN Coord<Rank> operator()(Index k) const {
    Coord<Rank> at = first;
    at[Moving] = k;
    return at;
  }
};

template <int Rank>
struct OneTile {
  Coord<Rank> index;
  TEGEL_FN Coord<Rank> operator()(Index /*k*/) const { return index; }
};

template <int Threads, bool Numbered, class Indices, class... Inputs>
class TileLoop;

}  // namespace detail

/// A kernel's parameter for an input that `pipelined` reads in tiles of Rows x Cols, over its last two axes. `launch`
/// takes a tensor with any strides, and adds the shared memory for the stages. An input that is read by `at` needs one.
template <class T, Index Rows, Index Cols, int Rank = 2, int MostStages = detail::max_stages>
class Tiled {
  static_assert(
      Rows > 0 && Cols > 0 && Rank >= 2 && Rank <= 5,
      "a Tiled has positive sizes and 2 to 5 axes, as in Tiled<const bf16, 128, 64> or Tiled<const bf16, 128, 64, 3>");
  static_assert(MostStages >= 1, "a Tiled has at least one stage");
  using Layouts = detail::StageLayout<std::remove_const_t<T>, Rows, Cols>;

 public:
  using value_type = std::remove_const_t<T>;
  static constexpr int rank = Rank;

  // These are for `launch`.
  static constexpr int most_stages = MostStages;
  using Source = Tensor<const value_type, typename detail::AnyStrides<Rank>::type>;
  using Stage = SharedTensor<value_type, typename Layouts::Written>;
  static constexpr Index stage_bytes = round_up(Rows * Cols * Index{sizeof(T)}, detail::start_alignment<Stage>);
  static constexpr bool suits_tma = Layouts::suits_tma && Rows <= 256 && 8 % sizeof(T) == 0;

  TEGEL_FN Tiled(detail::Trusted, const Source& source, const detail::arch::TensorDescriptor* descriptor, bool has_runs,
                 bool by_tma, unsigned char* ring, int stages)
      : source_(source), descriptor_(descriptor), has_runs_(has_runs), by_tma_(by_tma), ring_(ring), stages_(stages) {}

  /// The whole tensor.
  TEGEL_FN Source view() const { return source_; }
  TEGEL_FN Coord<Rank> shape() const { return source_.shape(); }
  TEGEL_FN Index extent(Index axis) const { return source_.extent(axis); }

  /// How many tiles lie along an axis. Along the leading ones, a tile is one element thick.
  TEGEL_FN Index tile_count(Index axis) const {
    const Index from_end = axis < 0 ? axis : axis - Rank;
    return ceil_div(extent(Rank + from_end), from_end == -1 ? Cols : (from_end == -2 ? Rows : 1));
  }

  /// One row of tiles, or one column. Indices along the leading axes come first.
  template <detail::Integer... I>
  TEGEL_FN auto row(I... index) const {
    return line<Rank - 1>(index...);
  }

  template <detail::Integer... I>
  TEGEL_FN auto col(I... index) const {
    return line<Rank - 2>(index...);
  }

  /// One tile, by its index on each axis, for a loop of one step around others.
  template <detail::Integer... I>
  TEGEL_FN auto at(I... index) const {
    static_assert(sizeof...(I) == Rank, "at takes a tile's index on each axis: a.at(i, j), or a.at(batch, i, j)");
    return sequence(1, detail::OneTile<Rank>{Coord<Rank>(index...)});
  }

  /// Any `count` tiles: number k is the one whose index on each axis where(k) gives, as a Coord, or its `TileRows`.
  template <class Where>
  TEGEL_FN auto sequence(Index count, Where where) const {
    static_assert(
        std::is_same_v<decltype(where(Index{})), Coord<Rank>> ||
            std::is_same_v<decltype(where(Index{})), TileRows<Rank>>,
        "sequence needs a function that gives a tile's index on each axis: [=](Index k) { return Coord{k, 0}; }");
    return detail::TileSequence<Tiled, Where>{this, count, where};
  }

 private:
  template <int, bool, class, class...>
  friend class detail::TileLoop;

  template <int Moving, class... I>
  TEGEL_FN auto line(I... index) const {
    static_assert(sizeof...(I) == Rank - 1,
                  "row and col take an index for each leading axis, and then the tile's: a.row(i), or a.row(batch, i)");
    const Index given[Rank + sizeof...(I)] = {static_cast<Index>(index)...};
    Coord<Rank> first;
    TEGEL_UNROLL
    for (int axis = 0; axis < Rank; ++axis) first[axis] = given[axis < Rank - 1 ? axis : Rank - 2];
    return sequence(tile_count(Moving), detail::AlongAxis<Rank, Moving>{first});
  }

  TEGEL_FN auto stage(int number) const {
    return
        typename Stage::Base(detail::Trusted{}, reinterpret_cast<value_type*>(ring_ + number * int{stage_bytes}), {});
  }

  TEGEL_FN auto landed_stage(int number) const {
    return Tensor<const value_type, typename Layouts::Read, Stage::static_alignment>(detail::Trusted{},
                                                                                     stage(number).data(), {});
  }

  TEGEL_FN detail::RingControl& control() const {
    return *reinterpret_cast<detail::RingControl*>(ring_ + stages_ * int{stage_bytes});
  }

  /// The matrix that a tile lies in, from row `first` on and with at most `count` rows. One outside the tensor is
  /// empty.
  TEGEL_FN auto plane(const Coord<Rank>& at, Index first, Index count) const {
    Index offset = first * source_.stride(Rank - 2);
    bool exists = first >= 0 && first < extent(Rank - 2) && count > 0;
    TEGEL_UNROLL
    for (int axis = 0; axis < Rank - 2; ++axis) {
      exists &= at[axis] >= 0 && at[axis] < extent(axis);
      offset += at[axis] * source_.stride(axis);
    }
    const Strided<dyn, dyn> layout(detail::Trusted{},
                                   {exists ? tegel::min(extent(Rank - 2) - first, count) : 0, extent(Rank - 1)},
                                   {source_.stride(Rank - 2), source_.stride(Rank - 1)});
    return Tensor<const value_type, Strided<dyn, dyn>>(detail::Trusted{}, source_.data() + (exists ? offset : 0),
                                                       layout);
  }

  /// A tile where it lies.
  TEGEL_FN auto in_place(const Coord<Rank>& at) const {
    return tile<Rows, Cols>(plane(at, 0, extent(Rank - 2)), at[Rank - 2], at[Rank - 1]);
  }
  TEGEL_FN auto in_place(const TileRows<Rank>& rows) const {
    return tile<Rows, Cols>(plane(rows.first, rows.first[Rank - 2], rows.count), 0, rows.first[Rank - 1]);
  }

  TEGEL_FN static constexpr Index side(int axis) { return axis == Rank - 1 ? Cols : (axis == Rank - 2 ? Rows : 1); }

  TEGEL_FN bool is_whole(const Coord<Rank>& at) const {
    bool fits = has_runs_;
    TEGEL_UNROLL
    for (int axis = 0; axis < Rank; ++axis)
      fits &= static_cast<std::uint64_t>(at[axis]) < static_cast<std::uint64_t>(extent(axis)) / side(axis);
    return fits;
  }

  TEGEL_FN bool is_whole(const TileRows<Rank>& rows) const { return has_runs_ && is_interior(in_place(rows)); }

  /// The same for a tile that `is_whole`.
  TEGEL_FN auto whole(const Coord<Rank>& at, Index rows_a_step = Rows) const {
    Index offset = at[Rank - 1] * Cols;
    TEGEL_UNROLL
    for (int axis = 0; axis < Rank - 1; ++axis)
      offset += at[axis] * (axis == Rank - 2 ? rows_a_step : 1) * source_.stride(axis);
    using L = Layout<Axis<Rows, dyn>, Axis<Cols, 1>>;
    using Whole = Tensor<const value_type, L, (suits_tma ? 16 : 1)>;
    return Whole(detail::Trusted{}, source_.data() + offset,
                 L(detail::Trusted{}, {Rows, Cols}, {source_.stride(Rank - 2), 1}));
  }
  TEGEL_FN auto whole(const TileRows<Rank>& rows) const { return whole(rows.first, 1); }

  /// The same for TMA, which takes 32 bits for each coordinate.
  TEGEL_FN auto mapped(const Coord<Rank>& at, Index rows_a_step = Rows) const {
    Coord<Rank> origin;
    TEGEL_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      const Index step = axis == Rank - 2 ? rows_a_step : side(axis);
      origin[axis] = at[axis] >= 0 && at[axis] <= INT32_MAX / step ? at[axis] * step : -side(axis);
    }
    return TmaSource<Stage, Rank>(detail::Trusted{}, descriptor_, shape()).window(origin);
  }
  TEGEL_FN auto mapped(const TileRows<Rank>& rows) const { return mapped(rows.first, 1); }

  Source source_;
  const detail::arch::TensorDescriptor* descriptor_;
  /// Whether each row starts at a multiple of 16 bytes, and has no gaps.
  bool has_runs_;
  bool by_tma_;
  unsigned char* ring_;
  int stages_;
  /// Whether a loop has the stages.
  mutable bool is_busy_ = false;
};

}  // namespace TEGEL_NAMESPACE
