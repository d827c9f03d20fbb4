// One kernel of the ready operations, for the CPU or the checker. It is KERNEL, from KERNEL_HEADER.
// The extension module runs its blocks, so on the CPU a thread-level kernel cannot use barriers or collectives.
#include "kernel.hpp"

#include "tegel/arch/cpu/entry.hpp"
#include KERNEL_HEADER

#ifdef TEGEL_CHECKED
#include "tegel/runtime/check/launch.hpp"
#endif

namespace tegel::python {
namespace {

using Kernel = ops::detail::KERNEL;
using Call = detail::CallOf<Kernel>;

const char* run(const detail::arch::Geometry& grid, [[maybe_unused]] Index shared_bytes, const void* call,
                [[maybe_unused]] CpuKernel::Start start, [[maybe_unused]] void* backend) {
#ifdef TEGEL_CHECKED
  using Work = detail::CheckedWork<Call>;
  Work work{grid, *static_cast<const Call*>(call)};
  const CheckReport report = hooks::checker::collect(
      {},
      [](void* context) {
        static_cast<const Work*>(context)->launch(*hooks::checker::open(hooks::checker::Wanted::cpu));
      },
      &work);
  static thread_local std::string text;
  text = to_string(report);
  return report.errors() > 0 ? text.c_str() : nullptr;
#else
  const detail::arch::CpuWork<Call> work{grid, *static_cast<const Call*>(call)};
  start(backend, work.plan(shared_bytes));
  return nullptr;
#endif
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const CpuKernel tegel_kernel{detail::signature_of<Kernel>, run};

}  // namespace tegel::python
