#pragma once

// Math on scalars and vectors, under one set of names.

#include "tegel/numeric/across_lanes.hpp"
#include "tegel/numeric/float_math.hpp"
#include "tegel/numeric/integer_math.hpp"
#include "tegel/numeric/min_max.hpp"
#include "tegel/numeric/rare_math.hpp"
#include "tegel/numeric/vec.hpp"
