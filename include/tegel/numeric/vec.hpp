#pragma once

// Vec with its swizzles, masks, conversions and operators.

#include "tegel/base/unroll.hpp"
#include "tegel/numeric/convert.hpp"
#include "tegel/numeric/lanes.hpp"
#include "tegel/numeric/mask.hpp"
#include "tegel/numeric/operators.hpp"
#include "tegel/numeric/shuffle.hpp"
#include "tegel/numeric/vec_type.hpp"
