#pragma once

#include "tegel/kernel/block_collectives.hpp"
#include "tegel/ops/rows/rules.hpp"
#include "tegel/tensor/slice.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline constexpr KernelTemplate merge_pieces{"MergePieces", 1, 1, "tegel/ops/rows/merge_kernel.hpp"};

/// A block joins the summaries of one line's pieces.
template <class W, int Kind>
struct MergePieces {
  static constexpr KernelId id = merge_pieces(dtype_of<W>, Kind);
  static constexpr LaunchOptions options{};

  TEGEL_FN void operator()(Block<64> blk, const Lines& work) const {
    const auto row = slice(work.summaries.as<Matrix<Summary<W>>>(), blk.index.x);
    const Index pieces = row.size() - 1;
    const Summary<W> first = row(0);
    const Summary<W> total = block_reduce(blk, slice(row, Range(Index{1}, pieces)), first, LineRule<W, W, Kind>(work));
    once(blk, [&] { row(pieces) = total; });
  }
};

}  // namespace TEGEL_NAMESPACE::ops::detail
