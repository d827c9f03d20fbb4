#pragma once

#include "support/data.hpp"

namespace tegel::test {

/// Whole numbers from `least` up to, but without, `end`.
template <class T = int>
std::vector<T> random_integers(Index count, Index least, Index end, std::uint64_t seed = 1) {
  std::vector<T> values(count);
  for (T& value : values) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    value = static_cast<T>(least + static_cast<Index>(seed >> 33) % (end - least));
  }
  return values;
}

/// A row-major buffer of any shape that holds `values`.
template <class T>
struct Stored : AnyTensor<T> {
  Stored(Queue& queue, const std::vector<T>& values, const Dims& shape) : q(queue), buffer(q.upload(values)) {
    AnyTensor<T>::operator=(view(buffer.data(), shape));
  }
  Stored(Queue& queue, const std::vector<T>& values) : Stored(queue, values, Dims(values.size())) {}
  std::vector<T> read() const { return q.download(buffer); }

  Queue& q;
  Buffer<T> buffer;
};

/// A row-major buffer of any shape, filled with `value`.
template <class T>
Stored<T> filled(Queue& q, const Dims& shape, T value) {
  return Stored<T>(q, std::vector<T>(AnyLayout(shape).size(), value), shape);
}

/// x -> a x + b. Such maps compose associatively, but do not commute.
struct Affine {
  unsigned a;
  unsigned b;
  friend bool operator==(const Affine&, const Affine&) = default;
};

struct Then {
  TEGEL_FN Affine operator()(const Affine& f, const Affine& g) const { return Affine{f.a * g.a, f.b * g.a + g.b}; }
};

inline std::vector<Affine> random_maps(Index count) {
  const auto numbers = random_integers<unsigned>(2 * count, 0, 1 << 30);
  std::vector<Affine> maps(count);
  for (Index i = 0; i < count; ++i) maps[i] = {numbers[2 * i] | 1, numbers[2 * i + 1]};
  return maps;
}

/// `large` on a device that runs many threads quickly, and `small` where each is a fiber.
inline Index size_for_device(Index small, Index large) { return detail::arch::cpu_runs_real_threads ? small : large; }

}  // namespace tegel::test
