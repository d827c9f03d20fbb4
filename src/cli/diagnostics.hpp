#pragma once

#include "system.hpp"

namespace tegel::cli {

/// A compiler's output without the warnings that a float passed to printf becomes a double. Promotions in arithmetic
/// slow a kernel down; this one is required by the language, and no flag tells the two apart.
std::string without_printf_promotions(std::string_view output);

/// A note for a failed build in which `launch<NAME>` found several functions of that name; otherwise empty. The
/// library cannot say so itself, since no template argument can stand for an overload set.
std::string note_on_ambiguous_kernel(std::string_view output);

}  // namespace tegel::cli
