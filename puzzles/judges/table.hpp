// Values on the host, and how they are shown.
#pragma once

#include <cstdio>
#include <string>
#include <tegel/check.hpp>
#include <vector>

namespace course {

using tegel::Index;

/// A named tensor of rank 1 or 2. One of rank 1 is a single row.
template <class T, int Rank>
struct Table {
  const char* name;
  Index rows;
  Index cols;
  std::vector<T> values;

  float operator()(Index i) const { return static_cast<float>(values[i]); }
  float operator()(Index row, Index col) const { return (*this)(row * cols + col); }
};

/// The table of f(i).
template <class T = float>
Table<T, 1> line(const char* name, Index n, auto f) {
  Table<T, 1> table{name, 1, n, std::vector<T>(n)};
  for (Index i = 0; i < n; ++i) table.values[i] = static_cast<T>(f(i));
  return table;
}

/// The table of f(row, col).
template <class T = float>
Table<T, 2> matrix(const char* name, Index rows, Index cols, auto f) {
  Table<T, 2> table{name, rows, cols, std::vector<T>(rows * cols)};
  for (Index i = 0; i < rows * cols; ++i) table.values[i] = static_cast<T>(f(i / cols, i % cols));
  return table;
}

/// Gives whole numbers from `low` to `low + 9` with no pattern. They are easy to read, and add up exactly.
struct Digits {
  int seed = 0;
  int low = 0;

  float operator()(Index i, Index j = 0) const {
    auto bits = static_cast<std::uint64_t>(1 + i + (j << 20) + (Index{seed} << 40));
    for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 29)) * 0x9e3779b97f4a7c15;
    return static_cast<float>(low + static_cast<int>((bits >> 32) % 10));
  }
};

/// f(0) + ... + f(n - 1).
float sum_over(Index n, auto f) {
  float sum = 0;
  for (Index i = 0; i < n; ++i) sum += f(i);
  return sum;
}

/// The checker fills fresh memory with this NaN.
inline bool is_unwritten(float value) { return tegel::bit_cast<std::uint32_t>(value) == 0x7fd5a5b3; }

/// The rows and columns of a table that fit on the screen, around one element.
struct Excerpt {
  Excerpt(Index rows, Index cols, Index row, Index col)
      : top(start(rows, row, 6)),
        bottom(tegel::min(top + 6, rows)),
        left(start(cols, col, 10)),
        right(tegel::min(left + 10, cols)) {}

  static Index start(Index extent, Index at, Index most) { return tegel::max(tegel::min(at - 2, extent - most), 0); }

  Index top, bottom, left, right;
};

/// Prints an excerpt under its coordinates, with a star on each element that `is_wrong(position)`.
template <class T, int Rank>
void show(const Table<T, Rank>& table, const Excerpt& part, bool with_heading, auto is_wrong) {
  if (with_heading) {
    std::printf("\n  %-12s", "");
    for (Index col = part.left; col < part.right; ++col) std::printf("%8s ", ('[' + std::to_string(col) + ']').c_str());
  }
  if (with_heading || Rank == 2) std::puts("");
  for (Index row = part.top; row < part.bottom; ++row) {
    const std::string number = Rank == 2 ? '[' + std::to_string(row) + ']' : "";
    std::printf("  %-8s%4s", row == part.top ? table.name : "", number.c_str());
    for (Index col = part.left; col < part.right; ++col) {
      const float value = table(row, col);
      is_unwritten(value) ? std::printf("%8s", "unset") : std::printf("%8.5g", static_cast<double>(value));
      std::putchar(is_wrong(row * table.cols + col) ? '*' : ' ');
    }
    std::puts(part.right < table.cols ? " ..." : "");
  }
  if (part.bottom < table.rows) std::printf("  %12s\n", "...");
}

}  // namespace course
