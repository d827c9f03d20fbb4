// Runs a learner's `solve` on one case.
#pragma once

#include <initializer_list>

#include "table.hpp"

namespace course {

/// The program's status where an output is wrong, which `tegel puzzle` tells from a crash.
inline constexpr int wrong_output = 10;

template <class T, int Rank>
auto upload(tegel::Queue& q, const Table<T, Rank>& table) {
  if constexpr (Rank == 1) {
    return q.upload(table.values);
  } else {
    return q.upload(table.values, table.rows, table.cols);
  }
}

template <class T, int Rank>
std::string shape_of(const Table<T, Rank>& table) {
  return table.name + (Rank == 2 ? '[' + std::to_string(table.rows) + ", " : "[") + std::to_string(table.cols) + ']';
}

/// Calls solve(q, inputs..., out), and says whether `out` is as expected. If it is not, shows where.
template <int Rank, class... Inputs>
bool trial(auto solve, const Table<float, Rank>& expected, const Inputs&... inputs) {
  tegel::Queue q;
  const auto out = [&] {
    if constexpr (Rank == 1) {
      return q.allocate<float>(expected.cols);
    } else {
      return q.allocate<float>(expected.rows, expected.cols);
    }
  }();
  std::string title;
  ((title += (title.empty() ? "" : ", ") + shape_of(inputs)), ...);
  Table<float, Rank> found{"found", expected.rows, expected.cols, {}};
  try {
    [&](const auto&... buffers) { solve(q, buffers..., out); }(upload(q, inputs)...);
    found.values = q.download(out);
  } catch (const tegel::Error& error) {
    std::printf("%s: stopped: %s\n", title.c_str(), error.what());
    return false;
  }

  // Whole numbers below 100,000 must be exact, and others right to five digits.
  const auto is_wrong = [&](Index i) {
    return !(tegel::fabs(found(i) - expected(i)) <= 1e-5F * tegel::fabs(expected(i)));
  };
  Index first = 0, wrong = 0;
  for (Index i = out.size() - 1; i >= 0; --i) {
    if (is_wrong(i)) first = i, ++wrong;
  }
  if (wrong == 0) {
    std::printf("%s: right\n", title.c_str());
    return true;
  }

  std::printf("%s: %s of %s outputs wrong (*)\n", title.c_str(), std::to_string(wrong).c_str(),
              std::to_string(out.size()).c_str());
  const auto around = [&](const auto& table) {
    return Excerpt(table.rows, table.cols, first / expected.cols, first % expected.cols);
  };
  const auto none = [](Index) { return false; };
  (show(inputs, around(inputs), true, none), ...);
  show(expected, around(expected), true, none);
  show(found, around(found), false, is_wrong);
  std::puts("");
  return false;
}

/// The program's status after `attempt` of each case, up to the first that fails.
template <class Case = Index>
int cases(std::initializer_list<std::type_identity_t<Case>> all, auto attempt) {
  // The checker's findings go to standard error, and should appear beside the case that caused them.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const Case& one : all) {
    if (!attempt(one)) return wrong_output;
  }
  return 0;
}

struct Shape {
  Index rows;
  Index cols;
};

/// For a problem with one input of digits: out(i) must be expected(in, i).
int line_cases(auto solve, std::initializer_list<Index> sizes, auto expected, int low = 0) {
  return cases(sizes, [&](Index n) {
    const auto in = line("in", n, Digits{0, low});
    return trial(solve, line("expected", n, [&](Index i) { return expected(in, i); }), in);
  });
}

/// For a matrix product with operands of type T.
template <class T>
int product_cases(auto solve, std::initializer_list<tegel::Coord<3>> sizes) {
  return cases<tegel::Coord<3>>(sizes, [&](tegel::Coord<3> mnk) {
    const auto a = matrix<T>("a", mnk[0], mnk[2], Digits{1});
    const auto b = matrix<T>("b", mnk[2], mnk[1], Digits{2});
    const auto element = [&](Index r, Index c) { return sum_over(mnk[2], [&](Index k) { return a(r, k) * b(k, c); }); };
    return trial(solve, matrix("expected", mnk[0], mnk[1], element), a, b);
  });
}

}  // namespace course
