#include <tegel/export.hpp>

TEGEL_FN void pool_kernel(tegel::Thread t, tegel::Span<const float> x, tegel::Span<float> out);

#include "exporting_a_function.inc"
#include "launching_a_kernel.inc"
#include "templates.inc"
