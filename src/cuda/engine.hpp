#pragma once

#include <memory>
#include <string>

#include "warps.hpp"

// What runs plain CUDA: the CPU's workers, or the checker.
namespace tegel::plain {

struct Configuration {
  dim3 blocks, threads;
  std::size_t shared_bytes;
  cudaStream_t stream;
};

/// A point in a stream's work. Only the checker has any.
using Mark = std::shared_ptr<const void>;

/// The order of one stream's work, all of which runs at once.
class Order {
 public:
  virtual ~Order() = default;
  virtual void launch(const Kernel& kernel, const Configuration& configuration) = 0;
  virtual void release(void* memory) = 0;

  /// With a null `source`, fills the target with `value`.
  virtual void transfer(const char* call, void* target, const void* source, int value, std::size_t bytes) = 0;

  virtual Mark mark() { return {}; }
  virtual void follow(const Mark& /*mark*/) {}
};

class Engine {
 public:
  virtual std::unique_ptr<Order> open_stream() = 0;
  virtual int resident_blocks() = 0;
  /// Null where there is no room.
  virtual void* allocate(std::size_t bytes, cudaMemoryType type) = 0;
  virtual void wait_for(const Mark& /*mark*/) {}

  // What only the checker needs to hear: of a variable, of memory that kernels may now point to, and of a wrong call.
  virtual void note_variable(const char* /*name*/, const void* /*address*/, std::size_t /*bytes*/,
                             std::size_t /*element_bytes*/, bool /*is_managed*/) {}
  virtual void note_reachable(const void* /*address*/, std::size_t /*bytes*/) {}
  virtual void report(const char* /*kind*/, const std::string& /*message*/, const char* /*fix*/) {}
  /// Memory that the runtime does not know was given to a call that needs the device's.
  virtual void report_stranger(const char* /*call*/, const void* /*address*/) {}
  /// A refused launch is a finding unless the program asks for the error. An empty message says that it has.
  virtual void note_refusal(const std::string& /*message*/) {}

  // The rest is for a kernel's threads. Each call that the kernel makes from `pc` lies between these two.
  virtual void enter(std::uintptr_t /*pc*/) {}
  virtual void leave() {}

  virtual void* shared(const SharedVariable& variable, const char* name) = 0;
  virtual void barrier() = 0;
  virtual void sleep() = 0;
  virtual void wake(const Lane& lane) = 0;
  virtual void give_way() {}
  /// Ends the running thread, after a failed assertion or a trap. It does not return.
  virtual void fail(const std::string& deed) = 0;

  virtual bool is_muted() { return false; }
  virtual bool leaves_out_barrier() { return false; }
  /// These lanes of the warp have passed a barrier.
  virtual void order(const Warp& /*warp*/, unsigned /*lanes*/) {}
  virtual void report_divergence(const Lane& /*lane*/, unsigned /*missing*/) {}
  /// What a shuffle reads from a lane that takes no part. A GPU gives 0, and promises nothing.
  virtual std::uint64_t absent_value(int /*source*/, bool /*is_in_mask*/) { return 0; }

 protected:
  ~Engine() = default;
};

/// Null until the first use, unless `use_checker` has come before.
inline Engine* chosen_engine = nullptr;
Engine& engine();

}  // namespace tegel::plain
