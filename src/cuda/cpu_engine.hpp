#pragma once

namespace tegel::plain {

/// Lets the other threads of the running block go first, if the CPU's workers run it.
void take_turns();

}  // namespace tegel::plain
