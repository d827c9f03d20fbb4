#pragma once

#include "tegel/kernel/combine.hpp"
#include "tegel/numeric/convert.hpp"

// How collectives and streams keep a total accurate: the type that it accumulates in, and the pieces of a long run.
namespace TEGEL_NAMESPACE::detail {

template <class Op>
concept Selecting = std::is_same_v<Op, minimum> || std::is_same_v<Op, maximum>;
template <class Op>
concept BuiltInOperator = Selecting<Op> || std::is_same_v<Op, plus> || std::is_same_v<Op, multiplies>;

template <class T, class Op>
constexpr auto widened_for() {
  if constexpr (Small<LaneOf<T>> && !Selecting<Op>) {
    using Wide = Shaped<float, width_of<T>>;
    return std::conditional<std::is_invocable_v<Op&, Wide&, Wide&>, Wide, T>{};
  } else {
    return std::type_identity<T>{};
  }
}

/// The type in which `Op` combines Ts: float for a small float, also in lanes, and else T.
template <class T, class Op>
using Widened = typename decltype(widened_for<T, Op>())::type;

template <class In, class Out, class Op>
constexpr auto accumulator_for() {
  if constexpr (Vector<Out>) {
    return std::type_identity<
        Vec<typename decltype(accumulator_for<LaneOf<In>, LaneOf<Out>, Op>())::type, Out::width>>{};
  } else if constexpr (!Scalar<In> || !Scalar<Out>) {
    return std::type_identity<Out>{};
  } else {
    using Wider = std::common_type_t<Computed<In>, Computed<Out>>;
    constexpr bool wraps = std::is_same_v<Op, plus> || std::is_same_v<Op, multiplies>;
    if constexpr (!wraps && std::is_unsigned_v<Wider> && (std::is_signed_v<In> || std::is_signed_v<Out>)) {
      return std::conditional<(sizeof(Wider) < 8 || std::is_signed_v<In>), std::int64_t, Wider>{};
    } else if constexpr (std::is_same_v<Op, plus> && std::is_integral_v<In> && sizeof(In) >= 4 &&
                         std::is_same_v<Wider, float>) {
      return std::conditional<sizeof(In) == 4, std::int64_t, double>{};
    } else {
      return std::type_identity<Wider>{};
    }
  }
}

/// The type in which `Op` combines elements of In into an Out. For numbers it is the wider of the two and no small
/// float, or a wider one still where that would lose an input's sign or digits. For anything else it is Out.
template <class In, class Out, class Op>
using Accumulator = typename decltype(accumulator_for<In, Out, Op>())::type;

template <class In, class T, class Op>
constexpr auto total_for() {
  constexpr bool numbers = (Scalar<In> && Scalar<T>) || (Vector<T> && BuiltInOperator<Op>);
  if constexpr (numbers && !std::is_same_v<In, T> && !std::is_same_v<T, bool>) {
    return accumulator_for<In, T, maximum>();
  } else {
    return std::type_identity<T>{};
  }
}

/// The type of a total that starts as a T, and takes in elements of In: T, or a wider number if In needs one.
template <class In, class T, class Op>
using Total = typename decltype(total_for<In, T, Op>())::type;

/// A value that a thread may lack, so that no operator needs an identity.
template <class T>
struct Maybe {
  T value;
  bool present;
};

template <class T>
inline constexpr bool is_maybe = false;
template <class T>
inline constexpr bool is_maybe<Maybe<T>> = true;

template <class Op>
struct OnMaybe {
  Op op;
  template <class T>
  TEGEL_FN Maybe<T> operator()(const Maybe<T>& a, const Maybe<T>& b) const {
    if (a.present && b.present) return {static_cast<T>(op(a.value, b.value)), true};
    return a.present ? a : b;
  }
};

/// A float that takes in n values one by one can be off by n roundings. So this many make a piece, as many pieces a
/// larger one, and only those join the total.
inline constexpr int piece_length = 256;

/// The values get(0) to get(count - 1), for count > 0, combined in independent chains that the compiler can vectorise.
template <class T, class Get, class Op>
TEGEL_FN T fold_row(Index count, Get get, Op op) {
  constexpr Index chains = 32;
  const Index chained = count >= 2 * chains ? count - count % chains : 1;
  T total = static_cast<T>(get(0));
  if (chained > 1) {
    T partial[chains];
    for (Index j = 0; j < chains; ++j) partial[j] = static_cast<T>(get(j));
    for (Index i = chains; i < chained; i += chains) {
      for (Index j = 0; j < chains; ++j) partial[j] = op(partial[j], static_cast<T>(get(i + j)));
    }
    total = partial[0];
    for (Index j = 1; j < chains; ++j) total = op(total, partial[j]);
  }
  for (Index i = chained; i < count; ++i) total = op(total, static_cast<T>(get(i)));
  return total;
}

/// Any number of values, combined in order and in pieces.
template <class T, class Op>
class RunningTotal {
 public:
  /// `any` only fills the places that hold nothing yet.
  TEGEL_FN RunningTotal(const T& any, const Op& op) : merge_{op}, low_{any, false}, middle_(low_), high_(low_) {}

  TEGEL_FN void add(const T& value) {
    low_ = merge_(low_, {value, true});
    if (++count_ % piece_length != 0) return;
    middle_ = merge_(middle_, low_);
    low_.present = false;
    if (count_ % (piece_length * piece_length) != 0) return;
    high_ = merge_(high_, middle_);
    middle_.present = false;
  }

  TEGEL_FN Maybe<T> total() const { return merge_(high_, merge_(middle_, low_)); }

 private:
  OnMaybe<Op> merge_;
  Maybe<T> low_, middle_, high_;
  unsigned count_ = 0;
};

}  // namespace TEGEL_NAMESPACE::detail
