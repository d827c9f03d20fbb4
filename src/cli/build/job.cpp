#include "job.hpp"

#include "cli/installation.hpp"
#include "cli/toolchain.hpp"

namespace tegel::cli {
namespace {

/// The path, spelled so that no compiler takes it for an option, a response file or a place in the sysroot.
std::string as_operand(const std::string& path) { return path.find_first_of("-@=$") == 0 ? "./" + path : path; }

bool includes_tegel(const Job& job) {
  Words command = job.compiler;
  append(command, {"-std=c++20", "-M", "-MG", "-x", "c++", job.path});
  append(command, job.include_flags);
  for (const std::string& define : job.defines) command.push_back("-D" + define);
  return capture(command).output.find("tegel/base/macros.hpp") != std::string::npos;
}

/// As nvcc, it includes CUDA's runtime unasked, and is silent on what is usual in CUDA.
Words plain_cuda_flags(const std::string& arch) {
  const std::string sm = arch.empty() ? "90" : std::to_string(std::stoi(arch.substr(3)));
  return {"-isystem",
          installation::data_dir() / "src/cuda/include",
          "-include",
          "cuda_runtime.h",
          "-DTEGEL_CUDA_SM=" + sm + '0',
          "-fno-strict-aliasing",
          "-Wno-double-promotion",
          "-Wno-sign-compare",
          "-Wno-narrowing",
          "-Wno-deprecated"};
}

}  // namespace

Job::Job(const Source& source, const Recipe& chosen)
    : recipe(chosen), path(as_operand(source.path)), compiler(host_compiler()), defines(source.defines) {
  read_source(source.path);
  machine = {compiler_identity(compiler), cpu_identity()};
  for (const char* name : {"LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX"}) machine.push_back(environment(name));

  flags = {recipe.debug ? "-O0" : "-O3", "-march=native", "-fno-trapping-math", "-Wdouble-promotion", "-Wno-psabi"};
  flags.emplace_back("-fstack-clash-protection");
  // Kernels make no virtual calls, and g++ would optimise every function that one of the library's might reach.
  const bool by_gcc = !is_clang(machine[0]) && recipe.product != Product::opencl_program;
  if (by_gcc) flags.emplace_back("-fno-devirtualize");
  if (recipe.debug) flags.emplace_back("-g");
  if (recipe.is_library) {
    append(flags, {"-fPIC", "-fvisibility=hidden"});
    link_flags = {"-Wl,--exclude-libs,ALL", "-Wl,-z,defs"};
  }
  if (recipe.is_checked) append(flags, checked_flags(machine[0]));
  append(flags, recipe.flags);
  for (const std::string& folder : source.include_dirs) include_flags.push_back("-I" + as_operand(folder));
  include_flags.push_back("-I" + installation::include_dir().string());

  is_plain_cuda = recipe.product == Product::host_program && is_cuda_file(path) && !includes_tegel(*this);
  if (is_plain_cuda) {
    append(flags, plain_cuda_flags(source.arch));
    // Lanes may hand a shuffle an unset value that no lane reads. clang would take those lanes not to exist.
    if (!by_gcc && !recipe.is_checked) flags.emplace_back("-ftrivial-auto-var-init=pattern");
    // The toolkit's headers would come before those that stand in for them.
    std::erase_if(include_flags,
                  [](const std::string& flag) { return fs::exists(fs::path(flag.substr(2)) / "crt/host_defines.h"); });
  }
  if (recipe.is_checked) append(link_flags, split_words(installation::checked_link_flags));

  if (recipe.product == Product::device_code) return;
  // Plain CUDA may need the checker's hooks for volatile accesses.
  if (recipe.is_checked || is_plain_cuda) libraries = installation::checked_link_files();
  append(libraries, installation::link_files());
  for (const std::string& library : libraries) {
    if (!fs::exists(library)) throw Failure("the library '" + library + "' is missing; build Tegel again");
    if (!library.ends_with(".a") && !library.starts_with("/usr/lib") && !library.starts_with("/lib")) {
      append(link_flags, {"-Xlinker", "-rpath", "-Xlinker", fs::path(library).parent_path()});
    }
  }
}

}  // namespace tegel::cli
