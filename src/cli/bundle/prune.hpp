#pragma once

#include "inline.hpp"

namespace tegel::cli::bundle {

/// The library without the declarations that the user's code cannot reach, and hidden from other shared libraries.
///
/// It goes by names. One that the user writes keeps every declaration of that name, in any namespace. One in a header
/// keeps those in the headers that it includes, and overloads in any other header that is needed anyway.
Lines prune(const Inlined& inlined);

}  // namespace tegel::cli::bundle
