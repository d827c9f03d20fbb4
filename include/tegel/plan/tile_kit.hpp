#pragma once

#include "tegel/kernel/block_collectives.hpp"
#include "tegel/kernel/copy/caching.hpp"
#include "tegel/kernel/fragment/along_lines.hpp"
#include "tegel/kernel/fragment/arithmetic.hpp"
#include "tegel/kernel/mma/mma.hpp"
#include "tegel/kernel/require.hpp"
#include "tegel/kernel/tiled/pipelined.hpp"
#include "tegel/plan/kit.hpp"
#include "tegel/runtime/launch/carried_tiles.hpp"

// All that an op's tile kernels need, and no host code.
namespace TEGEL_NAMESPACE::ops::kit {

using tegel::detail::arch::load_matrices, tegel::detail::multiply_words;

}  // namespace TEGEL_NAMESPACE::ops::kit
