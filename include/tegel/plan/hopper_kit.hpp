#pragma once

#include "tegel/kernel/hopper/store_fragment_async.hpp"
#include "tegel/plan/kit.hpp"

// The part of the kit that only kernels for Hopper parse.
namespace TEGEL_NAMESPACE::ops::kit {
using tegel::detail::stage_columns;
}
