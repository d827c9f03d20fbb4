#pragma once

#include "tegel/arch/report.hpp"
#include "tegel/kernel/print/format.hpp"
#include "tegel/kernel/scope.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// A condition, with the line that wrote it.
struct Condition {
  bool holds;
  const char* file;
  int line;
  TEGEL_FN constexpr Condition(bool value, const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : holds(value), file(in), line(at) {}
};

}  // namespace detail

/// An assertion, in every build. Where `condition` is false the thread ends, as do those that wait for it in vain, and
/// the queue's next `wait` or `download` throws a KernelError with the line, the thread and up to 24 `values`, printed
/// as by `print`.
template <Scope S, class... Values>
TEGEL_FN void require(const S& scope, detail::Condition condition, Values... values) {
  if (condition.holds) return;
  constexpr bool whole_block = detail::static_threads < S >> 0;
  static constexpr detail::Format format = detail::line_format<Values...>(
      whole_block ? "%s:%lld: a requirement failed in block (%lld,%lld,%lld)"
                  : "%s:%lld: a requirement failed in thread (%lld,%lld,%lld) of block (%lld,%lld,%lld)",
      8);
  static_assert(format.words <= detail::arch::max_message_words, "require takes at most 24 values");
  const Thread t = detail::thread_of(scope);
  std::uint64_t words[format.words] = {};
  std::uint64_t* out = words;
  detail::pack_value(out, condition.file);
  detail::pack_value(out, condition.line);
  if constexpr (!whole_block) detail::pack_value(out, t.local);
  detail::pack_value(out, t.block);
  (detail::pack_value(out, values), ...);
  detail::arch::fail(detail::ScopeAccess::place(t).fault, format.text, words, std::is_same_v<S, detail::Team<128>>);
}

}  // namespace TEGEL_NAMESPACE
