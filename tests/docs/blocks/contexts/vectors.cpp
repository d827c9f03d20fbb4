#include <tegel/tegel.hpp>

using namespace tegel;

TEGEL_FN void overview() {
#include "vectors_and_small_floats.inc"
}
