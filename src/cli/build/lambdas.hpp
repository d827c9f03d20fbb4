#pragma once

#include "preprocessed.hpp"

namespace tegel::cli {

/// A warning, in a compiler's form, for each TEGEL_LAMBDA of these files that nvcc is known to refuse.
std::string warnings_on_lambdas(const Paths& sources);

}  // namespace tegel::cli
