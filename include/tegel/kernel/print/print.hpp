#pragma once

#include "tegel/arch/report.hpp"
#include "tegel/kernel/for_each.hpp"
#include "tegel/kernel/print/format.hpp"

namespace TEGEL_NAMESPACE {

/// Writes the values on one line of standard output, with spaces between them: `print("thread", t.local, "has", x)`.
/// It takes up to 32 numbers and texts, counting each lane of a vector. A GPU's lines appear at the queue's next wait.
template <class... Values>
TEGEL_FN void print(Values... values) {
  static constexpr detail::Format format = detail::line_format<Values...>("", 0);
  static_assert(format.words <= detail::arch::max_message_words, "print takes at most 32 values at once");
  std::uint64_t words[format.words > 0 ? format.words : 1] = {};
  [[maybe_unused]] std::uint64_t* out = words;
  (detail::pack_value(out, values), ...);
  detail::arch::print(format.text, words);
}

/// In a block-level kernel: one line for the block.
template <int Threads, class... Values>
TEGEL_FN void print(const Block<Threads>& blk, Values... values) {
  once(blk, [&] { print(values...); });
}

}  // namespace TEGEL_NAMESPACE
