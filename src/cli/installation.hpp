#pragma once

#include "configured.hpp"
#include "system.hpp"

// Where the rest of Tegel is: beside the program if that is installed, wherever the prefix has been moved to, and
// otherwise in the checkout and the build tree. configured.hpp, which CMake writes, adds the version and the flags.
namespace tegel::cli::installation {

/// Holds tegel/tegel.hpp.
fs::path include_dir();

/// Holds puzzles/ and the sources that builds need, under src/.
fs::path data_dir();

/// The libraries that every program links, as files and in the linker's order.
Words link_files();

/// Those that a checked program links before them.
Words checked_link_files();

/// Where a library is now that was at `built` when Tegel was built. Throws Failure if it is nowhere.
fs::path find_library(const fs::path& built);

}  // namespace tegel::cli::installation
