#pragma once

#include "threads.hpp"

namespace tegel::check {

/// A digest of all that decides what the running thread does after the hook at `site`, memory apart: its stack, and the
/// registers that outlast a call. A thread that has the same one twice, while memory stays as it is, never ends.
std::uint64_t state_of(const Thread& t, Site site);

}  // namespace tegel::check
