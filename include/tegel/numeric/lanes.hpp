#pragma once

#include <utility>

#include "tegel/numeric/vec_type.hpp"

// Swizzles: some lanes of a vector, to read or to write.
namespace TEGEL_NAMESPACE {
namespace detail {

/// The lanes I... of `source`. The padding of a 3-vector reads as 0.
template <int... I, class T, int N>
TEGEL_FN constexpr Vec<T, sizeof...(I)> gather_lanes(const Vec<T, N>& source) {
  // From a copy nvcc makes wide loads, and from single lanes narrow ones. The checker must see only the lanes named.
  const std::conditional_t<arch::sm != 0, Vec<T, N>, const Vec<T, N>&> whole = source;
  Vec<T, sizeof...(I)> result;
  int next = 0;
  ((result[next++] = I < N ? whole[I < N ? I : 0] : T{}), ...);
  return result;
}

/// Copies the lanes in `Chosen`, a set of bits, that lie in [Start, Start + Count): each aligned run in one access.
template <unsigned Chosen, int Start, int Count, class T, int N>
TEGEL_FN constexpr void copy_chosen(Vec<T, N>& to, const Vec<T, N>& from) {
  constexpr unsigned run = ((1U << Count) - 1) << Start;
  if constexpr ((Chosen & run) == run && Count == 1) {
    to[Start] = from[Start];
  } else if constexpr ((Chosen & run) != 0) {
    if constexpr ((Chosen & run) == run && !arch::cpu_runs_real_threads) {
      if (!__builtin_is_constant_evaluated()) return arch::copy_aligned<Count * sizeof(T)>(&to[Start], &from[Start]);
    }
    copy_chosen<Chosen, Start, Count / 2>(to, from);
    copy_chosen<Chosen, Start + Count / 2, Count / 2>(to, from);
  }
}

/// A copy of the lanes I... of a vector, and that vector's address. Only assignment to the temporary itself writes
/// through; once it has a name it is a plain value.
template <class T, int N, int... I>
class LaneChoice : public Vec<T, sizeof...(I)> {
  using Value = Vec<T, sizeof...(I)>;

 public:
  TEGEL_FN constexpr explicit LaneChoice(Vec<T, N>& source)
      : Value((TEGEL_TELL_CHECKER(begin_snapshot()), gather_lanes<I...>(source))), source_(&source) {
    TEGEL_TELL_CHECKER(end_snapshot());
  }
  LaneChoice(const LaneChoice&) = default;

  // NOLINTBEGIN(bugprone-unhandled-self-assignment): both only copy lanes.
  TEGEL_FN constexpr LaneChoice& operator=(const LaneChoice& other) & {
    return *this = static_cast<const Value&>(other);
  }
  TEGEL_FN constexpr LaneChoice& operator=(const LaneChoice& other) && { return write(other); }
  // NOLINTEND(bugprone-unhandled-self-assignment)
  TEGEL_FN constexpr LaneChoice& operator=(const Value& value) && { return write(value); }
  TEGEL_FN constexpr LaneChoice& operator=(const Value& value) & {
    Value::operator=(value);
    return *this;
  }

  TEGEL_NAMED_PARTS(LaneChoice);

  /// The lanes J... of this choice, as lanes of the vector behind it.
  template <int... J>
  TEGEL_FN constexpr decltype(auto) choose() const;

 private:
  TEGEL_FN constexpr LaneChoice& write(const Value& value) {
    constexpr unsigned chosen = ((I < N ? 1U << I : 0U) | ...);
    static_assert(chosen == ((I < N ? 1U << I : 0U) + ...), "a swizzle that is written to must not repeat a lane");
    TEGEL_TELL_CHECKER(forget_snapshot());
    *this = value;
    Vec<T, N> staged{};
    int next = 0;
    ((I < N ? void(staged[I < N ? I : 0] = value[next]) : void(), ++next), ...);
    copy_chosen<chosen, 0, padded_width(N)>(*source_, staged);
    return *this;
  }

  Vec<T, N>* source_;
};

/// The lanes I... of `v`: writable where `v` is a mutable lvalue or a temporary swizzle of one, otherwise a value.
template <int... I, class V>
TEGEL_FN constexpr decltype(auto) choose_lanes(V&& v) {
  using Plain = std::remove_cvref_t<V>;
  using T = typename Plain::lane_type;
  constexpr bool single = sizeof...(I) == 1;
  if constexpr (std::is_same_v<V, Plain> && !std::is_same_v<Plain, typename Plain::vec_type>) {
    return v.template choose<I...>();
  } else if constexpr (!std::is_same_v<V, Plain&> && single) {
    return T{gather_lanes<I...>(v).x};
  } else if constexpr (!std::is_same_v<V, Plain&>) {
    return gather_lanes<I...>(v);
  } else if constexpr (single) {
    static_assert(((I < Plain::width) && ...), "this swizzle names a lane that the vector does not have");
    return v[(I + ...)];
  } else {
    return LaneChoice<T, Plain::width, I...>(v);
  }
}

template <int J, int... I>
inline constexpr int nth_lane = [] {
  constexpr int all[] = {I..., 16};  // the padding of a 3-lane choice lies in no vector
  return all[J];
}();

template <class T, int N, int... I>
template <int... J>
TEGEL_FN constexpr decltype(auto) LaneChoice<T, N, I...>::choose() const {
  TEGEL_TELL_CHECKER(forget_snapshot());
  return choose_lanes<nth_lane<J, I...>...>(*source_);
}

template <int Start, int Step, class V, int... I>
TEGEL_FN constexpr decltype(auto) choose_run(V&& v, std::integer_sequence<int, I...>) {
  return choose_lanes<Start + Step * I...>(static_cast<V&&>(v));
}

template <Part P, class V>
TEGEL_FN constexpr decltype(auto) part_of(V&& v) {
  constexpr int width = std::remove_cvref_t<V>::width;
  constexpr int half = padded_width(width) / 2;
  constexpr int count = P == Part::xyz ? 3 : (P == Part::xy || P == Part::zw ? 2 : half);
  constexpr int start = P == Part::zw || P == Part::hi ? count : int{P == Part::odd};
  constexpr int step = P == Part::even || P == Part::odd ? 2 : 1;
  static_assert(P >= Part::lo ? half > 0 : start + count <= width,
                "this swizzle names a lane that the vector does not have");
  return choose_run<start, step>(static_cast<V&&>(v), std::make_integer_sequence<int, count>{});
}

/// A string literal as a template argument. It holds nothing else, because nvcc hands the host compiler the members
/// as the constructor's arguments.
template <std::size_t Size>
struct LaneText {
  char text[Size];

  TEGEL_FN constexpr LaneText(const char (&literal)[Size]) {
    for (std::size_t i = 0; i < Size; ++i) text[i] = literal[i];
  }
};

/// The text of a swizzle, parsed.
struct LaneNames {
  int count = 0;
  int highest = 0;
  int index[16] = {};
  bool spelled_well = true;

  template <std::size_t Size>
  TEGEL_FN constexpr explicit LaneNames(const char (&text)[Size]) {
    const bool numeric = text[0] == 's' || text[0] == 'S';
    const bool colour = find("rgba", text[0]) >= 0;
    for (std::size_t i = numeric ? 1 : 0; i + 1 < Size; ++i, ++count) {
      const char c = text[i];
      const char digit = c >= 'a' && c <= 'f' ? static_cast<char>(c - 'a' + 'A') : c;
      const int lane = numeric ? find("0123456789ABCDEF", digit) : find(colour ? "rgba" : "xyzw", c);
      spelled_well = spelled_well && lane >= 0;
      highest = lane > highest ? lane : highest;
      if (count < 16) index[count] = lane;
    }
  }

  TEGEL_FN static constexpr int find(const char* letters, char c) {
    for (int i = 0; letters[i] != 0; ++i) {
      if (letters[i] == c) return i;
    }
    return -1;
  }
};

template <LaneText Text, class V, int... I>
TEGEL_FN constexpr decltype(auto) choose_named(V&& v, std::integer_sequence<int, I...>) {
  return choose_lanes<LaneNames(Text.text).index[I]...>(static_cast<V&&>(v));
}

}  // namespace detail

/// The lanes of `v` that a swizzle names, as in `lanes<"wzyx">(v)` or `lanes<"s0F">(v)`. Assigning to the call writes
/// those lanes and no others; a variable initialised from it is a copy.
template <detail::LaneText Text, class V>
TEGEL_FN constexpr decltype(auto) lanes(V&& v) requires(detail::is_vec<std::remove_cvref_t<V>>) {
  constexpr detail::LaneNames names(Text.text);
  constexpr bool spelled = names.spelled_well;
  constexpr bool counted = detail::is_width(names.count);
  constexpr bool inside = names.highest < std::remove_cvref_t<V>::width;
  static_assert(spelled, "a swizzle is letters of xyzw, or of rgba, or s and then hex digits; the three do not mix");
  static_assert(!spelled || counted, "a swizzle names 1, 2, 3, 4, 8 or 16 lanes");
  static_assert(!spelled || !counted || inside, "this swizzle names a lane that the vector does not have");
  if constexpr (spelled && counted && inside) {
    return detail::choose_named<Text>(static_cast<V&&>(v), std::make_integer_sequence<int, names.count>{});
  } else {
    return static_cast<V&&>(v);
  }
}

/// The `Count` lanes from lane `Start` on, to read or to write.
template <int Start, int Count, class V>
TEGEL_FN constexpr decltype(auto) lanes(V&& v) requires(detail::is_vec<std::remove_cvref_t<V>>) {
  static_assert(Start >= 0 && Start + Count <= std::remove_cvref_t<V>::width,
                "this swizzle names a lane that the vector does not have");
  return detail::choose_run<Start, 1>(static_cast<V&&>(v), std::make_integer_sequence<int, Count>{});
}

}  // namespace TEGEL_NAMESPACE

#undef TEGEL_NAMED_PARTS
#undef TEGEL_NAMED_PART
