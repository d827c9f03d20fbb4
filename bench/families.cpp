// The families of shapes, which shapes/families.py times.
#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "case.hpp"
#include "paths.hpp"

namespace tegel::bench {
namespace {

Result time_family(const char* name) {
  demand_python("tegel");
  const std::string report = TEGEL_BENCH_BUILD "/family.json";
  time_program({"python3", TEGEL_BENCH_ROOT "/bench/shapes/families.py", "--json", report, name});
  const nlohmann::json timings = nlohmann::json::parse(std::ifstream(report));
  const double share = 1 / static_cast<double>(timings.size());
  Result result{1, 1};
  for (const nlohmann::json& timing : timings) {
    const double ours = timing["ours_ms"];
    const double peer = timing["peer_ms"];
    result.ours_ms *= std::pow(ours, share);
    result.peer_ms *= std::pow(peer, share);
    result.error = std::max(result.error, timing["error"].get<double>());
    if (timings.size() > 1) result.shapes.push_back({timing["shape"], peer / ours});
  }
  return result;
}

Case family(const char* name, const char* work, const char* peer, double target, double tolerance) {
  return {name, work, peer, "cuda", target, tolerance, [=] { return time_family(name); }};
}

constexpr double bf16_rounding = 0x1p-8;
constexpr const char* best_attention = "the best of PyTorch's back ends";
constexpr const char* best_torch = "the better of PyTorch eager and compiled";

const Add add{
    family("linear_bf16", "bf16 layers of language and vision models", "cuBLAS", 1.02, bf16_rounding),
    family("weight_gradient", "their weight gradients", "cuBLAS", 1, bf16_rounding),
    family("batched_bf16", "batched bf16 products, tiny to large", "cuBLAS", 1.05, bf16_rounding),
    family("matmul_f32", "f32 products: small, large, thin, deep", "cuBLAS", 1, 1e-5),
    family("matmul_tf32", "tf32 products", "cuBLAS", 0.95, 0x1p-10),
    family("matmul_fp8", "fp8 products with scales", "torch._scaled_mm", 1, 2 * bf16_rounding),
    family("attention_prefill", "attention, heads of 32 to 256", best_attention, 1.08, 2 * bf16_rounding),
    family("attention_decode", "attention, 1 to 8 queries on up to 128k keys", best_attention, 1.05, 2 * bf16_rounding),
    family("conv_channels", "f16 convolutions of image networks", "cuDNN, tuned", 0.95, 0x1p-10),
    family("rows", "softmax, norms, sums and scans along any axis", best_torch, 1.3, bf16_rounding),
    family("permutes", "permutes with short and odd axes", best_torch, 1.2, 0),
    family("sort", "2^26 floats, with indices", "torch.sort", 1.1, 0),
    family("top_k", "50 of each of 64 rows of 131072", "torch.topk", 4, 0),
    family("attention_backward", "bf16, 4 x 16 x 4096 x 128", "cuDNN through PyTorch", 1, 4 * bf16_rounding),
    family("attention_backward_causal", "the same, causal", "cuDNN through PyTorch", 1.05, 4 * bf16_rounding),
    family("attention_window", "bf16, 4 x 16 x 8192 x 128, window of 1024", "FlexAttention, compiled", 1.4,
           2 * bf16_rounding),
    family("attention_paged", "batch 32, heads 32/8, 4096 keys in pages of 16",
           "the best of PyTorch's back ends, unpaged", 0.92, 2 * bf16_rounding),
    family("cross_entropy", "loss and gradient, bf16, 8192 x 128256", "device copy", 0.85, bf16_rounding),
    family("rms_norm_backward", "bf16, 16384 x 8192", "device copy of as many bytes", 0.88, bf16_rounding),
    family("grouped_matmul", "bf16, 32 groups of 512 x 2048 x 4096", "torch._grouped_mm", 1, bf16_rounding),
    family("matmul_int4", "16 x 8192 x 8192, int4 in groups of 128", "cuBLAS in bf16", 2.3, 2 * bf16_rounding),
    family("gpt2_step", "GPT-2 small, bf16, forward and backward, 16 x 1024 tokens", "torch.compile", 1.05,
           8 * bf16_rounding)};

}  // namespace
}  // namespace tegel::bench
