#pragma once

#include "tegel/ops/sorting/block_kernels.hpp"
#include "tegel/ops/sorting/radix_kernels.hpp"
#include "tegel/ops/transpose/transpose.hpp"

// Keys are numbers of any type. Equal ones keep their order, the two zeros are equal, and a NaN is the greatest.
namespace TEGEL_NAMESPACE::ops {

struct Sort {
  /// With none, all elements are sorted together, and counted in row-major order.
  std::optional<Index> axis = -1;
  bool descending = false;
};

struct TopK {
  Index axis = -1;
  bool largest = true;
};

namespace detail {

/// `moved` gets the `values`, or without those the keys' indices.
struct SortOperands {
  AnyOperand keys, sorted;
  MaybeOperand values, moved;
};

TEGEL_PLAN void plan_sort(Plan& plan, const SortOperands& given, const Sort& options);
TEGEL_PLAN void plan_top_k(Plan& plan, const SortOperands& given, const TopK& options);

template <class T>
using KeyBits = std::conditional_t<sizeof(T) <= 2, std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>,
                                   std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

template <class T, class More, class Planner>
TEGEL_LAUNCHES void run_sort(Queue& q, const char* op, const Planner& planner) {
  static_assert(std::is_arithmetic_v<T> || Floating<T>, "keys must be numbers");
  using U = KeyBits<T>;
  run_plan<Kernels<SortShortRows<U>, CountDigits<U>, AddCounts, MoveKeys<U>, MoveRow<U>, PermuteKernels<T, T>, More>>(
      q, op, machine_of(q), planner);
}

template <class Indices>
struct IndexKernels {
  using I = typename Indices::value_type;
  static_assert(dtype_of<I> == Dtype::i32 || dtype_of<I> == Dtype::i64,
                "indices must be signed integers of 32 or 64 bits");
  using type = PermuteKernels<I, I>;
};

}  // namespace detail

/// `out` has the shape and the type of `in`, and may be `in` itself.
template <TensorLike In, TensorLike Out>
TEGEL_LAUNCHES void sort(Queue& q, const In& in, const Out& out, const Sort& options = {}) {
  detail::run_sort<typename In::value_type, kit::Kernels<>>(q, "sort", [&](kit::Plan& plan) {
    detail::plan_sort(plan, {in, kit::output_operand(out), {}, {}}, options);
  });
}

/// The same, and where along the axis each key was.
template <TensorLike In, TensorLike Out, TensorLike Indices>
TEGEL_LAUNCHES void sort(Queue& q, const In& in, const Out& out, const Indices& indices, const Sort& options = {}) {
  detail::run_sort<typename In::value_type, typename detail::IndexKernels<Indices>::type>(
      q, "sort", [&](kit::Plan& plan) {
        detail::plan_sort(plan, {in, kit::output_operand(out), {}, kit::output_operand(indices)}, options);
      });
}

/// The same with a value of any trivially copyable type for each key.
template <TensorLike Keys, TensorLike Values, TensorLike OutKeys, TensorLike OutValues>
TEGEL_LAUNCHES void sort_by_key(Queue& q, const Keys& keys, const Values& values, const OutKeys& out_keys,
                                const OutValues& out_values, const Sort& options = {}) {
  using namespace detail;
  using V = typename Values::value_type;
  static_assert(std::is_same_v<V, typename OutValues::value_type>, "sort_by_key needs values of one type");
  run_sort<typename Keys::value_type, Kernels<TakeValues<tegel::min(int{alignof(V)}, 16)>, PermuteKernels<V, V>>>(
      q, "sort_by_key", [&](Plan& plan) {
        plan_sort(plan, {keys, output_operand(out_keys), values, output_operand(out_values)}, options);
      });
}

/// The largest elements along an axis, or the smallest, in order and with their indices. The outputs' extent along that
/// axis says how many.
template <TensorLike In, TensorLike Out, TensorLike Indices>
TEGEL_LAUNCHES void top_k(Queue& q, const In& in, const Out& out, const Indices& indices, const TopK& options = {}) {
  using namespace detail;
  using T = typename In::value_type;
  run_sort<T, Kernels<SelectFirst<KeyBits<T>>, typename IndexKernels<Indices>::type>>(q, "top_k", [&](Plan& plan) {
    plan_top_k(plan, {in, output_operand(out), {}, output_operand(indices)}, options);
  });
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/sorting/plan.hpp"
#endif
