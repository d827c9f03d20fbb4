#pragma once

#include <atomic>
#include <cstring>

#include "tegel/plan/compiled.hpp"
#include "tegel/plan/plan.hpp"
#include "tegel/runtime/cuda/launch.hpp"
#include "tegel/runtime/cuda/tensor_map.hpp"
#include "tegel/runtime/queue.hpp"

// Launches of CUDA kernels that are compiled when a plan first names them. This needs <cuda.h>, but not nvcc.
namespace TEGEL_NAMESPACE::detail {

/// Returns the kernel that `load()` makes, and keeps it for this `variant` of the id. No lock is held.
template <class Loaded, class Load>
Loaded& loaded_once(const KernelId& id, int variant, Load load) {
  struct Node {
    KernelId id;
    int variant;
    Loaded loaded;
    Node* next;
  };
  static std::atomic<Node*> newest = nullptr;
  for (Node* node = newest.load(std::memory_order_acquire); node != nullptr; node = node->next) {
    if (node->id == id && node->variant == variant) return node->loaded;
  }
  auto* const node = new Node{id, variant, load(), newest.load()};
  while (!newest.compare_exchange_weak(node->next, node)) {
  }
  return node->loaded;
}

/// A step as the `Call` of a kernel that this file has not seen.
class BoundStep {
 public:
  BoundStep(const Device& device, const Step& step, const KernelSignature& signature)
      : grid(checked_geometry(step.grid, device.limits, signature.block_threads, signature.max_threads)) {
    if (signature.call_bytes > int{sizeof call}) refuse<Error>(step.kernel, " has too large arguments");
    shared_bytes = bind_step(device, step, signature, call + (signature.call_bytes - signature.parameter_bytes));
    if (!step.state.empty()) std::memcpy(call, step.state.data(), step.state.size());
    demand_shared_bytes(shared_bytes, device.limits);
  }

  arch::Geometry grid;
  Index shared_bytes = 0;
  alignas(arch::TensorDescriptor) unsigned char call[4096];
};

/// `nvrtc()` gives the paths that `compile_for_cuda` takes.
template <class Paths>
void launch_on_demand(Queue& q, const Step& step, Paths nvrtc) {
  struct Loaded {
    KernelSignature signature;
    cuda::Entry entry;
  };
  const int sm = q.device().sm;
  Loaded& kernel = loaded_once<Loaded>(step.kernel, sm, [&] {
    const Cubin cubin = compile_for_cuda(step.kernel, sm, cuda::driver().version, nvrtc());
    return Loaded{cubin.signature,
                  cuda::Entry(cuda::kernel_in(cuda::load_library(cubin.image.data()), cubin.name.c_str()), true)};
  });
  const BoundStep bound(q.device(), step, kernel.signature);
  if (bound.grid.blocks.x == 0) return;
  kernel.entry.launch(static_cast<const cuda::StreamBackend&>(q.backend(Trusted{})), bound.grid, bound.shared_bytes,
                      bound.call);
}

}  // namespace TEGEL_NAMESPACE::detail
