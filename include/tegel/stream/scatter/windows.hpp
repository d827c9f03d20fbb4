#pragma once

#include "tegel/kernel/block_collectives.hpp"
#include "tegel/stream/scatter/kernels.hpp"

namespace TEGEL_NAMESPACE::detail::streams {

/// Stores that are spread over a target larger than the cache each cost a trip to memory. So a tile of such elements is
/// sorted by window, a cache-sized stretch of the target, and `EmptyWindows` later writes one window after another.
template <class V>
struct Windows {
  static constexpr int most = 256;
  static constexpr int tile = 4096;
  /// A window has 2^bits elements.
  int bits;
  int count;
  Index tiles;
  /// For each tile: its places and values, and where in them each window starts, with the end of the last.
  int* places;
  V* values;
  std::uint16_t* starts;
  /// Whether any tile was sorted, and the tickets of `EmptyWindows`.
  Index* counters;
};

/// A warp whose places lie close together writes them at once.
template <class Work, bool Packed>
struct FillWindows {
  using V = typename Work::V;
  static constexpr int threads = 512, min_blocks = Packed ? (sizeof(V) <= 4 ? 3 : 2) : 1;
  static constexpr int warps = threads / warp_size;
  static constexpr int tile = Windows<V>::tile;
  using ThreadShare = Share<tile / threads, 1, Packed>;
  Work work;
  Windows<V> windows;

  TEGEL_FN void operator()(Thread given, Shared<int, Windows<V>::most + 1> starts, Shared<int, tile> places,
                           Shared<V, tile> staged, Shared<int, warps> votes) const {
    const Thread t = in_line_of<threads>(given);
    const int me = t.local.x;
    const ThreadShare share(t.block.x * tile + me, threads, 0, work.size);
    const auto values = work.values.load(share);
    auto where = work.locator.template locate_all<int>(work.indices, share);
    std::uint16_t* const my_start = windows.starts + t.block.x * (windows.count + 1) + min(me, windows.count);
    if (me <= windows.count) starts(me) = 0;

    const auto apart = [](int a, int b) { return a < b ? b - a : a - b; };
    const bool spread = apart(where[0], warp_shuffle_xor(t, where[0], 1)) > 8 &&
                        apart(where[0], where[ThreadShare::count - 1]) >> windows.bits != 0;
    const bool sorts = popcount(warp_ballot(t, spread)) > warp_size / 4;
    if (!sorts) {
      work.sink.template put_all<Packed>(where, values);
      TEGEL_UNROLL
      for (int k = 0; k < ThreadShare::count; ++k) where[k] = -1;
    }
    if (t.lane() == 0) votes(t.warp()) = sorts ? 1 : 0;
    t.barrier();
    if (!warp_any(t, votes(t.lane() % warps) != 0)) {
      if (me <= windows.count) *my_start = 0;
      return;
    }

    Array<int, ThreadShare::count> rank{};
    TEGEL_UNROLL
    for (int k = 0; k < ThreadShare::count; ++k) {
      if (where[k] >= 0) rank[k] = atomic_add(starts(where[k] >> windows.bits), 1);
    }
    t.barrier();
    const int start = block_exclusive_scan(t, me <= windows.count ? starts(me) : 0, 0);
    if (me <= windows.count) *my_start = static_cast<std::uint16_t>(starts(me) = start);
    t.barrier();
    TEGEL_UNROLL
    for (int k = 0; k < ThreadShare::count; ++k) {
      if (where[k] < 0) continue;
      const int to = starts(where[k] >> windows.bits) + rank[k];
      places(to) = where[k];
      staged(to) = values[k];
    }
    t.barrier();
    const int total = starts(windows.count);
    TEGEL_UNROLL
    for (int k = 0; k < ThreadShare::count; ++k) {
      if (me + k * threads >= total) continue;
      windows.places[share.position(k)] = places(me + k * threads);
      windows.values[share.position(k)] = staged(me + k * threads);
    }
    if (me == 0) atomic_store(windows.counters[0], 1);
  }
};

/// Tickets keep all blocks near one window. A team of lanes takes what one tile has for it.
template <class V, class Out>
struct EmptyWindows {
  static constexpr int threads = 256;
  static constexpr int team = 16;
  static constexpr int batch = sizeof(V) > 4 ? 2 : 4;
  Windows<V> windows;
  Out sink;

  TEGEL_FN void operator()(Thread given) const {
    const Thread t = in_line_of<threads>(given);
    if (windows.counters[0] == 0) return;
    for (;;) {
      const auto ticket = block_broadcast(t, [&] { return atomic_add(windows.counters[1], 1); });
      if (ticket * (threads / team) >= windows.tiles * windows.count) return;
      const Index number = ticket * (threads / team) + t.local.x / team;
      const Index window = number / windows.tiles;
      if (window < windows.count) empty(number - window * windows.tiles, window, t.local.x % team);
    }
  }

 private:
  TEGEL_FN void empty(Index tile, Index window, int member) const {
    const std::uint16_t* const starts = windows.starts + tile * (windows.count + 1) + window;
    const int end = starts[1];
    TEGEL_NO_UNROLL
    for (int first = starts[0] + member; first < end; first += batch * team) {
      Array<int, batch> places;
      Array<V, batch> values{};
      TEGEL_UNROLL
      for (int k = 0; k < batch; ++k) {
        places[k] = -1;
        if (first + k * team >= end) continue;
        places[k] = windows.places[tile * Windows<V>::tile + first + k * team];
        values[k] = windows.values[tile * Windows<V>::tile + first + k * team];
      }
      sink.put_all(places, values);
    }
  }
};

/// Returns false, having done nothing, where windows would not pay or do not fit.
template <class Work>
TEGEL_LAUNCHES bool scatter_through_windows(Queue& q, const Work& work, Index places, Index place_bytes) {
  using V = typename Work::V;
  const Device& device = q.device();
  // The CPU, when it runs these kernels at all, pretends to have a tiny cache.
  const Index cache = device.kind == DeviceKind::cpu ? 32768 : device.cache_bytes;
  Windows<V> windows{};
  while ((place_bytes << windows.bits) < cache / 16 || ((places - 1) >> windows.bits) >= windows.most) ++windows.bits;
  const bool pays = places * place_bytes > cache && (place_bytes << windows.bits) <= cache && work.size >= places / 8;
  const Index shared_bytes = windows.tile * Index{sizeof(int) + sizeof(V)} + 2048;
  if (!pays || places > INT32_MAX || shared_bytes > device.limits.shared_bytes) return false;
  windows.count = static_cast<int>(((places - 1) >> windows.bits) + 1);
  windows.tiles = ceil_div(work.size, windows.tile);
  const Index values_bytes = round_up(work.size * Index{sizeof(V)}, max_alignment);
  const Index places_bytes = round_up(work.size * Index{sizeof(int)}, max_alignment);
  Buffer<unsigned char> scratch;
  try {
    scratch = q.allocate<unsigned char>(values_bytes + places_bytes + windows.tiles * (windows.count + 1) * 2);
  } catch (const OutOfMemoryError&) {
    return false;
  }
  windows.values = reinterpret_cast<V*>(scratch.data());
  windows.places = reinterpret_cast<int*>(scratch.data() + values_bytes);
  windows.starts = reinterpret_cast<std::uint16_t*>(scratch.data() + values_bytes + places_bytes);
  windows.counters = work.locator.first_bad + 1;
  if (work.values.is_packed() && work.indices.is_packed() && work.sink.targets.is_packed()) {
    launch_blocks(q, windows.tiles, FillWindows<Work, true>{work, windows});
  } else {
    launch_blocks(q, windows.tiles, FillWindows<Work, false>{work, windows});
  }
  launch_blocks(q, device.compute_units * 8, EmptyWindows<V, decltype(work.sink)>{windows, work.sink});
  return true;
}

}  // namespace TEGEL_NAMESPACE::detail::streams
