#define TEGEL_CHECKED
#include <tegel/testing.hpp>

using namespace tegel;

TEGEL_FN void pool(Thread t, Span<const float> in, Span<float> out, Shared<float, 8> window);

#include "in_cmake_and_googletest.inc"
