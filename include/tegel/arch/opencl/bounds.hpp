#pragma once

#include "tegel/arch/opencl/builtins.hpp"

namespace TEGEL_NAMESPACE::detail::arch {

TEGEL_FN Culprit culprit_of(const void* /*data*/, Index /*size*/) {
  const Place place = cl::current_place<0>();
  return {0, true, {place.local.x, place.local.y, place.local.z}, place.block};
}

}  // namespace TEGEL_NAMESPACE::detail::arch
