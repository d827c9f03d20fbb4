#include <fstream>

#include "../examples/matmul_steps.hpp"
#include "cublas.hpp"
#include "paths.hpp"

// NOLINTBEGIN(bugprone-suspicious-include): the examples are timed as they stand.
namespace tile_matmul {
#include "../examples/tiles/matmul.cpp"
}
namespace tile_attention {
#include "../examples/tiles/attention.cpp"
}
// NOLINTEND(bugprone-suspicious-include)

namespace tegel::bench {
namespace {

void demand_hopper() {
  if (!has_mma_async(Queue("cuda"))) throw Unavailable("it needs a Hopper GPU and a build for sm_90a");
}

Result warpgroup_matmul(int m, int n, int k) {
  demand_hopper();
  return against_cublas<bf16>(m, n, k,
                              [](Queue& q, const auto& a, const auto& b, const auto& c) { ops::matmul(q, a, b, c); });
}

Result split_matmul(int size) {
  demand_hopper();
  return against_cublas<float, true>(size, size, size, [](Queue& q, const auto& a, const auto& b, const auto& c) {
    ops::matmul<Precision::split>(q, a, b, c);
  });
}

Result matmul_step(int step) {
  demand_hopper();
  return against_cublas<bf16>(4096, 4096, 4096, [=](Queue& q, const auto& a, const auto& b, const auto& c) {
    launch_matmul_step(q, step, a, b, c);
  });
}

/// Built for sm_80 alone, a Hopper GPU takes that path.
Result tile_product(bool for_hopper) {
  if (for_hopper) demand_hopper();
  if (!for_hopper && Queue("cuda").max_cluster_blocks() > 1) throw Unavailable("it needs a build for sm_80 alone");
  return against_cublas<bf16>(4096, 4096, 4096, [](Queue& q, const auto& a, const auto& b, const auto& c) {
    tile_matmul::multiply<bf16>(q, a, b, c);
  });
}

constexpr Index batches = 4;
constexpr Index heads = 16;
constexpr Index features = 128;

/// Row `row` of the output, counted over all heads, by the definition.
std::vector<double> attended(Index row, Index length, bool causal) {
  const auto at = [](Index position, Index feature, unsigned seed) {
    return static_cast<double>(random_value<bf16>(position * features + feature, seed));
  };
  std::vector<double> sums(features);
  double total = 0;
  for (Index key = row / length * length, end = causal ? row + 1 : key + length; key < end; ++key) {
    double score = 0;
    for (Index d = 0; d < features; ++d) score += at(row, d, 1) * at(key, d, 2);
    const double weight = std::exp(score / std::sqrt(features));
    total += weight;
    for (Index d = 0; d < features; ++d) sums[d] += weight * at(key, d, 3);
  }
  for (double& sum : sums) sum /= total;
  return sums;
}

/// The peer runs in a process of its own, and so the two take turns a round of 21 runs at a time.
Result attention(Index length, bool causal, bool by_example) {
  demand_hopper();
  const std::string script = TEGEL_BENCH_ROOT "/bench/attention_peer.py";
  const std::string report = TEGEL_BENCH_BUILD "/attention_peer.txt";
  Queue q("cuda");
  const auto input = [&](unsigned seed) { return random_buffer<bf16>(q, seed, batches, heads, length, features); };
  const auto query = input(1);
  const auto key = input(2);
  const auto value = input(3);
  const auto out = poisoned<bf16>(q, batches, heads, length, features);
  const auto attend = [&] {
    const auto flat = [&](const auto& t) { return view(t.data(), batches * heads, length, features); };
    if (by_example) return tile_attention::attend(q, flat(query), flat(key), flat(value), flat(out));
    ops::attention(q, query, key, value, out, {.causal = causal});
  };
  const auto ours = [&] {
    std::vector<double> times(21);
    for (double& time : times) time = q.time(attend);
    return median(times);
  };
  const auto peer = [&] {
    time_program({"python3", script, report, std::to_string(length), causal ? "causal" : "full"});
    double time = 0;
    if (!(std::ifstream(report) >> time)) throw Unavailable("it needs PyTorch with CUDA");
    return time;
  };
  Result result = alternate(1, ours, peer);

  const std::vector<bf16> all = q.download(out);
  std::vector<bf16> found;
  std::vector<double> expected;
  for (Index row = out.size() / features - 1; row >= 0; row -= 1021) {
    for (const double sum : attended(row, length, causal)) expected.push_back(sum);
    found.insert(found.end(), all.begin() + row * features, all.begin() + (row + 1) * features);
  }
  const bool has_nan = std::any_of(all.begin(), all.end(), [](bf16 x) { return x != x; });
  result.error = has_nan ? std::nan("") : relative_error(found, [&](Index i) { return expected[i]; });
  return result;
}

Case product(const char* name, const char* work, double target, int m, int n, int k) {
  return {name, work, "cuBLAS", "cuda", target, bf16_rounding, [=] { return warpgroup_matmul(m, n, k); }};
}

Case step(int number, const char* work) {
  return {"matmul_step_" + std::to_string(number), work, "cuBLAS", "cuda", 0, bf16_rounding,
          [=] { return matmul_step(number); }};
}

// Attention rounds twice: its weights, and its output.
Case attention_case(const char* name, const char* work, double target, Index length, bool causal,
                    bool by_example = false) {
  return {name, work, "cuDNN through PyTorch", "cuda", target, 2 * bf16_rounding, [=] {
            return attention(length, causal, by_example);
          }};
}

const Add add{
    product("matmul_bf16_4096", "bf16, 4096^3", 1, 4096, 4096, 4096),
    product("matmul_bf16_4000", "bf16, 4000^3", 0, 4000, 4000, 4000),
    product("matmul_bf16_1024", "bf16, 1024^3", 0, 1024, 1024, 1024),
    product("matmul_bf16_3000", "bf16, 3000^3", 0, 3000, 3000, 3000),
    product("matmul_bf16_8192", "bf16, 8192^3", 1, 8192, 8192, 8192),
    product("matmul_bf16_odd", "bf16, 4097 x 4095 x 4099", 3, 4097, 4095, 4099),
    product("matmul_bf16_skinny", "bf16, 16 x 8192 x 8192", 0.95, 16, 8192, 8192),
    product("matmul_bf16_narrow", "bf16, 8192 x 16 x 8192", 0, 8192, 16, 8192),
    product("matmul_bf16_deep", "bf16, 256 x 256 x 65536", 0.9, 256, 256, 65536),
    {"matmul_f32_split", "f32 on tensor cores, 4096^3", "cuBLAS", "cuda", 1.8, 1e-5, [] { return split_matmul(4096); }},
    attention_case("attention", "bf16, 4 x 16 x 4096 x 128", 0.9, 4096, false),
    attention_case("attention_causal", "the same, causal", 0.9, 4096, true),
    attention_case("attention_4000", "bf16, 4 x 16 x 4000 x 128", 0, 4000, false),
    attention_case("tile_attention", "examples/tiles/attention, 4 x 16 x 4096 x 128, causal", 0.9, 4096, true, true),
    {"tile_matmul", "examples/tiles/matmul, bf16, 4096^3", "cuBLAS", "cuda", 0.95, bf16_rounding,
     [] { return tile_product(true); }},
    {"tile_matmul_sm80", "the same on the sm_80 path", "cuBLAS", "cuda", 0.6, bf16_rounding,
     [] { return tile_product(false); }},
    step(1, "bf16, 4096^3: a thread for each element"),
    step(2, "the same in tiles, by mma"),
    step(3, "the same by TMA and mma_async"),
    step(4, "the same with a pipeline"),
    step(5, "the same, persistent and in clusters")};

}  // namespace
}  // namespace tegel::bench
