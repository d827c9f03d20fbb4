// The judges of the puzzles on memory traffic and on a GPU's special units.
#pragma once

#include "trial.hpp"

namespace course {

int coalescing(auto solve) {
  return line_cases(solve, {256, 1001}, [](const auto& in, Index i) { return in(i) + 100; });
}

int vectors(auto solve) {
  return line_cases(
      solve, {10, 2051}, [](const auto& in, Index i) { return in(i) > 0 ? 3 * in(i) : 0; }, -4);
}

int bank_conflicts(auto solve) {
  return cases<Shape>({{32, 32}, {64, 96}}, [&](Shape s) {
    const auto in = matrix("in", s.rows, s.cols, Digits{});
    return trial(solve, matrix("expected", s.cols, s.rows, [&](Index r, Index c) { return in(c, r); }), in);
  });
}

int tiles(auto solve) {
  return cases<Shape>({{6, 10}, {17, 23}}, [&](Shape s) {
    const auto in = matrix("in", s.rows, s.cols, Digits{});
    const auto total = [&](Index r, Index c) {
      return sum_over(32, [&](Index i) {
        const Index row = 4 * r + i / 8, col = 8 * c + i % 8;
        return row < s.rows && col < s.cols ? in(row, col) : 0;
      });
    };
    return trial(solve, matrix("expected", tegel::ceil_div(s.rows, 4), tegel::ceil_div(s.cols, 8), total), in);
  });
}

int tensor_cores(auto solve) { return product_cases<tegel::f16>(solve, {{2, 4, 3}, {45, 40, 56}}); }

int async_copy(auto solve) {
  return cases<Shape>({{5, 32}, {43, 32}}, [&](Shape s) {
    const auto in = matrix("in", s.rows, s.cols, Digits{});
    const auto total = [&](Index c) { return sum_over(s.rows, [&](Index r) { return in(r, c); }); };
    return trial(solve, line("expected", s.cols, total), in);
  });
}

}  // namespace course
