// The judges of the puzzles in which the threads of a block work together.
#pragma once

#include "trial.hpp"

namespace course {

/// The least and the greatest of in(first) to in(end - 1).
inline std::pair<float, float> extremes(const Table<float, 1>& in, Index first, Index end) {
  std::pair<float, float> both{in(first), in(first)};
  for (Index i = first; i < end; ++i) both = {tegel::min(both.first, in(i)), tegel::max(both.second, in(i))};
  return both;
}

/// Values whose least differs from one stretch of them to the next.
inline Table<float, 1> drifting(Index n) {
  return line("in", n, [n](Index i) { return Digits{}(i) + static_cast<float>((i + n / 3) % n); });
}

int shared_memory(auto solve) {
  return line_cases(solve, {8, 31}, [](const auto& in, Index i) { return in(i)-in(in.cols - 1 - i); });
}

int pooling(auto solve) {
  const auto largest = [](const auto& in, Index i) {
    return extremes(in, tegel::max(i - 2, 0), tegel::min(i + 3, in.cols)).second;
  };
  return line_cases(solve, {10, 32}, largest, -10);
}

int dot_product(auto solve) {
  return cases({6, 64, 45}, [&](Index n) {
    const auto a = line("a", n, Digits{1, 1});
    const auto b = line("b", n, Digits{2, 1});
    const float dot = sum_over(n, [&](Index i) { return a(i) * b(i); });
    return trial(solve, line("expected", 1, [&](Index) { return dot; }), a, b);
  });
}

int convolution(auto solve) {
  return cases<Shape>({{3, 10}, {8, 101}}, [&](Shape s) {
    const auto in = line("in", s.cols, Digits{1});
    const auto taps = line("taps", s.rows, Digits{2, 1});
    const auto element = [&](Index i) {
      return sum_over(tegel::min(taps.cols, in.cols - i), [&](Index j) { return in(i + j) * taps(j); });
    };
    return trial(solve, line("expected", in.cols, element), in, taps);
  });
}

int prefix_sum(auto solve) {
  return line_cases(solve, {8, 64, 37}, [](const auto& in, Index i) { return sum_over(i + 1, in); });
}

int axis_sum(auto solve) {
  return cases<Shape>({{3, 6}, {5, 101}}, [&](Shape s) {
    const auto in = matrix("in", s.rows, s.cols, Digits{});
    const auto total = [&](Index r) { return sum_over(s.cols, [&](Index c) { return in(r, c); }); };
    return trial(solve, line("expected", s.rows, total), in);
  });
}

int tiled_matmul(auto solve) { return product_cases<float>(solve, {{2, 4, 3}, {19, 13, 21}}); }

int hunt_race(auto solve) {
  return line_cases(solve, {8, 50}, [](const auto& in, Index i) { return sum_over(in.cols, in) - in(i); });
}

int warps(auto solve) {
  return cases({32, 96}, [&](Index n) {
    const auto in = drifting(n);
    const auto above = [&](Index i) { return in(i)-extremes(in, i / 32 * 32, i / 32 * 32 + 32).first; };
    return trial(solve, line("expected", n, above), in);
  });
}

int block_collectives(auto solve) {
  const auto packed = [](const auto& in, Index place) {
    for (const float value : in.values) {
      if (value > 0 && place-- == 0) return value;
    }
    return 0.0F;
  };
  return line_cases(solve, {10, 101}, packed, -4);
}

int softmax(auto solve) {
  return cases<Shape>({{2, 5}, {3, 151}}, [&](Shape s) {
    // The second row would overflow exp, and the third would vanish in it.
    const auto shift = [](Index r) { return r == 0 ? 0.0F : r == 1 ? 500.0F : -500.0F; };
    const auto in = matrix("in", s.rows, s.cols, [&](Index r, Index c) { return Digits{}(r, c) / 2 + shift(r); });
    const auto share = [&](Index r, Index c) {
      double total = 0;
      for (Index j = 0; j < s.cols; ++j) total += tegel::exp(static_cast<double>(in(r, j) - in(r, c)));
      return 1 / total;
    };
    return trial(solve, matrix("expected", s.rows, s.cols, share), in);
  });
}

int hunt_barrier(auto solve) {
  return cases({32, 10, 77}, [&](Index n) {
    const auto in = line("in", n, Digits{});
    const auto total = [&](Index b) {
      return sum_over(tegel::min(n - 32 * b, 32), [&](Index i) { return in(32 * b + i); });
    };
    return trial(solve, line("expected", tegel::ceil_div(n, 32), total), in);
  });
}

int clusters(auto solve) {
  return cases({8, 256}, [&](Index n) {
    const auto in = drifting(n);
    return trial(solve, line("expected", n, [&](Index i) { return in(i)-extremes(in, 0, n).first; }), in);
  });
}

}  // namespace course
