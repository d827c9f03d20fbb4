// The functions marked TEGEL_RUNTIME_FN.
#define TEGEL_BUILDS_RUNTIME

#include "tegel/runtime/buffer.hpp"
#include "tegel/runtime/event.hpp"
#include "tegel/runtime/grid.hpp"
#include "tegel/runtime/launch/bind.hpp"
#include "tegel/runtime/open.hpp"
