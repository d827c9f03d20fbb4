#pragma once

#include "tegel/base/array.hpp"
#include "tegel/plan/dtype.hpp"

// How a plan names a kernel without compiling it.
namespace TEGEL_NAMESPACE::detail {

/// What a kernel holds in place of a function object that the caller left out.
struct NoState {};

struct KernelTemplate;

/// One instance of a kernel's template. The kernel states the same value as its member `id`.
struct KernelId {
  const KernelTemplate* of = nullptr;
  Array<Dtype, 3> types{};
  Array<int, 6> constants{};
  /// For a kernel that is compiled on demand, one more argument in C++. Equal texts have one address.
  const char* last_argument = nullptr;

  friend constexpr bool operator==(const KernelId& a, const KernelId& b) {
    bool same = a.of == b.of && a.last_argument == b.last_argument;
    for (int i = 0; i < 3; ++i) same = same && a.types[i] == b.types[i];
    for (int i = 0; i < 6; ++i) same = same && a.constants[i] == b.constants[i];
    return same;
  }
};

/// A class template whose parameters are up to 3 types and then up to 6 integers.
struct KernelTemplate {
  const char* name;
  int types;
  int constants;
  /// Only for the library's own, in `tegel::ops::detail`, which can be compiled on demand.
  const char* header = nullptr;
  /// Whether one more parameter, the `last_argument`, is an epilogue, which is then the kernel's one data member.
  bool takes_epilogue = false;

  /// The instance for these arguments: a `Dtype` for each type, and then the integers.
  template <class... Arguments>
  constexpr KernelId operator()(Arguments... arguments) const {
    const int values[] = {static_cast<int>(arguments)..., 0};
    KernelId id{this};
    for (int i = 0; i < types; ++i) id.types[i] = static_cast<Dtype>(values[i]);
    for (int i = 0; i < constants; ++i) id.constants[i] = values[types + i];
    return id;
  }
};

}  // namespace TEGEL_NAMESPACE::detail
