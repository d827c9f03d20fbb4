#pragma once

#include "cli/system.hpp"

// Reads what nvcc says about a file's kernels.
namespace tegel::cli {

struct Kernel {
  std::string symbol;  // mangled
  std::string name;    // as in the source
  long registers = 0;
  long shared_bytes = 0;
  bool more_shared_at_launch = false;
  long stack_bytes = 0;
  long spill_store_bytes = 0;
  long spill_load_bytes = 0;
};

/// Symbols, or types as `typeid` names them. One that cannot be read comes back as it is.
Words demangled(const Words& names);

/// The kernels, sorted by name, from the output of `--resource-usage` and the PTX of the same build.
std::vector<Kernel> list_kernels(std::string_view report, std::string_view ptx);

std::string resource_table(const std::vector<Kernel>& kernels, const std::string& arch);

/// The PTX with each kernel's name in a comment above its entry.
std::string annotate_ptx(std::string_view ptx, const std::vector<Kernel>& kernels);

}  // namespace tegel::cli
