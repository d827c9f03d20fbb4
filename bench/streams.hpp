#pragma once

#include "measure.hpp"

// The stream cases, each given its peer: CUB or a plain kernel on CUDA, and memcpy on the CPU.
namespace tegel::bench {

/// A pseudo-random permutation of the numbers below `count`, by a Feistel network that is walked until it lands there.
/// With no rounds it leaves them in order.
struct Shuffled {
  Index count;
  unsigned rounds;
  int half_bits = 1;

  Shuffled(Index size, unsigned mixing_rounds) : count(size), rounds(mixing_rounds) {
    while (Index{1} << 2 * half_bits < count) ++half_bits;
  }

  TEGEL_FN int operator()(Index i) const {
    const Index mask = (Index{1} << half_bits) - 1;
    do {
      for (unsigned round = 0; round < rounds; ++round) {
        const auto noise = static_cast<Index>((random_value<float>(i & mask, 10 + round) + 1) * 0x1p23F);
        i = (i & mask) << half_bits | ((i >> half_bits ^ noise) & mask);
      }
    } while (i >= count);
    return static_cast<int>(i);
  }
};

/// `peer(in)` returns the peer's work, as a function.
template <class Peer>
Result sum_case(Queue& q, Index count, Peer peer) {
  const auto in = random_buffer<float>(q, 1, count);
  const auto out = poisoned<float>(q, 1);
  Result result = compare(
      q, 4 * count, [&] { reduce(q, in, out); }, peer(in.view()));
  double sum = 0;
  for (Index i = 0; i < count; ++i) sum += static_cast<double>(random_value<float>(i, 1));
  // A sum of noise may come out near 0, so the error is measured against its usual size.
  result.error = std::fabs(static_cast<double>(q.download(out)[0]) - sum) / std::sqrt(static_cast<double>(count) / 3);
  return result;
}

template <class Peer>
Result scan_case(Queue& q, Index count, Peer peer) {
  const auto in = random_buffer<float>(q, 1, count);
  const auto out = poisoned<float>(q, count);
  Result result = compare(
      q, 8 * count, [&] { scan(q, in, out); }, peer(in.view()));
  std::vector<double> sums(count);
  double sum = 0;
  for (Index i = 0; i < count; ++i) sums[i] = sum += static_cast<double>(random_value<float>(i, 1));
  result.error = relative_error(q.download(out), [&](Index i) { return sums[i]; });
  return result;
}

inline constexpr int histogram_bins = 256;

/// Over [-1, 1]. With `one_value`, every element is 0.25.
template <class Peer>
Result histogram_case(Queue& q, Index count, bool one_value, Peer peer) {
  const auto in = random_buffer<float>(q, 1, count);
  if (one_value) ops::fill(q, in, 0.25F);
  const auto counts = q.upload(std::vector<int>(histogram_bins, -1));
  Result result = compare(
      q, 4 * count, [&] { histogram(q, in, counts, -1, 1); }, peer(in.view()));
  std::vector<double> expected(histogram_bins);
  for (Index i = 0; i < count; ++i) {
    const double x = one_value ? 0.25 : static_cast<double>(random_value<float>(i, 1));
    ++expected[static_cast<Index>((x + 1) / 2 * histogram_bins)];
  }
  result.error = relative_error(q.download(counts), [&](Index i) { return expected[i]; });
  return result;
}

/// Scatters elements of `Lanes` floats, and of those the first `Written`. The others must keep their 7.
template <int Lanes, int Written, class Peer>
Result scatter_case(Queue& q, Index count, bool shuffled, Peer peer) {
  using T = std::conditional_t<Lanes == 1, float, Vec<float, Lanes>>;
  const auto numbers = random_buffer<float>(q, 1, count * Lanes);
  const auto out = q.allocate<float>(count * Lanes);
  const auto indices = q.allocate<int>(count);
  ops::fill(q, out, 7);
  map(q, indices, Shuffled(count, shuffled ? 4 : 0), iota(count));
  const auto values = view(reinterpret_cast<const T*>(numbers.data()), count);
  const auto target = view(reinterpret_cast<T*>(out.data()), count);
  const auto ours = [&] {
    if constexpr (Written < Lanes) {
      scatter(q, values, indices, lanes<"xy">(target), unique_indices);
    } else {
      scatter(q, values, indices, target, unique_indices);
    }
  };
  Result result = compare(q, count * (4 + 8 * Lanes), ours, peer(values, Span<const int>(indices)));
  const std::vector<int> places = q.download(indices);
  std::vector<int> sources(count);
#pragma omp parallel for
  for (Index i = 0; i < count; ++i) sources[places[i]] = static_cast<int>(i);
  result.error = relative_error(q.download(out), [&](Index i) {
    if (i % Lanes >= Written) return 7.0;
    return static_cast<double>(random_value<float>(Index{sources[i / Lanes]} * Lanes + i % Lanes, 1));
  });
  return result;
}

}  // namespace tegel::bench
