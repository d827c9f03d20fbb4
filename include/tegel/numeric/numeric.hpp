#pragma once

#include "tegel/numeric/math.hpp"
#include "tegel/numeric/small_float.hpp"
#include "tegel/numeric/vec.hpp"
