#pragma once

#include <optional>

#include "cli/system.hpp"

// Reads compilers' messages as text. No flag confines a warning to kernels, and no structured form is common to the
// compilers: clang 14 and nvcc have none, and g++ dropped its JSON for SARIF, which g++ 12 lacks.
namespace tegel::cli {

struct SourceLine {
  std::string file;
  int line;
};

/// From a compiler's line "FILE:LINE:COLUMN: warning: ...".
std::optional<SourceLine> place_of_warning(std::string_view warning);

/// A compiler's output without the warnings that a float becomes a double in host code, or as it is passed to printf.
/// Only promotions in a kernel's arithmetic do harm, and no flag tells them apart.
std::string without_harmless_promotions(std::string_view output);

/// A compiler's output with `dyn` in place of that constant's value.
std::string with_dyn_named(std::string output);

/// Where a build's first error is one of the library's own refusals: its text, at the user's line that led to it, and
/// without the templates between the two. Any other output stays as it is.
std::string with_refusal_first(const std::string& output, const fs::path& include_dir);

/// A note for a failed build in which `launch<NAME>` found several functions of that name; otherwise empty. The
/// library cannot say so itself, since no template argument can stand for an overload set.
std::string note_on_ambiguous_kernel(std::string_view output);

}  // namespace tegel::cli
