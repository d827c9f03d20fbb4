#pragma once

#include "tegel/arch/cpu/entry.hpp"
#include "tegel/numeric/vec_type.hpp"
#include "tegel/runtime/check/checker.hpp"
#include "tegel/runtime/launch/bind.hpp"

// A launch, described to the checker.
namespace TEGEL_NAMESPACE::detail {

using ClearPadding = void (*)(void* element);

template <class T>
constexpr ClearPadding padding_clearer() {
  if constexpr (is_vec<T>) {
    return [](void* element) {
      constexpr std::size_t used = T::width * sizeof(typename T::lane_type);
      if constexpr (used < sizeof(T)) std::memset(static_cast<char*>(element) + used, 0, sizeof(T) - used);
    };
  } else if constexpr (std::is_arithmetic_v<T> || std::has_unique_object_representations_v<T>) {
    return [](void* /*element*/) {};
  } else {
#if __has_builtin(__builtin_clear_padding)
    return [](void* element) { __builtin_clear_padding(static_cast<T*>(element)); };
#else
    return nullptr;
#endif
  }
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
    described.rank = Param::rank;
    described.get_shape = [](const void* tensor, Index* shape) {
      std::memcpy(shape, static_cast<const Param*>(tensor)->shape().data(), Param::rank * sizeof(Index));
    };
    described.min_offset = param.layout().min_offset();
    described.max_offset = param.layout().max_offset();
    described.element_bytes = sizeof(T);
    described.element_alignment = alignof(T);
    constexpr ClearPadding clear_padding = padding_clearer<T>();
    described.clear_padding = clear_padding;
  } else if constexpr (std::is_base_of_v<Ring, Param>) {
    described.offset_of = [](const void* /*ring*/, const Index* byte) { return *byte; };
    described.is_shared = true;
    described.data = shared_offset;
    described.rank = 1;
    described.get_shape = [](const void* ring, Index* bytes) { *bytes = static_cast<const Param*>(ring)->ring_bytes; };
    described.max_offset = param.ring_bytes - 1;
    described.clear_padding = padding_clearer<char>();
  }
  return described;
}

template <class Call>
struct CheckedWork {
  arch::Geometry grid;
  Call call;

  void launch(hooks::Backend& backend) const { launch(backend, typename Call::Indices{}); }

 private:
  template <Index... I>
  void launch(hooks::Backend& backend, std::integer_sequence<Index, I...>) const {
    const std::string name = to_string(KernelName::of<decltype(Call::kernel)>());
    const auto* const work = new CheckedWork(*this);
    const hooks::checker::Parameter parameters[] = {
        describe_parameter(work->call.kernel, 0),
        describe_parameter(slot<I>(work->call.params), call.template shared_bytes<I>())...};
    hooks::checker::launch(backend, name,
                           {Call::threads > 0,
                            {grid.blocks.x, grid.blocks.y, grid.blocks.z},
                            {grid.threads.x, grid.threads.y, grid.threads.z},
                            {grid.exact.x, grid.exact.y, grid.exact.z},
                            {grid.cluster.x, grid.cluster.y, grid.cluster.z},
                            run_thread,
                            delete_work},
                           work, parameters, sizeof...(I) + 1);
  }

  static void delete_work(const void* work) { delete static_cast<const CheckedWork*>(work); }

  static void run_thread(const void* work, const int* local, const Index* block, unsigned char* arenas) {
    const CheckedWork self = *static_cast<const CheckedWork*>(work);
    self.run(arch::place_of({local[0], local[1], local[2]}, {block[0], block[1], block[2]}, self.grid.threads,
                            self.grid.blocks, nullptr),
             arenas, typename Call::Indices{});
  }

  template <Index... I>
  void run(const arch::Place& place, [[maybe_unused]] unsigned char* arenas, std::integer_sequence<Index, I...>) const {
    watch(call.scope(place), call.argument(Const<I>{}, arenas + (I + 1) * hooks::checker::arena_pitch)...);
  }

  template <class... Arguments>
  void watch(const Arguments&... arguments) const {
    hooks::checker::start_watching();
    arch::call_on_cpu(call.kernel, arguments...);
    hooks::checker::stop_watching();
  }
};

}  // namespace TEGEL_NAMESPACE::detail
