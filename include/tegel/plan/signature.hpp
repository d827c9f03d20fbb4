#pragma once

#include "tegel/plan/kernel_id.hpp"
#include "tegel/runtime/launch/call.hpp"
#include "tegel/runtime/launch/options.hpp"

// A kernel's parameters as a value, from which code that was compiled without the kernel can launch it.
namespace TEGEL_NAMESPACE::detail {

struct KernelParameter {
  enum class Kind { value, static_shared, dynamic_shared, tma_source, tma_target, tiled };
  Kind kind = Kind::value;
  /// Of what the launch carries.
  int bytes = 0;
  int alignment = 0;
  int rank = 0;
  int element_bytes = 0;
  /// Of static shared memory, or of one stage of a `Tiled`.
  int shared_bytes = 0;
  /// Where shared memory may start.
  int start_alignment = 1;
  /// Of a tensor map: its box's columns and rows, its swizzle, and whether it rounds to tf32. Zeros for a `Tiled` that
  /// TMA cannot load.
  int box[4] = {};
  int most_stages = 0;
};

struct KernelSignature {
  static constexpr int most_parameters = 16;
  /// A Call ends in its parameters, which lie one after another as a struct's members do.
  int call_bytes = 0;
  int parameter_bytes = 0;
  int block_threads = 0;
  int max_threads = 0;
  int min_blocks = 0;
  int stages = 1;
  int count = 0;
  KernelParameter parameters[most_parameters] = {};
};

template <class Param>
TEGEL_FN constexpr KernelParameter parameter_of() {
  using Kind = KernelParameter::Kind;
  using Type = typename Carried<Param>::type;
  KernelParameter found{Kind::value, sizeof(Type), alignof(Type)};
  if constexpr (is_shared<Param> || !std::is_same_v<Type, Param>) {
    found.rank = Param::rank;
    found.element_bytes = sizeof(typename Param::value_type);
  }
  if constexpr (is_shared<Param>) {
    found.kind = is_supplied<Param> ? Kind::static_shared : Kind::dynamic_shared;
    found.shared_bytes = is_supplied<Param> ? static_cast<int>(static_shared_bytes_of<Param>()) : 0;
    found.start_alignment = start_alignment<Param>;
  } else if constexpr (is_tiled<Param>) {
    if constexpr (Param::suits_tma) {
      const KernelParameter map = parameter_of<TensorMap<typename Param::Stage, Param::rank, 1, false>>();
      for (int i = 0; i < 4; ++i) found.box[i] = map.box[i];
    }
    found.kind = Kind::tiled;
    found.shared_bytes = Param::stage_bytes;
    found.start_alignment = start_alignment<Param>;
    found.most_stages = Param::most_stages;
  } else if constexpr (!std::is_same_v<Type, Param>) {
    found.kind = Param::writes ? Kind::tma_target : Kind::tma_source;
    found.box[0] = Param::Cut::cols;
    found.box[1] = Param::Cut::rows;
    found.box[2] = Param::Cut::Shape::swizzle;
    found.box[3] = Param::rounds;
  }
  return found;
}

template <class Kernel, class ScopeType, class... Params>
Call<Kernel, ScopeType, std::remove_cvref_t<Params>...> call_of(void (Kernel::*)(ScopeType, Params...) const);

template <class Kernel>
using CallOf = decltype(call_of(&Kernel::operator()));

template <class Kernel>
inline constexpr int max_threads_of =
    CallOf<Kernel>::threads > 0 ? CallOf<Kernel>::threads : Kernel::options.max_threads;

template <class Kernel, class ScopeType, class... Params>
TEGEL_FN constexpr KernelSignature describe_call(const Call<Kernel, ScopeType, Params...>* call) {
  return KernelSignature{sizeof(*call),          sizeof(call->params),       static_threads<ScopeType>,
                         max_threads_of<Kernel>, Kernel::options.min_blocks, Kernel::options.stages,
                         sizeof...(Params),      {parameter_of<Params>()...}};
}

template <class Kernel>
inline constexpr KernelSignature signature_of = describe_call(static_cast<const CallOf<Kernel>*>(nullptr));

}  // namespace TEGEL_NAMESPACE::detail
