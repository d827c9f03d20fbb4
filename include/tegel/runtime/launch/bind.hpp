#pragma once

#include "tegel/runtime/launch/argument.hpp"
#include "tegel/runtime/launch/call.hpp"

// From the arguments of `launch` to a Call.
namespace TEGEL_NAMESPACE::detail {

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

/// Makes what a launch carries for a parameter.
template <class Param>
struct Binder {
  template <class Argument>
  static Param from(const hooks::Backend& backend, const Argument& argument) {
    return checked_request(convert_argument<Param>(backend, argument));
  }
};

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
};

#ifndef TEGEL_RUNTIME_FN
std::string to_string(KernelName name);
#else
[[gnu::cold]] TEGEL_RUNTIME_FN std::string to_string(KernelName name) {
  std::string rest = name.spelled;
  rest = rest.substr(rest.find("Kernel = ") + sizeof "Kernel = " - 1);
  rest.pop_back();
  const std::size_t wrapper = rest.find("arch::Function<");
  if (wrapper == std::string::npos) return rest;
  const std::size_t first = rest.find_first_not_of('&', wrapper + sizeof "arch::Function<" - 1);
  return rest.substr(first, rest.find_last_not_of(' ', rest.size() - 2) + 1 - first);
}
#endif

template <class Signature>
class Binding;

template <class ScopeType, class... Params>
class Binding<Signature<ScopeType, Params...>> {
 public:
  /// Takes an argument for each parameter that is not supplied, or one for every parameter.
  template <class Kernel, class... Arguments>
  static auto bind(const hooks::Backend& backend, const Kernel& kernel, const Arguments&... arguments) {
    static_assert(sizeof(Call<Kernel, ScopeType, Params...>) > 0);  // a fault in the kernel itself is named first
    static_assert(
        sizeof...(Arguments) == sizeof...(Params) || sizeof...(Arguments) == asked_for,
        "launch needs one argument for each of the kernel's parameters, except the first and static Shared ones");
    return bind_all(std::make_integer_sequence<Index, sizeof...(Params)>{}, backend, kernel, arguments...);
  }

 private:
  static constexpr std::size_t asked_for = (0U + ... + !is_supplied<Params>);

  static constexpr Index arguments_before(Index param) {
    Index count = 0;
    for (Index i = 0; i < param; ++i) count += nth<Index{!is_supplied<Params>}...>(i);
    return count;
  }

  template <Index... I, class Kernel, class... Arguments>
  static auto bind_all(std::integer_sequence<Index, I...>, [[maybe_unused]] const hooks::Backend& backend,
                       const Kernel& kernel, [[maybe_unused]] const Arguments&... arguments) {
    return Call<Kernel, ScopeType, Params...>{kernel, {{bind_one<Kernel, I, Params>(backend, arguments...)}...}};
  }

  template <class Kernel, Index I, class Param, class... Arguments>
  static auto bind_one([[maybe_unused]] const hooks::Backend& backend, [[maybe_unused]] const Arguments&... arguments) {
    constexpr bool all = sizeof...(Arguments) == sizeof...(Params);
    if constexpr (!all && (sizeof...(Arguments) != asked_for || is_supplied<Param>)) {
      return typename Carried<Param>::type{};
    } else {
      constexpr Index position = all ? I : arguments_before(I);
      const auto& argument = nth_argument<position>(arguments...);
      return about([&] { return Binder<Param>::from(backend, argument); }, "argument ", position + 1, " of ",
                   KernelName::of<Kernel>());
    }
  }
};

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
