#pragma once

#include "tegel/ops/matmul/cpu_kernel.hpp"
#include "tegel/ops/matmul/fused.hpp"
#include "tegel/ops/matmul/hopper_kernel.hpp"
#include "tegel/ops/matmul/portable_kernel.hpp"
#include "tegel/ops/matmul/vector_kernel.hpp"
#include "tegel/plan/run.hpp"

namespace TEGEL_NAMESPACE::ops {
namespace detail {

/// How an operand's type says that it is best read. Where that is settled, only one order's kernels are compiled.
enum class MatrixOrder { either, rows, columns };

template <class X>
constexpr MatrixOrder order_of_type() {
  if constexpr (Viewable<const X>) {
    using L = typename X::layout_type;
    static_assert(L::rank >= 2, "matmul needs tensors of at least two axes");
    if (L::static_stride(L::rank - 1) == 1) return MatrixOrder::rows;
    if (L::static_stride(L::rank - 2) == 1) return MatrixOrder::columns;
  }
  return MatrixOrder::either;
}

struct MatmulRequest {
  Precision precision = Precision::full;
  MatrixOrder a_order = MatrixOrder::either;
  MatrixOrder b_order = MatrixOrder::either;
};

TEGEL_PLAN void plan_matmul(Plan& plan, const AnyOperand& a, const AnyOperand& b, const AnyOperand& c,
                            const MatmulRequest& request);

/// The tensors inside a caller's own epilogue cannot be seen.
template <class Epilogue>
void check_epilogue(Plan& /*plan*/, const char* /*op*/, const Epilogue& /*epilogue*/, const AnyOperand& /*c*/) {}

/// `c` has been checked.
template <class T, Activation Kind>
void check_epilogue(Plan& plan, const char* op, const Fused<T, Kind>& fused, const AnyOperand& c) {
  const auto check = [&](const char* name, const AnyOperand& given, const Dims& needed) {
    if (given.data == nullptr) return;
    if (given.shape() != needed) refuse(op, ": ", name, " has shape ", given.shape(), ", but needs ", needed);
    plan.check_input(op, name, given);
    const bool is_c = given.rank() == 2 && given.size() == c.size();
    is_c ? demand_apart_or_in_place(op, c.viewed(needed, Dims(c.stride(-2), c.stride(-1))), given)
         : demand_apart(op, c, name, given);
  };
  check("the bias", fused.bias, Dims(c.extent(-1)));
  check("the residual", fused.residual, Dims(c.extent(-2), c.extent(-1)));
}

/// The bf16 parts in which Hopper takes a float.
constexpr int planes_of(Precision precision) {
  return precision == Precision::split ? 3 : (precision == Precision::bf16x3 ? 2 : 1);
}

/// Whether Hopper has a kernel for operands and results of these sizes.
constexpr bool gains_by_warpgroups(int operand_bytes, int result_bytes, Precision precision) {
  return (operand_bytes < 4 || precision != Precision::full) && 8 % result_bytes == 0;
}

/// The kernels that a plan may name for operands of T that are read in one order.
template <Precision P, bool Warpgroups, class T, class Out, class Epilogue, bool ARows, bool BRows>
struct MatmulKernels {
  using Portable = std::conditional_t<Fp8<T>, f16, T>;
  using Plane = std::conditional_t<(planes_of(P) > 1), bf16, T>;
  static constexpr bool tf32 = P == Precision::tf32;
  static constexpr TilingFor kind = Half<Portable> ? TilingFor::halves : (tf32 ? TilingFor::tf32 : TilingFor::floats);

  template <int... Numbers>
  static Kernels<KernelsIf<tilings[Numbers].kind == kind && tilings[Numbers].is_listed,
                           TiledMatmul<Portable, Out, Numbers, ARows, BRows, 0, Epilogue>>...>
      tiled(std::integer_sequence<int, Numbers...>);
  template <bool AlongK>
  using Vector = Kernels<VectorMatmul<T, Out, most_vectors, true, AlongK, Epilogue>,
                         VectorMatmul<T, Out, most_vectors, false, AlongK, Epilogue>>;

  template <Summing How, bool Left, bool Right, int... Numbers>
  using Oriented =
      Kernels<KernelsIf<(Numbers != thin || sizeof(Out) > 1),
                        WarpgroupMatmul<Plane, Out, Numbers, Left, Right, static_cast<int>(How), Epilogue>>...>;
  template <Summing How, int... Numbers>
  using Upright = Oriented<How, ARows, BRows, Numbers...>;
  template <Summing How, int... Numbers>
  using Hopper = Kernels<Upright<How, Numbers...>, Oriented<How, !BRows, !ARows, thin>>;
  using Tf32 = Oriented<Summing::plain, ARows && !BRows, false, wide, narrow, low, thin>;

  using on_gpu =
      Kernels<KernelsIf<Warpgroups, RepackLines<T, Plane, planes_of(P)>,
                        KernelsIf<Half<T>, Hopper<Summing::plain, wide, medium, narrow, low>>, KernelsIf<tf32, Tf32>,
                        KernelsIf<!Half<T> && !tf32, Hopper<Summing::folded, narrow, Fp8<T> ? wide : paired>>>,
              KernelsIf<!tf32 && !Fp8<T>, Vector<true>, Vector<false>>, SumSplits<Out, Epilogue>,
              RepackLines<T, Portable>, decltype(tiled(std::make_integer_sequence<int, std::size(tilings)>()))>;
  using type = Kernels<DirectMatmul<Portable, Out, large_cpu_tile[0], large_cpu_tile[1], tf32, Epilogue>,
                       DirectMatmul<Portable, Out, small_cpu_tile[0], small_cpu_tile[1], tf32, Epilogue>, on_gpu>;
};

template <Precision P, bool MayUseWarpgroups, class A, class B, class C, class Epilogue = NoEpilogue>
TEGEL_LAUNCHES void run_matmul(Queue& q, const A& a, const B& b, const C& c, const Epilogue& epilogue = {}) {
  using T = typename A::value_type;
  using Out = typename C::value_type;
  constexpr MatrixOrder a_order = Fp8<T> ? MatrixOrder::rows : order_of_type<A>();
  constexpr MatrixOrder b_order = Fp8<T> ? MatrixOrder::columns : order_of_type<B>();
  constexpr bool warpgroups = MayUseWarpgroups && gains_by_warpgroups(sizeof(T), sizeof(Out), P);
  // Where an order is settled, the first and the last are the same.
  constexpr bool a_first = a_order != MatrixOrder::columns;
  constexpr bool a_last = a_order == MatrixOrder::rows;
  constexpr bool b_first = b_order != MatrixOrder::columns;
  constexpr bool b_last = b_order == MatrixOrder::rows;
  using All = Kernels<typename MatmulKernels<P, warpgroups, T, Out, Epilogue, a_first, b_first>::type,
                      typename MatmulKernels<P, warpgroups, T, Out, Epilogue, a_first, b_last>::type,
                      typename MatmulKernels<P, warpgroups, T, Out, Epilogue, a_last, b_first>::type,
                      typename MatmulKernels<P, warpgroups, T, Out, Epilogue, a_last, b_last>::type>;
  const auto planner = [&](Plan& plan) {
    plan_matmul(plan, a, b, output_operand(c), MatmulRequest{P, a_order, b_order});
    check_epilogue(plan, "matmul", epilogue, c);
  };
  run_plan<All>(q, "matmul", machine_of<warpgroups>(q), planner, epilogue);
}

}  // namespace detail

/// c = a b, for a of shape (..., m, k), b of (..., k, n) and c of (..., m, n), with any strides. The batch axes of a
/// and b broadcast to c's. a and b are both f32, f16, bf16, e4m3 or e5m2; sums are f32.
///
/// `epilogue(sum)`, `epilogue(sum, row, col)` or `epilogue(sum, batch, row, col)` gives the value to store. It may read
/// that same element of c. On a GPU, an operand whose lines are not aligned to 16 bytes is first copied to scratch
/// memory.
template <Precision P = Precision::full, TensorLike A, TensorLike B, TensorLike C, class Epilogue = detail::NoEpilogue>
TEGEL_LAUNCHES void matmul(Queue& q, const A& a, const B& b, const C& c, const Epilogue& epilogue = {}) {
  using T = typename A::value_type;
  static_assert(std::is_same_v<T, typename B::value_type> && kit::Floating<T> && sizeof(T) <= sizeof(float),
                "matmul needs two operands of one type: float, f16, bf16, e4m3 or e5m2");
  static_assert(P == Precision::full || std::is_same_v<T, float>, "a Precision other than full is for float operands");
  // The checker builds and runs the portable kernel for halves much sooner, and finds the same bugs in an epilogue.
  detail::run_matmul<P, (kit::builds_mma_async && !(kit::is_checked && kit::Half<T>))>(q, a, b, c, epilogue);
}

}  // namespace TEGEL_NAMESPACE::ops

#ifdef TEGEL_INLINE_PLANS
#include "tegel/ops/matmul/plan.hpp"
#endif
