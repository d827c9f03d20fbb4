#pragma once

#include <memory>

#include "cache.hpp"
#include "cli/system.hpp"

// Turns a user's file into a program. Every command that builds goes through here.
namespace tegel::cli {

/// What the user gives to any command that builds.
struct Source {
  std::string path;
  Words defines;
  Words include_dirs;
  std::string arch;  // as in "sm_80"; may be empty
};

enum class Product {
  host_program,    // by the host compiler
  opencl_program,  // by clang 19, and linked by the host compiler
  cuda_program,    // by nvcc
  device_code,     // by nvcc: PTX and ptxas's report, for one architecture
};

/// What a command adds to the user's part.
struct Recipe {
  Product product = Product::host_program;
  bool debug = false;
  Words architectures{};  // for nvcc
  Words flags{};          // for the host compiler, after the usual ones
  Words libraries{};      // files, linked before Tegel's own
  // For a host program. Flags that the linker must not see make its build two steps.
  Words compile_flags{};
  Words link_flags{};
  bool prints_log = true;
  /// A shared library instead of a program. It shows only the symbols that its source marks as visible, so that many
  /// can be loaded side by side.
  bool is_library = false;
};

/// A finished build. Its files stay as they are while it lives.
class Build {
 public:
  /// Compiles unless the cache is current, and prints the compiler's warnings either way. Throws Failure.
  Build(const Source& source, const Recipe& recipe);

  fs::path program() const { return entry_->folder() / "program"; }
  std::string log() const { return read_file(entry_->folder() / "log"); }
  std::string ptx() const { return read_file(entry_->folder() / "source.ptx"); }
  std::string ptxas_report() const { return read_file(entry_->folder() / "report"); }

 private:
  std::unique_ptr<CacheEntry> entry_;
};

}  // namespace tegel::cli
