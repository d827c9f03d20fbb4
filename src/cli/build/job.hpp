#pragma once

#include <memory>

#include "build.hpp"
#include "cli/process.hpp"

namespace tegel::cli {

/// A source and a recipe, as the compilers' command lines need them.
struct Job {
  Job(const Source& source, const Recipe& chosen);

  const Recipe& recipe;
  std::string path;
  Words compiler;
  /// Changes when the same command line comes to mean other code. The first word is the `compiler_identity`.
  Words machine;
  /// For the host compiler: how to compile, where to look for headers, and the arguments of -D.
  Words flags, include_flags, defines;
  Words libraries, link_flags;
  /// Whether the source is CUDA that knows nothing of Tegel, and is to run on the CPU.
  bool is_plain_cuda = false;
};

/// One way to carry out a job in a scratch folder. The steps come in this order.
class Compilation {
 public:
  virtual ~Compilation() = default;

  /// What decides the products besides the job and the preprocessor's output.
  virtual Words key() const = 0;

  /// Leaves that output in files named *.ii.
  virtual Finished preprocess() = 0;

  /// The last step that reads a source. Its output holds all warnings so far.
  virtual Finished compile() = 0;

  /// Leaves a file named "program".
  virtual Finished link() = 0;
};

std::unique_ptr<Compilation> host_compilation(const Job& job, const fs::path& work);
std::unique_ptr<Compilation> nvcc_compilation(const Job& job, const fs::path& work);

}  // namespace tegel::cli
