#include <cstring>

#include "streams.hpp"

namespace tegel::bench {
namespace {

/// A peer that moves as many bytes as the case must, reads and writes together, with memcpy on all cores.
auto memcpy_of(Queue& q, Index traffic) {
  return [&q, bytes = traffic / 2](auto... /*operands*/) {
    const auto memory = std::make_shared<Buffer<char>>(q.allocate<char>(2 * bytes));
    std::memset(memory->data(), 1, 2 * bytes);
    return [memory, bytes, workers = q.device().compute_units] {
#pragma omp parallel for num_threads(workers)
      for (int i = 0; i < workers; ++i) {
        char* const from = memory->data() + bytes * i / workers;
        std::memcpy(from + bytes, from, bytes * (i + 1) / workers - bytes * i / workers);
      }
    };
  };
}

constexpr Index count = Index{1} << 26;

template <int Lanes, int Written>
Result scattered(bool shuffled) {
  Queue q("cpu");
  constexpr Index elements = count / 4;
  return scatter_case<Lanes, Written>(q, elements, shuffled, memcpy_of(q, elements * 4 * (1 + Lanes + Written)));
}

constexpr const char* peer = "memcpy of as many bytes, on as many threads";

const Add add{
    {"cpu_sum", "f32, 2^26", peer, "cpu", 0, 1e-4,
     [] {
       Queue q("cpu");
       return sum_case(q, count, memcpy_of(q, 4 * count));
     }},
    {"cpu_scan", "f32, 2^26", peer, "cpu", 0, 1e-4,
     [] {
       Queue q("cpu");
       return scan_case(q, count, memcpy_of(q, 8 * count));
     }},
    {"cpu_histogram", "f32, 2^26, 256 bins", peer, "cpu", 0, 0,
     [] {
       Queue q("cpu");
       return histogram_case(q, count, false, memcpy_of(q, 4 * count));
     }},
    {"cpu_scatter_ordered", "f32, 2^24, int32 indices in order", peer, "cpu", 0, 0,
     [] { return scattered<1, 1>(false); }},
    {"cpu_scatter_vec4", "4-vectors of f32, 2^24, a random permutation", peer, "cpu", 0, 0,
     [] { return scattered<4, 4>(true); }},
    {"cpu_scatter_masked", "the same, lanes xy only", peer, "cpu", 0, 0, [] { return scattered<4, 2>(true); }},
    {"cpu_scatter_random", "f32, 2^24, a random permutation", peer, "cpu", 0, 0, [] { return scattered<1, 1>(true); }},
};

}  // namespace
}  // namespace tegel::bench
