#pragma once

#include <unistd.h>

#include <cmath>

#include "case.hpp"
#include "tegel/check.hpp"

// Data, timing and checks for cases that run on a queue.
namespace tegel::bench {

/// Element i of the random sequence `seed`, evenly spread over [-1, 1). The host can recompute any of them.
template <class T>
TEGEL_FN T random_value(Index i, unsigned seed) {
  std::uint64_t bits = (static_cast<std::uint64_t>(i) + (std::uint64_t{seed} << 40) + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 31) * 0xd6e8feb86659fd93U;
  return static_cast<T>(static_cast<float>(static_cast<int>((bits ^ bits >> 32) & 0xffffff)) / 0x1p23F - 1);
}

template <class T>
TEGEL_FN void randomize(Thread t, Span<T> values, unsigned seed) {
  values(t.global.x) = random_value<T>(t.global.x, seed);
}

/// A row-major buffer that holds the random sequence `seed`.
template <class T, class... Extents>
auto random_buffer(Queue& q, unsigned seed, Extents... extents) {
  auto buffer = q.allocate<T>(extents...);
  launch<randomize<T>>(q, Grid::over(buffer.size()), view(buffer.data(), buffer.size()), seed);
  return buffer;
}

/// A row-major buffer of NaNs, so that an element that is never written fails the check.
template <class T, class... Extents>
auto poisoned(Queue& q, Extents... extents) {
  auto buffer = q.allocate<T>(extents...);
  ops::fill(q, buffer, static_cast<T>(std::nanf("")));
  return buffer;
}

/// Each side's idle threads spin for a while. So wait for the other's to sleep, and wake this one's with a first run.
template <class Ours, class Peer>
Result compare_on_cpu(Queue& q, Ours ours, Peer peer) {
  const auto settled = [&](auto& f) {
    return [&] {
      usleep(200'000);
      f();
      return q.time(f);
    };
  };
  return alternate(11, settled(ours), settled(peer));
}

/// Times the work that `ours` and `peer` put on the queue, by its events. `bytes` is the data that they touch; on a
/// GPU, the cache is flushed before each run unless that is three times the cache's size.
template <class Ours, class Peer>
Result compare(Queue& q, Index bytes, Ours ours, Peer peer) {
  if (q.device().kind == DeviceKind::cpu) return compare_on_cpu(q, ours, peer);
  const Index cache = 3 * q.device().cache_bytes;
  auto flush = q.allocate<int>(bytes < cache ? cache / 4 : 0);
  const auto timed = [&](auto& f) {
    return [&] {
      ops::fill(q, flush, 1);
      return q.time(f);
    };
  };
  return alternate(21, timed(ours), timed(peer));
}

/// The greatest difference between found[i] and expected(i), over the greatest expected value. NaN if any value is.
template <class T, class Expected>
double relative_error(const std::vector<T>& found, Expected expected) {
  double worst = 0;
  double scale = 0;
  Index unordered = 0;
#pragma omp parallel for reduction(max : worst, scale) reduction(+ : unordered)
  for (Index i = 0; i < static_cast<Index>(found.size()); ++i) {
    const double right = expected(i);
    const double difference = std::fabs(static_cast<double>(found[i]) - right);
    unordered += std::isnan(difference) ? 1 : 0;
    worst = std::max(worst, difference);
    scale = std::max(scale, std::fabs(right));
  }
  return unordered > 0 ? std::nan("") : worst / std::max(scale, 1e-300);
}

/// The same for c = a b, where a and b are the random sequences 1 and 2. Every element of c is checked for NaN, and
/// one in 61 of its rows, with the last, in full.
template <class T, class Out>
double product_error(const std::vector<Out>& c, Index m, Index n, Index k) {
  const Index rows = ceil_div(m - 1, 61) + 1;
  std::vector<double> expected(rows * n);
  std::vector<float> b(k * n);
  std::vector<Out> found;
#pragma omp parallel for
  for (Index i = 0; i < k * n; ++i) b[i] = random_value<T>(i, 2);
#pragma omp parallel for
  for (Index i = 0; i < rows; ++i) {
    for (Index p = 0; p < k; ++p) {
      const auto left = static_cast<double>(random_value<T>(min(i * 61, m - 1) * k + p, 1));
      for (Index j = 0; j < n; ++j) expected[i * n + j] += left * static_cast<double>(b[p * n + j]);
    }
  }
  for (Index i = 0; i < rows * n; ++i) found.push_back(c[min(i / n * 61, m - 1) * n + i % n]);
  if (std::any_of(c.begin(), c.end(), [](Out x) { return std::isnan(static_cast<float>(x)); })) return std::nan("");
  return relative_error(found, [&](Index i) { return expected[i]; });
}

#ifdef __CUDACC__
/// The peer of memory-bound cases on CUDA.
inline void device_copy(Queue& q, void* target, const void* source, Index bytes) {
  if (cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, q.cuda_stream()) != cudaSuccess) {
    throw DeviceError("the device copy failed");
  }
}
#endif

}  // namespace tegel::bench
