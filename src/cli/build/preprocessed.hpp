#pragma once

#include <optional>
#include <set>

#include "cli/system.hpp"

// The preprocessor's output, as g++ and clang write it.
namespace tegel::cli {

using Paths = std::set<std::string>;

/// A line `# NUMBER "FILE" FLAGS`. Unlike a make rule, it spells every file name without ambiguity.
struct Marker {
  std::string file;
  /// Whether the file is being entered, or returned to.
  bool enters = false;
  bool returns = false;
  bool is_system = false;
};

std::optional<Marker> marker_in(std::string_view line);

/// The files that were included, with or without the system's headers.
Paths entered_files(std::string_view preprocessed, bool with_system = true);

/// Changes with the name or content of any of the files.
std::string content_digest(const Paths& files);

}  // namespace tegel::cli
