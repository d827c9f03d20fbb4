#pragma once

#include <gtest/gtest.h>

#include "numeric/values.hpp"
#include "tegel/tegel.hpp"

namespace numeric_test {

using tegel::Index;

/// Results of any type, by their bits: a row for each expression, and a column for each lane of the inputs.
class Recorder {
 public:
  TEGEL_FN Recorder(tegel::Matrix<std::uint64_t> table, Index column)
      : next_(&table(0, column)), pitch_(table.extent(1)) {}

  template <class T, int N>
  TEGEL_FN void operator()(const tegel::Vec<T, N>& v) {
    for (int i = 0; i < N; ++i) next_[i] = tegel::bit_cast<tegel::detail::UnsignedOf<T>>(v[i]);
    next_ += pitch_;
  }

  template <int N, int Bytes>
  TEGEL_FN void operator()(const tegel::Mask<N, Bytes>& mask) {
    (*this)(tegel::select(mask, 1, 0));
  }

 private:
  std::uint64_t* next_;
  Index pitch_;
};

/// The value of a recorded T.
template <class T>
Exact recorded(std::uint64_t bits) {
  return exact(tegel::bit_cast<T>(static_cast<tegel::detail::UnsignedOf<T>>(bits)));
}

// Out of line: the CPU back end inlines all that a kernel calls, twice, which is slow to compile for so many
// expressions.
template <class Body, class V>
[[gnu::noinline]] TEGEL_LAMBDA void run_body(Recorder record, const V& a, const V& b, const V& c) {
  Body::run(record, a, b, c);
}

template <class Body, class T, int N>
TEGEL_FN void record_lanes(tegel::Thread t, tegel::Span<const T> a, tegel::Span<const T> b, tegel::Span<const T> c,
                           tegel::Matrix<std::uint64_t> table) {
  const Index first = t.global.x * N;
  run_body<Body>(Recorder(table, first), tegel::load_vector<N>(a, first), tegel::load_vector<N>(b, first),
                 tegel::load_vector<N>(c, first));
}

/// Runs `Body::run(record, a, b, c)` on each N lanes of the inputs, on the device, and returns the table of `rows`
/// rows.
template <class Body, int N, class T>
std::vector<std::uint64_t> record_on_device(Index rows, const std::vector<T>& a, const std::vector<T>& b,
                                            const std::vector<T>& c) {
  const auto size = static_cast<Index>(a.size());
  tegel::Queue q;
  auto on_a = q.upload(a);
  auto on_b = q.upload(b);
  auto on_c = q.upload(c);
  auto table = q.allocate<std::uint64_t>(rows, size);
  tegel::launch<record_lanes<Body, T, N>>(q, tegel::Grid::over(size / N), on_a, on_b, on_c, table);
  return q.download(table);
}

}  // namespace numeric_test
