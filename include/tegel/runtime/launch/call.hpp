#pragma once

#include "tegel/kernel/scope.hpp"
#include "tegel/runtime/launch/argument.hpp"

namespace TEGEL_NAMESPACE::detail {

template <Index I, class T>
struct Slot {
  T value;
};

template <class Indices, class... T>
struct Slots;
template <Index... I, class... T>
struct Slots<std::integer_sequence<Index, I...>, T...> : Slot<I, T>... {};

template <Index I, class T>
TEGEL_FN constexpr const T& slot(const Slot<I, T>& from) {
  return from.value;
}

/// The bytes from a parameter's start in the block's shared memory to the next one's.
template <class Param>
TEGEL_FN constexpr Index shared_bytes_of([[maybe_unused]] const Param& param) {
  if constexpr (is_shared<Param>) {
    const Index count = param.layout().max_offset() + 1;
    return (count * Index{sizeof(typename Param::value_type)} + shared_alignment - 1) & -Index{shared_alignment};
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

template <class Param>
Param checked_request(const Param& param) {
  if constexpr (is_shared<Param>) {
    const auto& layout = param.layout();
    if (layout.min_offset() < 0)
      refuse("shared memory has strides ", layout.leaves().strides(), ", but needs them to be 0 or more");
    if (layout.max_offset() > INT32_MAX)
      refuse<LimitError>("shared memory of shape ", layout.shape(), " is far more than any device allows");
  }
  return param;
}

/// What a launch carries for a parameter, and how it makes that of an argument. Where that is not the parameter
/// itself, the kernel gets its `handle()`.
template <class Param>
struct Carried {
  using type = Param;
  /// Above 1, the size of cluster that the parameter needs.
  static constexpr int cluster_blocks = 1;

  template <class Argument>
  static Param from(const hooks::Backend& backend, const Argument& argument) {
    return checked_request(convert_argument<Param>(backend, argument));
  }
};

/// A parameter's bytes from its type alone; `dyn` if only a launch can tell.
template <class Param>
TEGEL_FN constexpr Index static_shared_bytes_of() {
  if constexpr (is_shared<Param>) {
    if constexpr (std::is_default_constructible_v<Param>) return shared_bytes_of(Param{});
  }
  return is_shared<Param> ? dyn : 0;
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
  using Runner = ScopeType;
  using Indices = std::make_integer_sequence<Index, sizeof...(Params)>;
  static constexpr int threads = static_threads<ScopeType>;
  static constexpr bool may_be_exact = threads == 0 && (!is_shared<Params> && ...);
  static constexpr int dynamic_shared_count = (0 + ... + (static_shared_bytes_of<Params>() == dyn));
  static constexpr Index static_shared_bytes = [] {
    Index end = 0;
    ((end = shared_start_of<Params>(end) +
            (static_shared_bytes_of<Params>() == dyn ? 0 : static_shared_bytes_of<Params>())),
     ...);
    return end;
  }();

  template <Index I>
  using ParamAt = typename NthType<I, Params..., void>::type;

  Kernel kernel;
  Slots<Indices, typename Carried<Params>::type...> params;

  static void demand_cluster([[maybe_unused]] int blocks) {
    unroll<sizeof...(Params)>([&]<Index I>(Const<I>) {
      if constexpr (constexpr int needed = Carried<ParamAt<I>>::cluster_blocks; needed > 1) {
        arch::demand(blocks == needed, "parameter ", I + 1, " of the kernel is shared by ", needed,
                     " blocks, but the grid's cluster has ", blocks);
      }
    });
  }

  /// Where parameter N starts in the block's shared memory, or where the last one ends.
  template <Index N = sizeof...(Params)>
  TEGEL_FN constexpr Index shared_bytes() const {
    return with_indices<N>([&]<Index... I>(Const<I>...) {
      Index end = 0;
      ((end = shared_start_of<ParamAt<I>>(end) + shared_bytes_of(slot<I>(params))), ...);
      return shared_start_of<ParamAt<N>>(end);
    });
  }

  template <Index I>
  TEGEL_FN constexpr decltype(auto) argument(Const<I>, [[maybe_unused]] unsigned char* arena) const {
    using Param = ParamAt<I>;
    if constexpr (is_shared<Param>) {
      auto* const data = reinterpret_cast<typename Param::value_type*>(arena + shared_bytes<I>());
      return Param(Trusted{}, data, slot<I>(params).layout());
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

template <Index N, class First, class... Rest>
constexpr const auto& nth_argument([[maybe_unused]] const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (N == 0) {
    return first;
  } else {
    return nth_argument<N - 1>(rest...);
  }
}

/// A kernel's name, cut out of the compiler's name for `of<Kernel>` only when a message needs it.
struct KernelName {
  const char* spelled;

  template <class Kernel>
  static KernelName of() {
    const char* const spelled = __PRETTY_FUNCTION__;
    return KernelName{spelled};
  }

  [[gnu::cold]] friend std::string to_string(KernelName name) {
    std::string rest = name.spelled;
    rest = rest.substr(rest.find("Kernel = ") + sizeof "Kernel = " - 1);
    rest.pop_back();
    const std::size_t wrapper = rest.find("arch::Function<");
    if (wrapper == std::string::npos) return rest;
    const std::size_t first = rest.find_first_not_of('&', wrapper + sizeof "arch::Function<" - 1);
    return rest.substr(first, rest.find_last_not_of(' ', rest.size() - 2) + 1 - first);
  }
};

/// A kernel's parameters after the first.
template <class ScopeType, class... Params>
struct Signature {
  template <class Kernel>
  using CallOf = Call<Kernel, ScopeType, Params...>;

  /// Takes an argument for each parameter that is not supplied, or one for every parameter.
  template <class Kernel, class... Arguments>
  static CallOf<Kernel> bind(const hooks::Backend& backend, const Kernel& kernel, const Arguments&... arguments) {
    constexpr bool all = sizeof...(Arguments) == sizeof...(Params);
    constexpr bool counted = all || sizeof...(Arguments) == (0U + ... + !is_supplied<Params>);
    static_assert(
        counted,
        "launch needs one argument for each of the kernel's parameters, except the first and static Shared ones");
    const auto bind_one = [&]<class Param, Index I>(Slot<I, Param>* /*tag*/) {
      if constexpr (!counted || (!all && is_supplied<Param>)) {
        return typename Carried<Param>::type{};
      } else {
        constexpr Index position = all ? I : arguments_before(I);
        return about([&] { return Carried<Param>::from(backend, nth_argument<position>(arguments...)); }, "argument ",
                     position + 1, " of ", KernelName::of<Kernel>());
      }
    };
    return with_indices<sizeof...(Params)>([&]<Index... I>(Const<I>...) {
      return CallOf<Kernel>{kernel, {{bind_one(static_cast<Slot<I, Params>*>(nullptr))}...}};
    });
  }

 private:
  static constexpr Index arguments_before(Index param) {
    Index count = 0;
    for (Index i = 0; i < param; ++i) count += nth<Index{!is_supplied<Params>}...>(i);
    return count;
  }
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
template <class S, class... P, bool NoExcept>
struct Declared<void (*)(S, P...) noexcept(NoExcept)> : SignatureFrom<S, P...> {};
template <class Object, class S, class... P, bool NoExcept>
struct Declared<void (Object::*)(S, P...) const noexcept(NoExcept)> : SignatureFrom<S, P...> {};

/// The parameter that a generic kernel gets for an argument.
template <class Argument>
struct Deduced {
  using type = std::decay_t<Argument>;
};
template <class T, class L>
struct Deduced<Buffer<T, L>> {
  using type = Tensor<T, L>;
};

template <class Object>
struct ScopeOf {
  using type = Thread;
};
template <class Object>
requires requires { typename Object::scope_type; }
struct ScopeOf<Object> {
  using type = typename Object::scope_type;
};

/// The signature of a function object: as declared, or if its call operator is a template, from the arguments.
template <class Object, class... Arguments>
struct SignatureOf {
  using type = Signature<typename ScopeOf<Object>::type, typename Deduced<Arguments>::type...>;
};
template <class Object, class... Arguments>
requires requires { &Object::operator(); }
struct SignatureOf<Object, Arguments...> : Declared<decltype(&Object::operator())> {};
template <auto F, class... Arguments>
struct SignatureOf<arch::Function<F>, Arguments...> : Declared<decltype(F)> {};

}  // namespace TEGEL_NAMESPACE::detail
