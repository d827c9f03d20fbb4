#pragma once

#include <memory>

#include "tegel/runtime/check/checker.hpp"

// A launch as the checker keeps it, which in a graph outlasts the call that described it.
namespace tegel::check {

struct Parameter : hooks::checker::Parameter {
  explicit Parameter(const hooks::checker::Parameter& described);

  std::vector<Index> shape;
  /// Not 0 for each byte of an element that is no padding. Empty where the compiler cannot tell.
  std::vector<unsigned char> value_bytes;
};

struct Launch : hooks::checker::Launch {
  std::string kernel;
  /// Owns what the parameters point to.
  std::shared_ptr<const void> work;
  std::vector<Parameter> parameters;
};

}  // namespace tegel::check
