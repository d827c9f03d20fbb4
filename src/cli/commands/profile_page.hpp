#pragma once

#include "check/profile_text.hpp"

namespace tegel::cli {

/// One page that needs nothing else.
std::string profile_page(const CheckReport& report, const std::string& title);

}  // namespace tegel::cli
