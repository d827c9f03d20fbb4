#pragma once

#include "tegel/arch/cpu/entry.hpp"
#include "tegel/numeric/vec_type.hpp"
#include "tegel/runtime/check/checker.hpp"
#include "tegel/runtime/launch/bind.hpp"

// A launch, described to the checker.
namespace TEGEL_NAMESPACE::detail {

template <class T>
std::vector<unsigned char> value_bytes_of() {
  std::vector<unsigned char> bytes(sizeof(T), 0xff);
  if constexpr (is_vec<T>) {
    std::memset(bytes.data(), 0, sizeof(T));
    std::memset(bytes.data(), 0xff, T::width * sizeof(typename T::lane_type));
  } else if constexpr (!std::is_arithmetic_v<T> && !std::has_unique_object_representations_v<T>) {
#if __has_builtin(__builtin_clear_padding)
    __builtin_clear_padding(reinterpret_cast<T*>(bytes.data()));
#else
    bytes.clear();
#endif
  }
  return bytes;
}

template <class Param>
hooks::checker::Parameter describe_parameter(const Param& param, [[maybe_unused]] Index shared_offset) {
  hooks::checker::Parameter described{&param, std::is_empty_v<Param> ? 0 : sizeof(Param)};
  if constexpr (is_tensor<Param> || is_shared<Param>) {
    using T = typename Param::value_type;
    described.offset_of = [](const void* tensor, [[maybe_unused]] const Index* coordinate) {
      return with_indices<Param::rank>(
          [&](auto... axis) -> Index { return static_cast<const Param*>(tensor)->layout()(coordinate[axis]...); });
    };
    described.is_shared = is_shared<Param>;
    described.is_const = std::is_const_v<typename Param::element_type>;
    described.data = is_shared<Param> ? shared_offset : reinterpret_cast<std::uintptr_t>(param.data());
    const Coord<Param::rank> shape = param.shape();
    described.shape.assign(shape.data(), shape.data() + Param::rank);
    described.min_offset = param.layout().min_offset();
    described.max_offset = param.layout().max_offset();
    described.element_bytes = sizeof(T);
    described.element_alignment = alignof(T);
    described.value_bytes = value_bytes_of<T>();
  }
  return described;
}

template <class Call>
struct CheckedWork {
  arch::Geometry grid;
  Call call;

  void launch(hooks::Backend& backend) const {
    const auto work = std::make_shared<const CheckedWork>(*this);
    hooks::checker::launch(backend, {to_string(KernelName::of<decltype(Call::kernel)>()),
                                     Call::threads > 0,
                                     {grid.blocks.x, grid.blocks.y, grid.blocks.z},
                                     {grid.threads.x, grid.threads.y, grid.threads.z},
                                     {grid.exact.x, grid.exact.y, grid.exact.z},
                                     {grid.cluster.x, grid.cluster.y, grid.cluster.z},
                                     work,
                                     run_thread,
                                     work->parameters(typename Call::Indices{})});
  }

 private:
  template <Index... I>
  std::vector<hooks::checker::Parameter> parameters(std::integer_sequence<Index, I...>) const {
    return {describe_parameter(call.kernel, 0),
            describe_parameter(slot<I>(call.params), call.template shared_bytes<I>())...};
  }

  static void run_thread(const void* work, const int* local, const Index* block, unsigned char* arenas) {
    const CheckedWork self = *static_cast<const CheckedWork*>(work);
    self.run(arch::place_of({local[0], local[1], local[2]}, {block[0], block[1], block[2]}, self.grid.threads,
                            self.grid.blocks, nullptr),
             arenas, typename Call::Indices{});
  }

  template <Index... I>
  void run(const arch::Place& place, [[maybe_unused]] unsigned char* arenas, std::integer_sequence<Index, I...>) const {
    watch(typename Call::Runner(place), call.argument(Const<I>{}, arenas + (I + 1) * hooks::checker::arena_pitch)...);
  }

  template <class... Arguments>
  void watch(const Arguments&... arguments) const {
    hooks::checker::start_watching();
    arch::call_on_cpu(call.kernel, arguments...);
    hooks::checker::stop_watching();
  }
};

}  // namespace TEGEL_NAMESPACE::detail
