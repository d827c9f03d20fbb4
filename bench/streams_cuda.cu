#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "streams.hpp"

namespace tegel::bench {
namespace {

/// Work that calls CUB as call(scratch, bytes, out), with its scratch memory and `count` outputs allocated beforehand.
template <class Out, class Call>
auto cub_work(Queue& q, Index count, Call call) {
  const auto out = std::make_shared<Buffer<Out>>(q.allocate<Out>(count));
  std::size_t bytes = 0;
  call(nullptr, bytes, out->data());
  const auto scratch = std::make_shared<Buffer<char>>(q.allocate<char>(bytes));
  return [=] {
    std::size_t room = bytes;
    if (call(scratch->data(), room, out->data()) != cudaSuccess) throw DeviceError("CUB failed");
  };
}

Result sum(Index count) {
  Queue q("cuda");
  return sum_case(q, count, [&](Span<const float> in) {
    return cub_work<float>(q, 1, [&q, in](void* scratch, std::size_t& bytes, float* out) {
      return cub::DeviceReduce::Sum(scratch, bytes, in.data(), out, static_cast<int>(in.size()), q.cuda_stream());
    });
  });
}

Result prefix_sums(Index count) {
  Queue q("cuda");
  const auto peer = [&](Span<const float> in) {
    return cub_work<float>(q, count, [&q, in](void* scratch, std::size_t& bytes, float* out) {
      return cub::DeviceScan::InclusiveSum(scratch, bytes, in.data(), out, static_cast<int>(in.size()),
                                           q.cuda_stream());
    });
  };
  return scan_case(q, count, peer);
}

Result count_bins(Index count, bool one_value) {
  Queue q("cuda");
  return histogram_case(q, count, one_value, [&](Span<const float> in) {
    return cub_work<int>(q, histogram_bins, [&q, in](void* scratch, std::size_t& bytes, int* out) {
      return cub::DeviceHistogram::HistogramEven(scratch, bytes, in.data(), out, histogram_bins + 1, -1.0F, 1.0F,
                                                 static_cast<int>(in.size()), q.cuda_stream());
    });
  });
}

/// One thread for each element, which stores the `Stored` at its start.
template <class Stored, class T>
__global__ void plain_scatter(const T* __restrict__ values, const int* __restrict__ indices, T* __restrict__ out,
                              int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) *reinterpret_cast<Stored*>(out + indices[i]) = *reinterpret_cast<const Stored*>(values + i);
}

template <int Lanes, class Stored>
Result scattered(Index count, bool shuffled) {
  Queue q("cuda");
  const auto out = q.allocate<float>(count * Lanes);
  return scatter_case<Lanes, sizeof(Stored) / 4>(q, count, shuffled, [&](auto values, Span<const int> indices) {
    using T = typename decltype(values)::value_type;
    return [&q, &out, values, indices] {
      plain_scatter<Stored><<<ceil_div(values.size(), 256), 256, 0, q.cuda_stream()>>>(
          values.data(), indices.data(), reinterpret_cast<T*>(out.data()), static_cast<int>(values.size()));
    };
  });
}

constexpr Index large = Index{1} << 28;
constexpr Index medium = Index{1} << 26;
constexpr Index odd = 50'000'017;
constexpr const char* plain = "one store per thread";

const Add add{
    {"sum", "f32, 2^28", "CUB", "cuda", 0.98, 1e-4, [] { return sum(large); }},
    {"sum_odd", "f32, 50,000,017", "CUB", "cuda", 0, 1e-4, [] { return sum(odd); }},
    {"scan", "f32, 2^28", "CUB", "cuda", 1.00, 1e-4, [] { return prefix_sums(large); }},
    {"scan_odd", "f32, 50,000,017", "CUB", "cuda", 0, 1e-4, [] { return prefix_sums(odd); }},
    {"histogram", "f32, 2^28, 256 bins", "CUB", "cuda", 1.00, 0, [] { return count_bins(large, false); }},
    {"histogram_one_value", "f32, 2^28, all in one bin", "CUB", "cuda", 0, 0, [] { return count_bins(large, true); }},
    {"scatter_ordered", "f32, 2^26, int32 indices in order", plain, "cuda", 0.98, 0,
     [] { return scattered<1, float>(medium, false); }},
    {"scatter_vec4", "4-vectors of f32, 2^26, a random permutation", plain, "cuda", 1.00, 0,
     [] { return scattered<4, float4>(medium, true); }},
    {"scatter_masked", "the same, lanes xy only", "one 8-byte store per thread", "cuda", 1.00, 0,
     [] { return scattered<4, float2>(medium, true); }},
    {"scatter_random", "f32, 2^26, a random permutation", plain, "cuda", 2.00, 0,
     [] { return scattered<1, float>(medium, true); }},
    {"scatter_random_odd", "f32, 50,000,017, a random permutation", plain, "cuda", 0, 0,
     [] { return scattered<1, float>(odd, true); }},
};

}  // namespace
}  // namespace tegel::bench
