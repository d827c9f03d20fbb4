#pragma once

#include "tegel/arch/target.hpp"
#include "tegel/layout/coord.hpp"

#ifdef TEGEL_BOUNDS_CHECKS
#include "tegel/arch/bounds.hpp"
#include "tegel/arch/report.hpp"
#endif

// How `t(i, j)` checks its coordinate, in the builds where it does.
#ifdef TEGEL_CHECKED
// Each call that is not inlined costs the checker as much as an access.
#define TEGEL_ELEMENT_ACCESS __attribute__((flatten)) TEGEL_FN
#else
#define TEGEL_ELEMENT_ACCESS TEGEL_FN
#endif

namespace TEGEL_NAMESPACE::detail {

#ifdef TEGEL_CHECKED
template <class L, Index... A, class... I>
constexpr bool lies_inside([[maybe_unused]] const L& layout, std::integer_sequence<Index, A...>, I... coordinate) {
  if constexpr (L::is_nested) {
    return ((static_cast<std::uint64_t>(coordinate) < static_cast<std::uint64_t>(layout.extent(A))) && ...);
  } else {
    return ((static_cast<std::uint64_t>(coordinate) <
             static_cast<std::uint64_t>(static_cast<Index>(layout.axis(Const<A>{}).extent))) &&
            ...);
  }
}

template <class V, class... I>
[[gnu::noinline]] void* report_outside(const V& t, I... coordinate) {
  const Index at[] = {coordinate..., 0};
  const Coord<V::rank> shape = t.shape();
  return hooks::checker::outside(const_cast<const typename V::value_type*>(t.data()), at, shape.data(), V::rank,
                                 sizeof(typename V::value_type));
}
#endif

#ifdef TEGEL_BOUNDS_CHECKS
/// An index, with the line that wrote it.
struct LocatedIndex {
  Index value;
  const char* file;
  int line;
  template <class I>
  TEGEL_FN constexpr LocatedIndex(I index, const char* in = __builtin_FILE(), int at = __builtin_LINE())
      : value(static_cast<Index>(index)), file(in), line(at) {
    static_assert(Integer<I>, "a tensor's index must be an integer");
  }
};

/// Ends the thread with the checker's report, which the queue's next wait throws.
template <int Rank>
[[noreturn]] TEGEL_LARGE_FN void fail_outside(const void* data, Index size, Coord<Rank> at, Coord<Rank> shape,
                                              const char* file, int line) {
  const arch::Culprit culprit = arch::culprit_of(data, size);
  char format[arch::max_format_bytes];
  std::uint64_t words[arch::max_message_words] = {reinterpret_cast<std::uintptr_t>(file)};
  int length = 0;
  int count = 1;
  const auto say = [&](const char* text, auto... numbers) {
    for (; *text != '\0'; ++text) format[length++] = *text;
    ((words[count++] = static_cast<std::uint64_t>(numbers)), ...);
  };
  const auto list = [&](const Coord<Rank>& values) {
    for (int i = 0; i < Rank && i < 8; ++i) say(i == 0 ? "(%lld" : ", %lld", values[i]);
    say(")");
  };
  int axis = 0;
  while (at[axis] >= 0 && at[axis] < shape[axis]) ++axis;

  say(culprit.argument > 0 ? "%s:%lld: error: element " : "%s:%lld: error: index ", line);
  list(at);
  if (culprit.argument > 0) say(" of argument %lld", culprit.argument);
  say(culprit.argument > 0 ? " is outside its extent" : " is outside the extent");
  say(Rank == 1 ? " " : "s ");
  list(shape);
  if (culprit.argument == 0) say(Rank == 1 ? " of a view" : " of a view,");
  if (Rank > 1) say(" on axis %lld", axis);
  say(" [out-of-bounds]\n");
  if (culprit.has_thread) {
    say("  note: thread (%lld,%lld,%lld) of block (%lld,%lld,%lld)\n", culprit.thread.x, culprit.thread.y,
        culprit.thread.z, culprit.block.x, culprit.block.y, culprit.block.z);
  }
  format[length] = '\0';
  arch::fail(culprit.fault, format, words);
}
#endif

}  // namespace TEGEL_NAMESPACE::detail
