#pragma once

#include "tegel/arch/target.hpp"
#include "tegel/layout/coord.hpp"

#ifdef TEGEL_BOUNDS_CHECKS
#include "tegel/arch/bounds.hpp"
#include "tegel/arch/report.hpp"
#endif

// How `t(i, j)` checks its coordinate, in the builds where it does.
#ifdef TEGEL_CHECKED
// Each call that is not inlined costs the checker as much as an access. So does each read of the tensor's members, once
// a check of its alignment has taken its address.
#define TEGEL_ELEMENT_ACCESS __attribute__((always_inline, no_sanitize("alignment"))) TEGEL_FN
#else
#define TEGEL_ELEMENT_ACCESS TEGEL_FN
#endif

namespace TEGEL_NAMESPACE::detail {

#ifdef TEGEL_CHECKED
template <class L, Index... A, class... I>
constexpr bool lies_inside(const L& layout, [[maybe_unused]] std::integer_sequence<Index, A...> axes, I... coordinate) {
  if constexpr (L::is_nested) {
    return ((coordinate < static_cast<std::uint64_t>(layout.extent(A))) && ...);
  } else {
    return layout.holds(Trusted{}, axes, coordinate...);
  }
}

template <class V, class... I>
[[gnu::noinline]] void* report_outside(const V& t, I... coordinate) {
  const Index at[] = {coordinate..., 0};
  const Coord<V::rank> shape = t.shape();
  return hooks::checker::outside(const_cast<const typename V::value_type*>(t.data()), at, shape.data(), V::rank,
                                 sizeof(typename V::value_type));
}

template <class V, class... I>
[[gnu::flatten]] inline typename V::element_type& checked_element(const V& t, I... coordinate) {
  if (lies_inside(t.layout(), std::make_integer_sequence<Index, V::rank>{}, static_cast<std::uint64_t>(coordinate)...))
    return t.data()[t.layout()(coordinate...)];
  return *static_cast<typename V::element_type*>(report_outside(t, static_cast<Index>(coordinate)...));
}

/// It takes no tensor, whose address would then be taken at each use.
template <class V, class... I>
[[gnu::noinline]] void* report_outside_static(typename V::element_type* data, I... coordinate) {
  return report_outside(V(Trusted{}, data, {}), static_cast<Index>(coordinate)...);
}

/// As `checked_element` with no call at all, where the type gives each extent and stride.
template <class V, class T, Index... A, class... I>
[[gnu::always_inline]] inline T& checked_static_element(T* data, std::integer_sequence<Index, A...>, I... coordinate) {
  using L = typename V::layout_type;
  if (((coordinate < std::uint64_t{Const<L::static_extent(A)>::value}) && ...))
    return data[static_cast<Index>(((coordinate * Const<L::static_stride(A)>::value) + ... + 0))];
  return *static_cast<T*>(report_outside_static<V>(data, coordinate...));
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
