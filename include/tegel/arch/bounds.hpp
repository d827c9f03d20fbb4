#pragma once

// For TEGEL_BOUNDS_CHECKS:
//
//   Culprit culprit_of(data, size)     what is known of the calling thread, and of the tensor that has these
#include "tegel/arch/place.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

struct Culprit {
  /// The tensor's place among the kernel's parameters; 0 for a view.
  int argument = 0;
  bool has_thread = false;
  Xyz<Index> thread{};
  Xyz<Index> block{};
  Fault* fault = nullptr;
};

}  // namespace TEGEL_NAMESPACE::detail::arch

#ifdef __CUDA_ARCH__
#include "tegel/arch/cuda/bounds.hpp"
#elif defined(TEGEL_OPENCL_DEVICE)
#include "tegel/arch/opencl/bounds.hpp"
#else
namespace TEGEL_NAMESPACE::detail::arch {
TEGEL_FN Culprit culprit_of(const void* /*data*/, Index /*size*/) { return {}; }
}  // namespace TEGEL_NAMESPACE::detail::arch
#endif
