#pragma once

#include "tegel/ops/elementwise/elementwise.hpp"
#include "tegel/ops/segments/segments.hpp"

namespace TEGEL_NAMESPACE::ops::detail {

inline Integers checked_integers(Plan& plan, const char* op, const char* name, const AnyOperand& given, int rank) {
  if (given.dtype != Dtype::i32 && given.dtype != Dtype::i64)
    refuse(op, ": ", name, " holds ", given.dtype, ", but needs integers of 32 or 64 bits");
  if (given.rank() != rank) refuse(op, ": ", name, " has shape ", given.shape(), ", but needs rank ", rank);
  plan.check_input(op, name, given);
  return {realigned(plan, given).last_axes<2>(), given.dtype == Dtype::i64};
}

/// Gives `all` the table that the integers stand for.
inline void add_segments(Plan& plan, SegmentsBy by, const Integers& given, Segments& all) {
  auto* const table = static_cast<Segment*>(plan.scratch(all.count, sizeof(Segment)));
  plan.launch(list_segments(by), Grid{.threads = plan.machine.is_cpu ? 1 : ListSegments<0>::options.max_threads}, given,
              all, table);
  all.table = table;
}

}  // namespace TEGEL_NAMESPACE::ops::detail
