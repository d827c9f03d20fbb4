#pragma once

#include "cli/system.hpp"

namespace tegel::cli {

/// What the user gives to any command that builds.
struct Source {
  std::string path;
  Words defines;
  Words include_dirs;
  std::string arch;  // as in "sm_80"; may be empty
};

/// A source's text without a byte order mark. Refuses what a compiler would answer with pages of noise.
std::string read_source(const std::string& path);

/// Whether a name ends in .cu, in any letter case.
bool is_cuda_file(const std::string& path);

/// The text as a C string literal.
std::string c_literal(std::string_view text);

/// Lines that do what -D does with this argument.
std::string define_lines(const std::string& define);

}  // namespace tegel::cli
