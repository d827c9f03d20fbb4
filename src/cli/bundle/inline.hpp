#pragma once

#include <map>

#include "cli/build/preprocessed.hpp"
#include "cli/build/source.hpp"
#include "tokens.hpp"

namespace tegel::cli::bundle {

/// A user's file and all that it includes, for nvcc. Only the system's headers are still #include lines.
struct Inlined {
  /// Tegel's headers, in the CUDA-only mode. They come first, and so none of the user's macros can reach them.
  Lines library;
  /// The -D options, and then the user's own files.
  Lines user;
  /// For each of Tegel's headers, those whose declarations it may use directly.
  std::map<std::string, Words> includes;
  /// All that was read.
  Paths files;
};

/// `include_dir` holds tegel/. Throws Failure for a header that is needed and missing.
Inlined inline_headers(const Source& source, const fs::path& include_dir);

}  // namespace tegel::cli::bundle
