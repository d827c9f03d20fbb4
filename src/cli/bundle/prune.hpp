#pragma once

#include "inline.hpp"

namespace tegel::cli::bundle {

/// The library without the declarations that the user's code cannot reach, and hidden from other shared libraries.
///
/// Whole headers would make a bundle larger: by two fifths for a file that includes tegel.hpp and calls matmul, softmax
/// and layer_norm, and still a little if it took those three ops' headers alone.
///
/// It goes by names. One that the user writes keeps every declaration of that name, in any namespace. One in a header
/// keeps those in the headers that it includes, and overloads in any other header that is needed anyway.
Lines prune(Inlined inlined);

}  // namespace tegel::cli::bundle
