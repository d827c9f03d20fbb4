#include <tegel/cuda/groups.hpp>
