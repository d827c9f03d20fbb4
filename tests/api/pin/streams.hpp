#pragma once

#include "pin.hpp"

namespace pin {

static_assert(same<Some<int>, Some<int, 1>> && same<Some<int>::value_type, int> && Some<int, 2>::capacity == 2);

inline void maps(Queue& q, Span<const float> in, Span<float> out, Index n) {
  const auto add = [](auto x, auto y) { return x + y; };
  streams::map(q, out, add, mapped(add, in, repeated(1.0F)), resized(in, n));
  map(
      q, outputs(out, out), [](float x) { return results(x, 2 * x); }, resized(in, Coord{n}));
  map(
      q, subdomain(out, {0}, {n}), [](Coord<1> at, Index i) { return at[0] + i; }, coordinates<1>(), iota(n));
  map(
      q, domain(n, n), [](int, float, double) {}, iota<int>(n, n), linspace(0, 1, n), linspace<double>(0, 1, n, -2));
}

inline void combining(Queue& q, Matrix<const float> in, Span<float> out, Span<int> integers) {
  streams::reduce(q, in, out);
  reduce(q, in, out, along(0));
  reduce(q, in, out, with_identity(multiplies{}, 1.0), along(0, -1));
  streams::argmin(q, in, integers);
  streams::argmax(q, in, integers, along(0));
  streams::nanargmin(q, in, integers);
  streams::nanargmax(q, in, integers, along(0));
  streams::scan(q, in, out);
  streams::exclusive_scan(q, in, out, plus{}, along(0), deterministic);
  streams::histogram(q, in, integers, 0.0, 1.0);

  const auto pieces = [](float x) {
    Some<float, 2> some;
    some.push(x);
    return some;
  };
  const auto keep = [](float x) { return x > 0; };
  streams::compact(q, in, out, integers, keep);
  compact(q, mapped(pieces, in), out, integers);
}

inline void indexing(Queue& q, Span<const float> in, Span<const int> at, Span<float> out, Span<Vec<float, 4>> pixels) {
  streams::gather(q, in, at, out);
  gather(q, in, at, out, fill(0));
  streams::scatter(q, in, at, out, unique_indices);
  scatter(q, in, at, lanes<"xy">(pixels), combine(plus{}), refused);
  scatter(q, zipped(in, in), at, outputs(out, out), deterministic, skipped);
  scatter(q, in, at, out, deterministic(plus{}), wrapped);
}

inline void lines(Queue& q, Span<const int> shape, float* data) {
  const auto work = [data](const streams::Line& line) {
    const auto get = [data](Index at) { return data[at]; };
    is<Index>(+line.number, +line.length);
    line.store(data, line.sum(get) + line.reduce(get, maximum{}, 0.0F));
    line.map(data, get);
  };
  for_each_line(q, shape, -1, work);
  for_each_line(q, Dims(2, 3), 0, work);
}

}  // namespace pin
