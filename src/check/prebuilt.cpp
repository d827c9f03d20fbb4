// The library's prebuilt functions and the ops' plans once more, under the names that checked code has.
#define TEGEL_CHECKED
#define TEGEL_LINKS_RUNTIME

// NOLINTBEGIN(bugprone-suspicious-include)
#include "runtime/prebuilt.cpp"
#include "ops/plans.cpp"
// NOLINTEND(bugprone-suspicious-include)
