#pragma once

#include "tokens.hpp"

namespace tegel::cli::bundle {

/// If `user` defines `solution`, throws Failure for whatever would make the Tensara judge turn down `text`, the bundle.
void demand_fit_for_judge(const Lines& user, const std::string& text);

}  // namespace tegel::cli::bundle
