// The judges of the puzzles on the kernels of a model.
#pragma once

#include <cmath>

#include "trial.hpp"

namespace course {

/// A row as doubles.
inline std::vector<double> row_of(const Table<float, 2>& table, Index row) {
  return {table.values.begin() + row * table.cols, table.values.begin() + (row + 1) * table.cols};
}

inline double dot(const std::vector<double>& a, const std::vector<double>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
  return sum;
}

int tile_loop(auto solve) {
  return cases<tegel::Coord<3>>({{2, 8, 8}, {70, 72, 56}, {3, 8, 200}}, [&](tegel::Coord<3> mnk) {
    const auto a = matrix<tegel::f16>("a", mnk[0], mnk[2], Digits{1});
    const auto b = matrix<tegel::f16>("b", mnk[2], mnk[1], Digits{2});
    const auto element = [&](Index r, Index c) {
      return tegel::min(sum_over(mnk[2], [&](Index k) { return a(r, k) * b(k, c); }), 1000.0F);
    };
    return trial(solve, matrix("expected", mnk[0], mnk[1], element), a, b);
  });
}

int fused_norm(auto solve) {
  return cases<Shape>({{2, 6}, {2, 255}, {3, 256}}, [&](Shape s) {
    const auto x = matrix("x", s.rows, s.cols, Digits{1});
    const auto residual = matrix("residual", s.rows, s.cols, Digits{2});
    const auto sum = matrix("", s.rows, s.cols, [&](Index r, Index c) { return x(r, c) + residual(r, c); });
    const auto element = [&](Index r, Index c) {
      return double{sum(r, c)} / std::sqrt(dot(row_of(sum, r), row_of(sum, r)) / static_cast<double>(s.cols) + 1);
    };
    return trial(solve, matrix("expected", s.rows, s.cols, element), x, residual);
  });
}

int attention(auto solve) {
  return cases<tegel::Coord<3>>({{2, 3, 2}, {19, 37, 7}}, [&](tegel::Coord<3> size) {
    // The scores of even rows are all below 0, and those of odd rows reach beyond 100.
    const auto query = [](Index r, Index c) { return Digits{1}(r, c) * (r % 2 == 0 ? -0.0625F : 1.0F); };
    const auto q = matrix("q", size[0], size[2], query);
    const auto k = matrix("k", size[1], size[2], Digits{2});
    const auto v = matrix("v", size[1], size[2], Digits{3, 1});
    const auto element = [&](Index r, Index c) {
      double total = 0, sum = 0;
      for (Index j = 0; j < k.rows; ++j) {
        const double term = std::exp(dot(row_of(q, r), row_of(k, j)));
        total += term;
        sum += term * double{v(j, c)};
      }
      return sum / total;
    };
    return trial(solve, matrix("expected", size[0], size[2], element), q, k, v);
  });
}

int unit_rows(auto solve) {
  return cases<Shape>({{2, 4}, {5, 61}}, [&](Shape s) {
    const auto x = matrix("x", s.rows, s.cols, Digits{1, 1});
    const auto turned = matrix("", s.cols, s.rows, [&](Index r, Index c) { return x(c, r); });
    const auto with_view = [&](tegel::Queue& q, const auto& /*plain*/, const auto& out) {
      const auto stored = upload(q, turned);
      solve(q, tegel::transposed(stored), out);
    };
    const auto element = [&](Index r, Index c) { return double{x(r, c)} / std::sqrt(dot(row_of(x, r), row_of(x, r))); };
    return trial(with_view, matrix("expected", s.rows, s.cols, element), x);
  });
}

int unit_rows_backward(auto solve) {
  return cases<Shape>({{2, 4}, {5, 61}}, [&](Shape s) {
    const auto x = matrix("x", s.rows, s.cols, Digits{1, 1});
    // Its sign alternates and it is never small, so that no result is a difference of two that are nearly equal.
    const auto grad = matrix("grad", s.rows, s.cols, [](Index r, Index c) {
      return Digits{2, 10}(r, c) * (c % 2 == 0 ? 1 : -1);
    });
    const auto slope = [&](Index r, Index c) {
      const auto loss = [&](double nudge) {
        std::vector<double> row = row_of(x, r);
        row[c] += nudge;
        return dot(row_of(grad, r), row) / std::sqrt(dot(row, row));
      };
      return (loss(1e-4) - loss(-1e-4)) / 2e-4;
    };
    return trial(solve, matrix("expected", s.rows, s.cols, slope), x, grad);
  });
}

}  // namespace course
