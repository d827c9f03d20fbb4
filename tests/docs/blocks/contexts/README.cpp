#include <tegel/tegel.hpp>

using namespace tegel;

#include "tegel.inc"
