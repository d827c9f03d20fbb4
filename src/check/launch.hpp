#pragma once

#include <memory>

#include "tegel/runtime/check/checker.hpp"

// A launch as the checker keeps it, which in a graph outlasts the call that described it.
namespace tegel::check {

struct Parameter : hooks::checker::Parameter {
  explicit Parameter(const hooks::checker::Parameter& described);

  /// The offset of an element. That of plain CUDA is a row-major array.
  Index offset_at(const Index* coordinate) const;
  bool is_tensor() const { return is_array || offset_of != nullptr; }

  bool is_array = false;
  /// Empty unless the launch tells it.
  std::string name;
  std::vector<Index> shape;
  /// Not 0 for each byte of an element that is no padding. Empty where the compiler cannot tell.
  std::vector<unsigned char> value_bytes;
};

struct Thread;

/// What a launch of plain CUDA does beside running its threads.
class CudaLaunch {
 public:
  /// Before a thread goes on; and after it has ended, in whatever way.
  virtual void resume(const Thread& t) const = 0;
  virtual void end(Thread& t) const = 0;
  /// A thread has spun for a while.
  virtual void note_spin(Thread& t) const = 0;
  /// Whether an address is that of `threadIdx` or the like.
  virtual bool is_built_in(std::uintptr_t address) const = 0;

 protected:
  ~CudaLaunch() = default;
};

struct Launch : hooks::checker::Launch {
  std::string kernel;
  /// Owns what the parameters point to.
  std::shared_ptr<const void> work;
  /// A launch of plain CUDA adds its `__shared__` variables as it meets them, up to `most_parameters`.
  std::vector<Parameter> parameters;
  std::size_t most_parameters = 0;
  hooks::checker::Wanted device = hooks::checker::Wanted::cpu;
  /// Null for a kernel of Tegel's, whose rules are stricter.
  const CudaLaunch* cuda = nullptr;
};

}  // namespace tegel::check
