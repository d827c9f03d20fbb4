#include <tegel/cuda/constants.hpp>
