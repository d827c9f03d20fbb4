// The judges of the puzzles in which each thread works alone.
#pragma once

#include "trial.hpp"

namespace course {

int map(auto solve) {
  return line_cases(solve, {8, 77}, [](const auto& in, Index i) { return 2 * in(i) + 1; });
}

int zip(auto solve) {
  return cases({8, 77}, [&](Index n) {
    const auto a = line("a", n, Digits{1});
    const auto b = line("b", n, Digits{2});
    return trial(solve, line("expected", n, [&](Index i) { return a(i) > b(i) ? a(i) - b(i) : b(i) - a(i); }), a, b);
  });
}

int guards(auto solve) {
  return line_cases(solve, {5, 32, 19}, [](const auto& in, Index i) { return in(i)*in(i); });
}

int two_dimensions(auto solve) {
  return cases<Shape>({{3, 5}, {7, 2}}, [&](Shape s) {
    const auto in = matrix("in", s.rows, s.cols, Digits{});
    return trial(solve, matrix("expected", s.rows, s.cols, [&](Index r, Index c) { return in(r, s.cols - 1 - c); }),
                 in);
  });
}

int broadcast(auto solve) {
  return cases<Shape>({{3, 5}, {7, 2}}, [&](Shape s) {
    const auto prices = line("prices", s.cols, Digits{1, 1});
    const auto counts = line("counts", s.rows, Digits{2, 1});
    const auto cost = [&](Index r, Index c) { return counts(r) * prices(c); };
    return trial(solve, matrix("expected", s.rows, s.cols, cost), counts, prices);
  });
}

int blocks(auto solve) {
  return line_cases(solve, {10, 128, 2501}, [](const auto& in, Index i) { return in(in.cols - 1 - i); });
}

int gather(auto solve) {
  return cases<Shape>({{5, 3}, {41, 37}}, [&](Shape s) {
    const auto table = matrix("table", 6, s.cols, Digits{});
    const auto ids = line<int>("ids", s.rows, [](Index i) { return (i * 5 + 3) % 9 - 1; });
    const auto row = [&](Index r, Index c) { return ids(r) >= 0 && ids(r) < 6 ? table(ids.values[r], c) : 0.0F; };
    return trial(solve, matrix("expected", s.rows, s.cols, row), table, ids);
  });
}

int hunt_edges(auto solve) {
  const auto neighbours = [](const auto& in, Index i) {
    return (i > 0 ? in(i - 1) : 0) + in(i) + (i + 1 < in.cols ? in(i + 1) : 0);
  };
  return line_cases(solve, {8, 1, 77}, neighbours, 1);
}

}  // namespace course
