#pragma once

#include "tegel/arch/hopper.hpp"
#include "tegel/base/slots.hpp"
#include "tegel/kernel/scope.hpp"
#include "tegel/kernel/shared.hpp"
#include "tegel/kernel/tile_order.hpp"

// A kernel and its arguments, as a device gets them.
namespace TEGEL_NAMESPACE::detail {

/// What a launch decides for a `Tiled` parameter, once it knows the device and the grid.
struct Ring {
  int ring_bytes = 0;
  int stages = 0;
  /// The rows of blocks that run together, or 0 to keep the grid's own order.
  int band = 0;
};

template <class Param>
inline constexpr bool is_tiled = false;

/// The bytes from a parameter's start in the block's shared memory to the next one's.
template <class Param>
TEGEL_FN constexpr Index shared_bytes_of([[maybe_unused]] const Param& param) {
  if constexpr (is_shared<Param>) {
    const Index count = param.layout().max_offset() + 1;
    return (count * Index{sizeof(typename Param::value_type)} + shared_alignment - 1) & -Index{shared_alignment};
  } else if constexpr (std::is_base_of_v<Ring, Param>) {
    return param.ring_bytes;
  } else {
    return 0;
  }
}

/// The first place from `offset` on where a parameter may start.
template <class Param>
TEGEL_FN constexpr Index shared_start_of(Index offset) {
  if constexpr (start_alignment<Param> != shared_alignment)
    return (offset + start_alignment<Param> - 1) & -Index{start_alignment<Param>};
  return offset;
}

template <class Tile, int Rank, int Shares, bool Writes>
class TensorMap;

/// What a launch carries for a parameter. Where that is not the parameter itself, the kernel gets its `handle()`.
template <class Param>
struct Carried {
  using type = Param;
  /// Above 1, the size of cluster that the parameter needs.
  static constexpr int cluster_blocks = 1;
};

template <int Rank>
struct DescribedTensor {
  arch::TensorDescriptor descriptor;
  Coord<Rank> shape;
};

template <class Tile, int Rank, int Shares, bool Writes>
struct Carried<TensorMap<Tile, Rank, Shares, Writes>> {
  struct Bound : DescribedTensor<Rank> {
    TEGEL_FN auto handle() const {
      if (!Writes || this->shape[0] > 0) arch::prefetch_descriptor(&this->descriptor);
      return TensorMap<Tile, Rank, Shares, Writes>(Trusted{}, &this->descriptor, this->shape);
    }
  };
  using type = Bound;
  static constexpr int cluster_blocks = Shares;
};

/// A parameter's bytes from its type alone; `dyn` if only a launch can tell.
template <class Param>
TEGEL_FN constexpr Index static_shared_bytes_of() {
  if constexpr (is_shared<Param>) {
    if constexpr (std::is_default_constructible_v<Param>) return shared_bytes_of(Param{});
  }
  return is_shared<Param> || is_tiled<Param> ? dyn : 0;
}

template <class... Params>
TEGEL_FN constexpr Index static_shared_end() {
  Index end = 0;
  ((end = shared_start_of<Params>(end) +
          (static_shared_bytes_of<Params>() == dyn ? 0 : static_shared_bytes_of<Params>())),
   ...);
  return end;
}

// On the host, nvcc wraps a TEGEL_LAMBDA in a type that is not trivially copyable, and nothing tells whether a struct
// holds one. So where such lambdas are on, only buffers and containers are refused.
#ifdef __CUDACC_EXTENDED_LAMBDA__
template <class T>
concept Passable = std::is_trivially_copyable_v<T> ||(std::is_copy_constructible_v<T> && !requires(T t) { t.begin(); });
#else
template <class T>
concept Passable = std::is_trivially_copyable_v<T>;
#endif

template <class Kernel>
inline constexpr bool names_function = false;
template <auto F>
inline constexpr bool names_function<arch::Function<F>> = true;

template <class Kernel, class... Arguments>
concept Accepts = names_function<Kernel> || requires(const Kernel& kernel, const Arguments&... arguments) {
  kernel(arguments...);
};

#ifdef TEGEL_HAS_HOST
inline void demand_cluster_for(int parameter, int needed, int blocks) {
  arch::demand(needed == 1 || blocks == needed, "parameter ", parameter, " of the kernel is shared by ", needed,
               " blocks, but the grid's cluster has ", blocks);
}
#endif

/// A kernel and its arguments.
template <class Kernel, class ScopeType, class... Params>
struct Call {
  static_assert(Scope<ScopeType>, "a kernel's first parameter must be Thread or Block<N>");
  static_assert(!std::is_function_v<std::remove_pointer_t<Kernel>>,
                "name a function in angle brackets: launch<kernel>(q, grid, ...)");
  static_assert((Passable<Kernel> && ... && Passable<Params>),
                "a kernel's parameters must be trivially copyable: take a Span, a Matrix or a Tensor, not a Buffer or "
                "a container");
  static_assert(Accepts<Kernel, ScopeType, Params...>,
                "the function object does not take these arguments. It gets each as it is, and a buffer as its view of "
                "non-const elements; pass shared memory as Shared<...>{}, and name a Block as its scope_type");
  static constexpr bool has_tiled = (is_tiled<Params> || ...);
  static constexpr bool has_stages = has_tiled || (requires { typename Params::Producer; } || ...);
  static_assert(!has_tiled || static_threads<ScopeType> > 0,
                "a kernel with a Tiled parameter takes Block<128> blk or the like first");
  using Indices = std::make_integer_sequence<Index, sizeof...(Params)>;
  static constexpr int threads = static_threads<ScopeType>;
  static constexpr bool may_be_exact = threads == 0 && (!is_shared<Params> && ...);
  static constexpr int dynamic_shared_count = (0 + ... + (static_shared_bytes_of<Params>() == dyn));
  static constexpr Index static_shared_bytes = static_shared_end<Params...>();

  template <Index I>
  using ParamAt = typename NthType<I, Params..., void>::type;

  Kernel kernel;
  Slots<Indices, typename Carried<Params>::type...> params;

#ifdef TEGEL_HAS_HOST
  static void demand_cluster([[maybe_unused]] int blocks) {
    [[maybe_unused]] int number = 0;
    (demand_cluster_for(++number, Carried<Params>::cluster_blocks, blocks), ...);
  }
#endif

  /// The kernel's first argument. Where tiles are streamed, blocks take their indices in the order that suits L2.
  TEGEL_FN constexpr ScopeType scope(const arch::Place& place) const {
    ScopeType runner(place);
    if constexpr (has_tiled) {
      // ptxas then knows that it is the same throughout a warp, as wgmma's operands must be.
      if constexpr (arch::has_wgmma && arch::real_threads && threads % 128 == 0)
        ScopeAccess::warpgroup(runner) = arch::warpgroup_of(place.local.x);
      if (const auto band = static_cast<unsigned>(slot<first_tiled()>(params).band); band > 0) {
        const auto across = static_cast<unsigned>(place.grid_size.x);
        const auto at =
            banded_tile(static_cast<unsigned>(place.block.y) * across + static_cast<unsigned>(place.block.x),
                        static_cast<unsigned>(place.grid_size.y), across, band);
        runner.index.y = at[0];
        runner.index.x = at[1];
      }
    }
    return runner;
  }

  TEGEL_FN static constexpr Index first_tiled() {
    Index first = 0;
    for (const bool tiled[] = {is_tiled<Params>..., true}; !tiled[first];) ++first;
    return first;
  }

  /// Where parameter N starts in the block's shared memory, or where the last one ends.
  template <Index N = sizeof...(Params)>
  TEGEL_FN constexpr Index shared_bytes() const {
    return shared_start_of<ParamAt<N>>(shared_end(std::make_integer_sequence<Index, N>{}));
  }

  template <Index... I>
  TEGEL_FN constexpr Index shared_end(std::integer_sequence<Index, I...>) const {
    Index end = 0;
    ((end = shared_start_of<ParamAt<I>>(end) + shared_bytes_of(slot<I>(params))), ...);
    return end;
  }

  template <Index I>
  TEGEL_FN constexpr decltype(auto) argument(Const<I>, [[maybe_unused]] unsigned char* arena) const {
    using Param = ParamAt<I>;
    if constexpr (is_shared<Param>) {
      auto* const data = reinterpret_cast<typename Param::value_type*>(arena + shared_bytes<I>());
      return Param(Trusted{}, data, slot<I>(params).layout());
    } else if constexpr (is_tiled<Param>) {
      return slot<I>(params).handle(arena + shared_bytes<I>());
    } else if constexpr (std::is_same_v<Param, typename Carried<Param>::type>) {
      return slot<I>(params);
    } else {
      return slot<I>(params).handle();
    }
  }
};

/// Whether `launch` supplies a parameter with no argument for it.
template <class Param>
inline constexpr bool is_supplied = is_shared<Param>&& static_shared_bytes_of<Param>() != dyn;

/// A kernel's parameters after the first.
template <class ScopeType, class... Params>
struct Signature {
  template <class Kernel>
  using CallOf = Call<Kernel, ScopeType, Params...>;
};

template <class S, class... P>
struct SignatureFrom {
  static_assert(((!std::is_reference_v<P> || std::is_const_v<std::remove_reference_t<P>>)&&...),
                "a kernel takes its parameters by value or by const reference; write results through a tensor");
  using type = Signature<std::remove_cvref_t<S>, std::remove_cvref_t<P>...>;
};

template <class F>
struct Declared {
  static_assert(sizeof(F) == 0,
                "a kernel returns void and takes Thread or Block<N> first, and a call operator must be const");
};
// nvcc 12.6 cannot deduce the condition of a noexcept.
template <class S, class... P>
struct Declared<void (*)(S, P...)> : SignatureFrom<S, P...> {};
template <class S, class... P>
struct Declared<void (*)(S, P...) noexcept> : SignatureFrom<S, P...> {};
template <class Object, class S, class... P>
struct Declared<void (Object::*)(S, P...) const> : SignatureFrom<S, P...> {};
template <class Object, class S, class... P>
struct Declared<void (Object::*)(S, P...) const noexcept> : SignatureFrom<S, P...> {};

}  // namespace TEGEL_NAMESPACE::detail
