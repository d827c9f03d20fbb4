#include <tegel/cuda/half.hpp>
