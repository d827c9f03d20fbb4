#include <tegel/cuda/group_algorithms.hpp>
