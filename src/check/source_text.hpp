#pragma once

#include <string>
#include <vector>

// What a source file's text says about the function around a line. A file that cannot be read says nothing.
//
// Debug information cannot stand in for this. It does not tell kernels from host code, which `tegel run` must know of
// a build without any; and it has parameters only where it describes all variables, which slows each check's build.
namespace tegel::check {

/// The names of the parameters, if the line lies in a kernel that has `count`. One without a name is empty.
std::vector<std::string> parameter_names(const std::string& file, int line, std::size_t count);

/// Whether the line holds both sides of a branch.
bool has_alternatives(const std::string& file, int line);

/// Whether the line calls a shuffle or a broadcast, and reads the variable, whose name may be empty, nowhere else.
bool only_broadcasts(const std::string& file, int line, const std::string& variable);

/// The names before a `[` on the line, starting with the one nearest to the column.
std::vector<std::string> indexed_names(const std::string& file, int line, int column);

/// Whether the line lies in a kernel, or in a function that is marked for kernels to call.
bool is_kernel_code(const std::string& file, int line);

}  // namespace tegel::check
