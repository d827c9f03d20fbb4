#pragma once

#include "tegel/kernel/hopper/mbarrier.hpp"
#include "tegel/kernel/hopper/shared_tile.hpp"

// The tensor memory accelerator moves whole tiles between global and shared memory, while threads do other work.
namespace TEGEL_NAMESPACE {
namespace detail {

/// How a tile is cut into the boxes that one instruction moves, so that each of `Shares` blocks gets as many.
template <class Tile, int Shares>
struct Boxes {
  using Shape = TileLines<typename Tile::Base>;
  static_assert(!Shape::transposed && Shape::is_regular, "TMA moves a SharedTile or a row-major Shared matrix");
  static_assert(8 % Shape::element_bytes == 0, "TMA moves elements of 1, 2, 4 or 8 bytes; recast larger ones");
  static constexpr int cols = Shape::line;
  static constexpr int across = Shape::length / cols;
  static constexpr int down = across % Shares == 0 ? 1 : Shares;
  static constexpr int rows = Shape::count / down;
  static constexpr int row_bytes = cols * Shape::element_bytes;
  static_assert(Shares >= 1 && Shares <= 8 && Shape::count % down == 0 &&
                    (down == 1 || rows * row_bytes % Shape::group_bytes == 0),
                "a tile that 2 to 8 blocks share needs a multiple of 8 rows, and of 128 bytes, for each");
  static_assert(rows <= 256 && cols <= 256 && row_bytes % 16 == 0,
                "TMA moves at most 256 rows and 256 columns at once, with a multiple of 16 bytes a row");

  /// Whether a view has the tile's shape and lines. It may be a part of a larger tile.
  template <class V>
  static constexpr bool fits =
      std::is_same_v<typename V::value_type, typename Tile::value_type> && !TileLines<V>::transposed &&
      TileLines<V>::is_regular && TileLines<V>::swizzle == Shape::swizzle && TileLines<V>::count == Shape::count &&
      TileLines<V>::length == Shape::length;
};

/// One tile of a mapped tensor.
template <class Map>
struct MappedTile {
  const arch::TensorDescriptor* descriptor;
  /// The innermost axis comes first.
  int origin[Map::rank];

  /// Calls f(origin, address) for the boxes that fall to share number `share`.
  template <class V, class F>
  TEGEL_FN void for_boxes(const V& shared, const char* call, int share, F f) const {
    using Cut = typename Map::Cut;
    static_assert(Cut::template fits<V>, "the shared tile must have the type, shape and swizzle that the map names");
    constexpr int count = Cut::across * Cut::down / Map::shares;
    auto* const start = TileLines<V>::start(shared, call);
    TEGEL_UNROLL
    for (int i = 0; i < count; ++i) {
      const int col = (share * count + i) / Cut::down;
      const int row = (share * count + i) % Cut::down * Cut::rows;
      int at[Map::rank] = {origin[0] + col * Cut::cols, origin[1] + row};
      for (int axis = 2; axis < Map::rank; ++axis) at[axis] = origin[axis];
      f(at, start + col * TileLines<V>::column_bytes + row * Cut::row_bytes);
    }
  }
};

/// One tap of successive windows.
template <class Map>
struct MappedWindows {
  const arch::TensorDescriptor* descriptor;
  int origin[4];
  int tap[2];
};

/// A kernel's handle on a descriptor, which must stay among the launch's arguments, where TMA can read it.
template <class Tile, int Rank, int Shares, bool Writes>
class TensorMap {
  static_assert(is_shared<Tile>, "a tensor map names the tile that it moves, as in TmaSource<SharedTile<f16, 64, 64>>");
  static_assert(Rank >= 2 && Rank <= hooks::max_box_rank, "TMA takes tensors of 2 to 5 axes");

 public:
  using tile_type = Tile;
  using value_type = typename Tile::value_type;
  using Cut = Boxes<Tile, Shares>;
  static constexpr int rank = Rank;
  static constexpr int shares = Shares;
  static constexpr bool writes = Writes;
  static constexpr bool rounds = std::is_same_v<value_type, TensorFloat>;
  /// The bytes that one tile brings to a block.
  static constexpr int tile_bytes = Cut::Shape::count * Cut::Shape::length * Cut::Shape::element_bytes;

  TEGEL_FN TensorMap(Trusted, const arch::TensorDescriptor* descriptor, const Coord<Rank>& shape)
      : descriptor_(descriptor), shape_(shape) {}

  TEGEL_FN Coord<Rank> shape() const { return shape_; }
  TEGEL_FN Index extent(Index axis) const { return shape_[axis]; }

  /// How many tiles lie along an axis. Along the leading ones, a tile is one element thick.
  TEGEL_FN Index tile_count(Index axis) const {
    return ceil_div(shape_[axis], axis == Rank - 1 ? Cut::Shape::length : (axis == Rank - 2 ? Cut::Shape::count : 1));
  }

  /// Tile number (index...). It may cross the tensor's edge or lie beyond it.
  template <Integer... I>
  TEGEL_FN MappedTile<TensorMap> tile(I... index) const {
    static_assert(sizeof...(I) == Rank, "a map's tile takes one index for each axis");
    Coord<Rank> at(index...);
    at[Rank - 2] *= Cut::Shape::count;
    at[Rank - 1] *= Cut::Shape::length;
    return window(at);
  }

  /// The tile that starts at any element, even a negative one, whose column is a multiple of 16 bytes.
  TEGEL_FN MappedTile<TensorMap> window(const Coord<Rank>& origin) const {
    arch::demand(origin[Rank - 1] * Cut::Shape::element_bytes % 16 == 0,
                 "TMA starts at a multiple of 16 bytes in a row", ", but column ", origin[Rank - 1], " is not one");
    MappedTile<TensorMap> part{Writes && shape_[0] == 0 ? nullptr : descriptor_, {}};
    unroll<Rank>([&](auto axis) {
      arch::demand(origin[axis] >= (Writes ? 0 : INT32_MIN) && origin[axis] <= INT32_MAX, "TMA cannot start a ",
                   Writes ? "store" : "load", " at ", origin);
      part.origin[Rank - 1 - axis] = static_cast<int>(origin[axis]);
    });
    return part;
  }

  /// For a tensor that the launch got as `im2col(images, windows)`. The tile has a row for each window, from the one
  /// whose `corner` is (image, row, column, first channel) on, and holds the pixels at `tap` within them.
  TEGEL_FN MappedWindows<TensorMap> windows(const Coord<4>& corner, const Coord<2>& tap) const {
    static_assert(Rank == 4 && Shares == 1 && !Writes && Cut::across == 1,
                  "windows needs a TmaSource<Tile, 4> whose tile has rows of 32, 64 or 128 bytes");
    arch::demand(corner[3] * Cut::Shape::element_bytes % 16 == 0 && tap[0] >> 8 == 0 && tap[1] >> 8 == 0,
                 "TMA's windows start at a multiple of 16 bytes in a pixel, and have taps from 0 to 255");
    const auto narrow = [](Index value) { return static_cast<int>(value); };
    return {descriptor_,
            {narrow(corner[3]), narrow(corner[2]), narrow(corner[1]), narrow(corner[0])},
            {narrow(tap[0]), narrow(tap[1])}};
  }

 private:
  const arch::TensorDescriptor* descriptor_;
  Coord<Rank> shape_;
};

template <bool Adds, Scope S, class From, class Map>
TEGEL_FN void start_store(const S& scope, const From& from, const MappedTile<Map>& to) {
  demand_tma(scope);
  if (!acts_for(scope) || to.descriptor == nullptr) return;
  to.for_boxes(from, Adds ? "add_async" : "store_async", 0,
               [&](const auto& origin, const void* address) { arch::store_box<Adds>(to.descriptor, origin, address); });
  arch::commit_stores();
}

}  // namespace detail

/// A kernel's parameter for a tensor that TMA loads in tiles of type `Tile`, over its last two axes. `launch` takes the
/// tensor itself. With `Shares` above 1, the blocks of a cluster of that size load each tile together.
template <class Tile, int Rank = 2, int Shares = 1>
using TmaSource = detail::TensorMap<Tile, Rank, Shares, false>;

using Im2col = hooks::Im2col;

/// The same for a tensor that TMA stores to.
template <class Tile, int Rank = 2>
using TmaTarget = detail::TensorMap<Tile, Rank, 1, true>;

/// Starts to load a tile, with zeros past the tensor's edges. `barrier` counts its `tile_bytes` as they land. For a
/// shared tile, every block of the cluster makes the same call, fetches its share and gets all of it.
template <Scope S, class Map, Viewable To>
TEGEL_FN void load_async(const S& scope, const detail::MappedTile<Map>& from, const To& to, Mbarrier& barrier) {
  static_assert(!Map::writes, "load_async needs a tile of a TmaSource");
  detail::demand_tma(scope);
  const int share = Map::shares > 1 ? Cluster(scope).rank : 0;
  if (!detail::acts_for(scope)) return;
  from.for_boxes(to.view(), "load_async", share, [&](const auto& origin, void* address) {
    detail::arch::load_box<Map::shares>(from.descriptor, origin, address, &barrier.state);
  });
}

template <Scope S, class Map, Viewable To>
TEGEL_FN void load_async(const S& scope, const detail::MappedWindows<Map>& from, const To& to, Mbarrier& barrier) {
  using V = detail::ViewOf<const To>;
  static_assert(Map::Cut::template fits<V>, "the shared tile must have the type, shape and swizzle that the map names");
  detail::demand_tma(scope);
  if (!detail::acts_for(scope)) return;
  detail::arch::load_windows(from.descriptor, from.origin, from.tap,
                             detail::TileLines<V>::start(to.view(), "load_async"), &barrier.state);
}

/// Starts to store a tile; what lies past the tensor's edges is skipped. Whoever wrote the tile needs a `fence_async`
/// and a barrier first. The tile is in use until a `wait_stores`, and the tensor until the kernel ends.
template <Scope S, Viewable From, class Map>
TEGEL_FN void store_async(const S& scope, const From& from, const detail::MappedTile<Map>& to) {
  static_assert(Map::writes, "store_async needs a tile of a TmaTarget");
  detail::start_store<false>(scope, from.view(), to);
}

/// A store that adds floats to the tensor's, each atomically. The order among blocks, and so the last bits, may vary.
template <Scope S, Viewable From, class Map>
TEGEL_FN void add_async(const S& scope, const From& from, const detail::MappedTile<Map>& to) {
  static_assert(Map::writes && std::is_same_v<typename Map::value_type, float>,
                "add_async needs a tile of a TmaTarget of floats");
  detail::start_store<true>(scope, from.view(), to);
}

/// Waits until all but the scope's newest `Pending` stores have read their tiles. A barrier must follow before those
/// are written again. A scope that has stored needs one before it ends.
template <int Pending = 0, Scope S>
TEGEL_FN void wait_stores(const S& scope) {
  if (detail::acts_for(scope)) detail::arch::wait_stores<Pending>();
}

}  // namespace TEGEL_NAMESPACE
