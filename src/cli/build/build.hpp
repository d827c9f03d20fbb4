#pragma once

#include "cache/store.hpp"
#include "preprocessed.hpp"
#include "source.hpp"

// Turns a user's file into a program. Every command that builds goes through here.
namespace tegel::cli {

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
  bool prints_log = true;
  /// For the checker, with the flags and libraries that it needs.
  bool is_checked = false;
  /// A shared library instead of a program. It shows only the symbols that its source marks as visible, so that many
  /// can be loaded side by side.
  bool is_library = false;
};

/// A finished build. Its files stay in the cache while it lives.
class Build {
 public:
  /// Compiles unless the cache has the result, and prints the compiler's warnings either way. Throws Failure.
  Build(const Source& source, const Recipe& recipe);

  /// The same path always means the same code, as `dlopen` assumes.
  fs::path program() const { return entry_->folder() / "program"; }
  std::string log() const { return entry_->read("log"); }
  std::string ptx() const { return entry_->read("source.ptx"); }
  std::string ptxas_report() const { return entry_->read("report"); }

  /// The source, its headers and the libraries.
  const Paths& inputs() const { return inputs_; }

  /// The source, and those of its headers that are not the system's, CUDA's or Tegel's.
  const Paths& sources() const { return sources_; }

  /// Keeps the files a little longer, for a process that opens them after this one has gone.
  void linger() const { entry_->linger(); }

 private:
  Paths inputs_, sources_;
  std::optional<cache::Entry> entry_;
};

}  // namespace tegel::cli
