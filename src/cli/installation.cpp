#include "installation.hpp"

#include <span>

#include "toolchain.hpp"

namespace tegel::cli::installation {
namespace {

fs::path beside_program(const char* relative) {
  return (fs::read_symlink("/proc/self/exe").parent_path() / relative).lexically_normal();
}

bool is_installed() { return fs::exists(beside_program(installed_library_dir) / "libtegel.a"); }

Words find_libraries(std::span<const char* const> built) {
  Words found;
  for (const char* file : built) found.push_back(find_library(file));
  return found;
}

}  // namespace

fs::path include_dir() {
  return is_installed() ? beside_program(installed_include_dir) : fs::path(source_dir) / "include";
}

fs::path data_dir() { return is_installed() ? beside_program(installed_data_dir) : source_dir; }

Words link_files() { return find_libraries(built_link_files); }

Words checked_link_files() { return find_libraries(built_checked_link_files); }

fs::path find_library(const fs::path& built) {
  if (fs::path own = beside_program(installed_library_dir) / built.filename(); fs::exists(own)) return own;
  if (fs::exists(built)) return built;
  // The system's libraries, such as Boost.Context, lie elsewhere on another machine.
  Words command = host_compiler();
  command.push_back("-print-file-name=" + built.filename().string());
  const std::string answer = capture(command).output;
  if (const fs::path found = answer.substr(0, answer.find('\n')); found.is_absolute() && fs::exists(found)) {
    return fs::canonical(found.parent_path()) / found.filename();
  }
  throw Failure("the library '" + built.string() + "' is missing; build or install Tegel again");
}

}  // namespace tegel::cli::installation
