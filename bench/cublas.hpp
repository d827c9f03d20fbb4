#pragma once

#include <cublas_v2.h>

#include "measure.hpp"

namespace tegel::bench {

inline constexpr double bf16_rounding = 0x1p-8;

/// Times ours(q, a, b, c) on row-major matrices. With `AsAccurate`, it must also err no more than cuBLAS does.
template <class T, bool AsAccurate = false, class Ours>
Result against_cublas(int m, int n, int k, Ours ours) {
  Queue q("cuda");
  const auto a = random_buffer<T>(q, 1, m, k);
  const auto b = random_buffer<T>(q, 2, k, n);
  auto c = poisoned<T>(q, m, n);
  auto peer_c = q.allocate<T>(m, n);
  auto workspace = q.allocate<char>(32 << 20);  // what cuBLAS asks for on Hopper
  const auto check = [](cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw DeviceError(cublasGetStatusString(status));
  };
  cublasHandle_t cublas = nullptr;
  check(cublasCreate(&cublas));
  check(cublasSetStream(cublas, q.cuda_stream()));
  check(cublasSetWorkspace(cublas, workspace.data(), workspace.size()));
  const cudaDataType type = std::is_same_v<T, float> ? CUDA_R_32F : CUDA_R_16BF;
  const float one = 1;
  const float zero = 0;
  Result result = compare(
      q, (a.size() + b.size() + c.size()) * sizeof(T), [&] { ours(q, a, b, c); },
      [&] {
        check(cublasGemmEx(cublas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.data(), type, n, a.data(), type, k, &zero,
                           peer_c.data(), type, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
      });
  cublasDestroy(cublas);
  result.error = product_error<T>(q.download(c), m, n, k);
  if constexpr (AsAccurate) {
    const double ratio = result.error / product_error<T>(q.download(peer_c), m, n, k);
    if (ratio > 1) throw Error("our error is " + std::to_string(ratio) + " times that of cuBLAS");
  }
  return result;
}

}  // namespace tegel::bench
