#pragma once

#include <set>

#include "cli/system.hpp"

namespace tegel::cli {

using Paths = std::set<std::string>;

/// A source's text without a byte order mark. Refuses what a compiler would answer with pages of noise.
std::string read_source(const std::string& path);

/// Adds the files that a preprocessor entered, read from the line markers in its output. Unlike a make rule, these
/// spell every file name without ambiguity.
void add_included(Paths& files, std::string_view preprocessed);

/// Adds each place where an `#include` or `__has_include` in one of the files looks: beside that file, and in
/// `include_dirs`. Most hold nothing, but a header that appears in one would change the build.
void add_searched(Paths& files, const Words& include_dirs);

/// The text as a C string literal.
std::string c_literal(std::string_view text);

}  // namespace tegel::cli
