// Compares src/opencl/api.hpp with the Khronos headers.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <type_traits>

#include "opencl/api.hpp"

namespace tegel::opencl {
namespace {

template <class A, class B>
constexpr bool passed_alike = std::is_pointer_v<A> ? std::is_pointer_v<B> : std::is_same_v<A, B>;

template <class Ours, class... OurParameters, class Theirs, class... TheirParameters>
constexpr bool called_alike(Ours (*)(OurParameters...), Theirs (*)(TheirParameters...)) {
  return passed_alike<Ours, Theirs> && (passed_alike<OurParameters, TheirParameters> && ...);
}

#define SAME_CONSTANT(name, official, value) static_assert((name) == CL_##official);
#define SAME_FUNCTION(name, ...) static_assert(called_alike(decltype(Api::name){}, decltype(&cl##name){}));
TEGEL_CL_CONSTANTS(SAME_CONSTANT)
TEGEL_CL_FUNCTIONS(SAME_FUNCTION)

}  // namespace
}  // namespace tegel::opencl
