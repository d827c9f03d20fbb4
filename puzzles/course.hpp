// What every puzzle includes. `course::NAME(solve)` calls `solve` on a few inputs and compares what it writes.
#pragma once

#include <tegel/tegel.hpp>

#include "judges/blocks.hpp"
#include "judges/speed.hpp"
#include "judges/threads.hpp"

using namespace tegel;
