#pragma once

#include <cstdint>
#include <string>

namespace tegel::check {

/// The bytes that this process may still touch before Linux kills it: the least that the machine or any of its control
/// groups has left, with cached files counted as free. No allocation fails at that point, so only asking tells.
///
/// `root` holds proc/ and sys/.
std::int64_t memory_headroom(const std::string& root = "/");

}  // namespace tegel::check
