#pragma once

#include "tegel/export/call.hpp"
#include "tegel/runtime/launch/tiled.hpp"

// The host function that TEGEL_EXPORT_KERNEL writes around a kernel.
namespace TEGEL_NAMESPACE::detail::exported {

/// A list of integers, or one alone, as a Coord.
template <int Rank>
struct Extents {
  Coord<Rank> shape;

  static Extents from(const Value& value) {
    if (Rank == 1 && value.kind != Kind::integers)
      return {with_indices<Rank>([&](auto... i) { return Coord<Rank>((i + to_integer<Index>(value))...); })};
    demand_kind(value, value.kind == Kind::integers, "a list of integers");
    if (value.rank != Rank) refuse("it has ", value.rank, " integers, but needs ", Rank);
    return {with_indices<Rank>([&](auto... i) { return Coord<Rank>(value.shape[i]...); })};
  }
};

/// What Python's value becomes before `launch` turns it into a kernel's parameter.
template <class Param>
struct Given {
  using type = Param;
};
template <class Param>
requires is_shared<Param>
struct Given<Param> {
  using type = Extents<Param::rank>;
};
template <int Rank>
struct Given<Coord<Rank>> {
  using type = Extents<Rank>;
};
template <class T, Index Rows, Index Cols, int Rank, int Most>
struct Given<Tiled<T, Rows, Cols, Rank, Most>> {
  using type = typename Tiled<T, Rows, Cols, Rank, Most>::Source;
};
template <class Tile, int Rank, int Shares, bool Writes>
struct Given<TensorMap<Tile, Rank, Shares, Writes>> {
  using T =
      std::conditional_t<std::is_same_v<typename Tile::value_type, TensorFloat>, float, typename Tile::value_type>;
  using type = Tensor<std::conditional_t<Writes, T, const T>, typename AnyStrides<Rank>::type>;
};

template <class T>
const T& for_launch(const T& given) {
  return given;
}
template <int Rank>
const Coord<Rank>& for_launch(const Extents<Rank>& given) {
  return given.shape;
}

/// The last two arguments, as `Grid._spelled` of the Python package has them.
inline Grid grid_of(const Arguments& arguments) {
  const auto blocks = arguments.take<Dims>(arguments.count() - 2);
  const auto rest = arguments.take<Dims>(arguments.count() - 1);
  if (blocks.size() != 4 || rest.size() != 8) refuse<WrongType>("a kernel needs a grid: write kernel[grid](...)");
  if (blocks[3] < 0) return Grid::over(blocks[2], blocks[1], blocks[0]);
  Grid grid{.blocks = {blocks[0], blocks[1], blocks[2]}};
  grid.blocks.tile_rows = blocks[3];
  if (rest[6] != 0) grid.threads = {rest[0], rest[1], rest[2]};
  if (rest[7] != 0) grid.cluster = {rest[3], rest[4], rest[5]};
  return grid;
}

/// The body for a kernel whose arguments come from Python as `Types`.
template <auto Kernel, LaunchOptions Options, class... Types>
struct Launches {
  static constexpr int count = sizeof...(Types);
  static constexpr std::uint64_t outputs() { return outputs_of<Types...>(); }

  void operator()(const Arguments& arguments) const {
    const auto start = [&](const auto&... given) {
      tegel::launch<Kernel, Options>(arguments.queue(), grid_of(arguments), for_launch(given)...);
    };
    convert_each<Types...>(arguments, start);
  }
};

template <auto Kernel, LaunchOptions Options, class... Types>
Launches<Kernel, Options, Types...> launches(std::tuple<Types...>* /*types*/);

template <class Param>
using GivenUnlessSupplied =
    std::conditional_t<is_supplied<Param>, std::tuple<>, std::tuple<typename Given<Param>::type>>;

template <class ScopeType, class... Params>
auto given_types(Signature<ScopeType, Params...> /*signature*/)
    -> decltype(std::tuple_cat(std::declval<GivenUnlessSupplied<Params>>()...))*;

template <auto Kernel, LaunchOptions Options = LaunchOptions{}>
using KernelBody = decltype(launches<Kernel, Options>(given_types(typename Declared<decltype(Kernel)>::type{})));

/// Matches only the name of a single function. `Later` puts that question off until it can fail quietly.
template <class Later, class Result, class... Params>
constexpr auto kernel_address(Later /*later*/, Result (*kernel)(Params...)) {
  return kernel;
}

/// As `add`. The lambda `Instance` gives the body that this build is for.
template <Purpose For, class Address, class Instance>
bool add_kernel(const char* name, const char* parameters, Address /*address*/, Instance /*instance*/) {
  static Function function{name, parameters, nullptr, -1, 0, true, last_function};
  if constexpr (For == Purpose::this_instance) {
    describe<For, decltype(Instance{}(0))>(function);
  } else if constexpr (std::is_invocable_v<Address, int>) {
    describe<For, KernelBody<Address{}(0)>>(function);
  }
  last_function = &function;
  return true;
}

}  // namespace TEGEL_NAMESPACE::detail::exported
