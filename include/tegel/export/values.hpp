#pragma once

#include <optional>
#include <utility>

#include "tegel/export/abi.hpp"
#include "tegel/plan/dtype.hpp"
#include "tegel/tensor/any_tensor.hpp"

// From Python's values to an exported function's parameters, and from its result back.
namespace TEGEL_NAMESPACE::detail::exported {

using hooks::exported::dtypes, hooks::exported::Kind, hooks::exported::Value;
static_assert(hooks::exported::most_axes == max_rank);

/// An argument of the wrong kind, dtype or rank.
struct WrongType : ArgumentError {
  using ArgumentError::ArgumentError;
};

/// Its message is the checker's report.
struct CheckFailed : Error {
  using Error::Error;
};

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
inline constexpr bool is_any_tensor = false;
template <class T>
inline constexpr bool is_any_tensor<AnyTensor<T>> = true;

template <class T>
constexpr bool is_output() {
  if constexpr (is_optional<T>) {
    return is_output<typename T::value_type>();
  } else if constexpr (is_tensor<T> || is_any_tensor<T>) {
    return !std::is_const_v<typename T::element_type>;
  } else if constexpr (requires { T::is_written; }) {
    return T::is_written;
  } else {
    return false;
  }
}

/// The position in `dtypes`, which has the order of Dtype; or -1.
template <class T>
inline constexpr int dtype_number = dtype_of<T> == Dtype::other ? -1 : static_cast<int>(dtype_of<T>);
static_assert(dtype_number<bf16> == hooks::exported::find_dtype(4, 16) && dtype_number<e5m2> + 1 == std::ssize(dtypes));

inline void demand_kind(const Value& value, bool fits, const char* needed) {
  constexpr const char* names[] = {"None",    "a bool", "an integer", "an integer", "a float", "a list of integers",
                                   "an array"};
  if (!fits) refuse<WrongType>("it is ", names[static_cast<int>(value.kind)], ", but must be ", needed);
}

inline void demand_array(const Value& value, bool is_written) {
  demand_kind(value, value.kind == Kind::tensor, "an array");
  if (value.is_read_only && is_written) refuse("it is read-only, but the function writes to it");
}

inline Dims dims_of(const Index* values, int count) {
  Dims dims;
  for (int i = 0; i < count; ++i) dims.push_back(values[i]);
  return dims;
}

template <class Param>
Param to_tensor(const Value& value) {
  using T = typename Param::element_type;
  constexpr int dtype = dtype_number<T>;
  static_assert(dtype >= 0, "an exported function's tensors hold bool, integers, floats, f16, bf16, e4m3 or e5m2");
  demand_array(value, !std::is_const_v<T>);
  if (value.dtype != dtype) {
    refuse<WrongType>("its dtype is ", dtypes[value.dtype].name, ", but must be ", dtypes[dtype].name);
  }
  const Dims shape = dims_of(value.shape, value.rank);
  if constexpr (is_tensor<Param>) {
    if (value.rank != Param::rank) {
      refuse<WrongType>("its shape ", shape, " has rank ", value.rank, ", but must have rank ", Param::rank);
    }
  }
  return static_cast<Param>(view(static_cast<T*>(value.data), shape, dims_of(value.strides, value.rank)));
}

template <class Param>
Param to_integer(const Value& value) {
  const bool is_large = value.kind == Kind::large;
  demand_kind(value, is_large || value.kind == Kind::integer, "an integer");
  const auto param = static_cast<Param>(value.integer);
  const bool is_negative = value.integer < 0 && !is_large;
  if (static_cast<Index>(param) != value.integer || (std::is_signed_v<Param> ? is_large : is_negative)) {
    refuse(is_large ? text(static_cast<std::uint64_t>(value.integer)) : text(value.integer), " does not fit ",
           dtypes[dtype_number<Param>].name);
  }
  return param;
}

template <class Param>
Param to_parameter(const Value& value) {
  if constexpr (is_optional<Param>) {
    return value.kind == Kind::none ? Param() : Param(to_parameter<typename Param::value_type>(value));
  } else if constexpr (is_tensor<Param> || is_any_tensor<Param>) {
    return to_tensor<Param>(value);
  } else if constexpr (requires { Param::from(value); }) {
    return Param::from(value);
  } else if constexpr (std::is_same_v<Param, Dims>) {
    demand_kind(value, value.kind == Kind::integers, "a list of integers");
    return dims_of(value.shape, value.rank);
  } else if constexpr (std::is_same_v<Param, bool>) {
    demand_kind(value, value.kind == Kind::boolean, "a bool");
    return value.integer != 0;
  } else if constexpr (std::is_integral_v<Param>) {
    return to_integer<Param>(value);
  } else {
    static_assert(dtype_number<Param> >= 0, "an exported function takes tensors, numbers, Dims and optionals of those");
    demand_kind(value, value.kind >= Kind::integer && value.kind <= Kind::real, "a number");
    return static_cast<Param>(value.real);
  }
}

template <class T>
void set_result(Value& value, T result) {
  static_assert(dtype_number<T> >= 0, "an exported function returns nothing, or a number");
  if constexpr (std::is_integral_v<T>) {
    value.integer = static_cast<Index>(result);
    value.kind = std::is_unsigned_v<T> && value.integer < 0 ? Kind::large : Kind::integer;
    if (std::is_same_v<T, bool>) value.kind = Kind::boolean;
  } else {
    value.real = static_cast<double>(+result);
    value.kind = Kind::real;
  }
}

}  // namespace TEGEL_NAMESPACE::detail::exported
