#pragma once

#include "tokens.hpp"

namespace tegel::cli::bundle {

/// The library with two-letter macros for its commonest words, which makes it a seventh smaller. They are undefined
/// again at its end, and the compiler sees the same tokens.
Lines abbreviate(Lines library);

}  // namespace tegel::cli::bundle
