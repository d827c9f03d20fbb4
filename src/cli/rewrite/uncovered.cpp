#include <algorithm>

#include "rewrite.hpp"

namespace tegel::cli::rewrite {
namespace {

struct Feature {
  const char* what;
  /// The starts of its names, and of its headers' names.
  std::initializer_list<Text> names, headers;
};

const Feature features[] = {
    {"cuBLAS", {"cublas"}, {"cublas"}},
    {"cuDNN", {"cudnn"}, {"cudnn"}},
    {"cuFFT", {"cufft"}, {"cufft"}},
    {"cuRAND", {"curand"}, {"curand"}},
    {"cuSPARSE", {"cusparse"}, {"cusparse"}},
    {"cuSOLVER", {"cusolver"}, {"cusolver"}},
    {"cuComplex", {"cuComplex", "cuFloatComplex", "cuDoubleComplex"}, {"cuComplex"}},
    {"NCCL", {"nccl"}, {"nccl"}},
    {"NVRTC", {"nvrtc"}, {"nvrtc"}},
    {"NVTX", {"nvtx"}, {"nvtx", "nvToolsExt"}},
    {"Thrust", {"thrust"}, {"thrust/"}},
    {"CUB", {}, {"cub/"}},
    {"CUTLASS", {}, {"cutlass/", "cute/"}},
    {"libcu++", {}, {"cuda/"}},
    {"fp8 or fp4", {"__nv_fp8", "__nv_fp4"}, {"cuda_fp8", "cuda_fp4"}},
    {"an asynchronous copy", {"__pipeline_"}, {"cuda_pipeline", "cuda_awbarrier", "cooperative_groups/memcpy_async"}},
    {"the driver API",
     {"cuInit", "cuDevice", "cuCtx", "cuModule", "cuMem", "cuLaunch", "cuTensorMap", "CUresult", "CUdevice",
      "CUtensorMap"},
     {"cudaTypedefs"}},
    {"a graph", {"cudaGraph", "cudaStreamBeginCapture"}, {}},
    {"a texture or a surface",
     {"cudaTexture", "cudaSurface", "cudaArray", "cudaMallocArray", "cudaResourceDesc", "cudaChannelFormat", "tex1D",
      "tex2D", "tex3D", "surf1D", "surf2D", "surf3D"},
     {"texture_", "surface_"}},
    {"memory with three axes", {"cudaMalloc3D", "cudaMemcpy3D", "cudaMemset3D", "cudaPitchedPtr", "cudaExtent"}, {}},
    {"a memory pool", {"cudaMemPool", "cudaDeviceGetDefaultMemPool"}, {}},
    {"an access policy", {"cudaAccessPolicy"}, {}},
    {"a cooperative launch", {"cudaLaunchCooperative"}, {}},
    {"a launch without <<<>>>", {"cudaLaunchKernel", "cudaLaunchConfig"}, {}},
    {"a tile of more than 32 threads", {"block_tile_memory"}, {}},
    {"a cluster", {"__cluster_dims__", "this_cluster", "cluster_group"}, {}},
    {"another GPU or process", {"cudaMemcpyPeer", "cudaDeviceEnablePeer", "cudaDeviceCanAccessPeer", "cudaIpc"}, {}},
};

bool starts_with_any(Text text, std::initializer_list<Text> starts) {
  return std::ranges::any_of(starts, [&](Text start) { return text.starts_with(start); });
}

}  // namespace

void refuse(const std::string& place, const std::string& what) {
  throw Failure(place + what + " is not covered without a GPU; run this file with --device cuda");
}

void refuse_uncovered_names(const Code& code) {
  for (std::size_t i = 0; i < code.size(); ++i) {
    for (const Feature& feature : features) {
      if (starts_with_any(code[i], feature.names))
        refuse(code.place(i), feature.what + (" (" + std::string(code[i]) + ')'));
    }
  }
}

void refuse_uncovered_headers(const Code& code) {
  for (const auto& [header, place] : code.includes) {
    for (const Feature& feature : features) {
      if (starts_with_any(header, feature.headers)) refuse(place, feature.what + (" (<" + header + ">)"));
    }
  }
}

}  // namespace tegel::cli::rewrite
