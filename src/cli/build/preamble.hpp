#pragma once

#include "preprocessed.hpp"

namespace tegel::cli {

/// What a file includes of Tegel and of the system before its own code starts, up to the last header of Tegel's.
struct Preamble {
  /// The #include lines that read the same. Empty if Tegel comes later, or not at all.
  std::string header;
  Paths files;
  /// The preprocessor's output for it, and for the rest of the file, as by `code_in`.
  std::string code, rest;
};

/// From the output of `-E -dI`. `include_dir` holds tegel/.
Preamble find_preamble(std::string_view preprocessed, const fs::path& include_dir);

/// The preprocessor's output without blank lines and those that say where the others came from.
std::string code_in(std::string_view preprocessed);

}  // namespace tegel::cli
