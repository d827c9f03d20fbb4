#include <tegel/cuda/wmma.hpp>
