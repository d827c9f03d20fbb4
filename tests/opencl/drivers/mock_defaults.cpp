#include "opencl/api.hpp"

using namespace tegel::opencl;

// Every function that mock.cpp leaves out does nothing, with success.
#define DO_NOTHING(name, result, ...) \
  extern "C" [[gnu::weak]] result cl##name(__VA_ARGS__) { return {}; }
TEGEL_CL_FUNCTIONS(DO_NOTHING)
