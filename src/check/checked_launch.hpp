#pragma once

#include "timeline.hpp"

namespace tegel::check {

/// Runs a launch; and where its path can depend on timing, again in other schedules, which leave no trace in memory.
/// Returns the message of the first thread that threw, if any did.
std::string run_checked(const Launch& launch, Timeline& timeline);

}  // namespace tegel::check
