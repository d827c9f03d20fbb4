#pragma once

#include "tegel/kernel/copy/run.hpp"
#include "tegel/kernel/hopper/mma_async.hpp"
#include "tegel/kernel/hopper/tma.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// Writes a fragment's columns from `First` on into a shared tile, converted.
template <Index First, Scope S, class F, class To>
TEGEL_FN void stage_columns(const S& scope, const F& from, const To& to) {
  using T = typename To::value_type;
  constexpr int cols = To::capacity(1);
  if constexpr (Half<T> && cols % 16 == 0 && !runs_alone<S>) {
    const Thread t = thread_of(scope);
    TEGEL_UNROLL
    for (int col = 0; col < cols; col += 16) {
      std::uint32_t words[4];
      TEGEL_UNROLL
      for (int i = 0; i < 4; ++i) {
        const auto* const pair = &from.held[i % 2][(First + col) / 4 + i / 2 * 2];
        words[i] = arch::pair_of(element_as<T>(pair[0]).bits, element_as<T>(pair[1]).bits);
      }
      arch::store_matrices(&to(t.warp() * 16 + t.lane() % 16, col + t.lane() / 16 * 8), words, t.lane());
    }
  } else {
    visit_held<F>(scope, [&](int i, int j, int row, int col) {
      const int block = runs_alone<S> ? col : j / 2 * 8;  // known at compile time
      if (block >= First && block < First + cols) to(row, col - First) = element_as<T>(from.held[i][j]);
    });
  }
}

template <Scope S, class F, class Map, class Staging>
TEGEL_FN void store_through(const S& scope, const F& from, MappedTile<Map> to, const Staging& staging) {
  constexpr int cols = Staging::capacity(1);
  note_use(&from);
  unroll<F::cols / cols>([&]<Index I>(Const<I>) {
    wait_stores(scope);
    scope.barrier();
    stage_columns<I * cols>(scope, from, staging);
    fence_async(scope);
    scope.barrier();
    store_async(scope, staging, to);
    to.origin[0] += cols;
  });
}

}  // namespace detail

/// Stores a warpgroup's fragment, converted, from the start of the tile `to` on. It passes through `staging`, a shared
/// tile of the map's type that is this warpgroup's own, in as many rounds as it is wider. All fences and barriers are
/// taken care of, but for one `wait_stores` before the scope ends.
template <Scope S, class T, Index Cols, class Map, Viewable Staging>
TEGEL_FN void store_async(const S& scope, const WarpgroupFragment<T, Cols>& from, const detail::MappedTile<Map>& to,
                          const Staging& staging) {
  static_assert(
      Staging::capacity(0) == 64 && Staging::capacity(1) % 8 == 0 && Cols % Staging::capacity(1) == 0,
      "store_async needs a staging tile of 64 rows, and of a multiple of 8 columns that divides the fragment's");
  detail::check_owner<WarpgroupFragment<T, Cols>, S>();
  detail::store_through(scope, from, to, staging.view());
}

}  // namespace TEGEL_NAMESPACE
