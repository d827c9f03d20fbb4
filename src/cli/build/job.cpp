#include "job.hpp"

#include "cli/installation.hpp"
#include "cli/toolchain.hpp"

namespace tegel::cli {
namespace {

/// The path, spelled so that no compiler takes it for an option, a response file or a place in the sysroot.
std::string as_operand(const std::string& path) { return path.find_first_of("-@=$") == 0 ? "./" + path : path; }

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
  append(flags, recipe.flags);
  append(link_flags, recipe.link_flags);
  for (const std::string& folder : source.include_dirs) include_flags.push_back("-I" + as_operand(folder));
  include_flags.push_back("-I" + installation::include_dir().string());

  if (recipe.product == Product::device_code) return;
  libraries = recipe.libraries;
  append(libraries, installation::link_files());
  for (const std::string& library : libraries) {
    if (!fs::exists(library)) throw Failure("the library '" + library + "' is missing; build Tegel again");
    if (!library.ends_with(".a") && !library.starts_with("/usr/lib") && !library.starts_with("/lib")) {
      append(link_flags, {"-Xlinker", "-rpath", "-Xlinker", fs::path(library).parent_path()});
    }
  }
}

}  // namespace tegel::cli
