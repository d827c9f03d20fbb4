#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

// What both sides of check_matmul share. Each is a program that takes a file to write its time and its error to.
inline constexpr int size = 128;
inline constexpr int side = 16;

inline std::vector<float> random_matrix(unsigned seed) {
  std::mt19937 bits(seed);
  std::vector<float> values(size * size);
  for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(bits);
  return values;
}

/// Times multiply(), which launches, waits and returns c. Returns the exit status.
template <class Multiply>
int measure(const char* path, const std::vector<float>& a, const std::vector<float>& b, Multiply multiply) {
  const auto start = std::chrono::steady_clock::now();
  const std::vector<float> c = multiply();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  double error = 0;
  for (int i = 0; i < size * size; ++i) {
    double sum = 0;
    for (int k = 0; k < size; ++k)
      sum += static_cast<double>(a[i / size * size + k]) * static_cast<double>(b[k * size + i % size]);
    error = std::isnan(c[i]) ? HUGE_VAL : std::max(error, std::fabs(static_cast<double>(c[i]) - sum));
  }
  std::FILE* const file = std::fopen(path, "w");
  if (file == nullptr) return 1;
  std::fprintf(file, "%f %g\n", time.count(), error);
  return std::fclose(file) == 0 && error < 1e-3 ? 0 : 1;
}
