// Launches each pattern once, and prints a line for it: its memory, its operation, its expected cost and its name.
#include "patterns.hpp"

int main() {
  tegel::Queue q;
  for (const tegel::patterns::Pattern& pattern : tegel::patterns::all) {
    launch_pattern(q, pattern);
    std::printf("%s %s %d %s\n", pattern.is_shared ? "shared" : "global", pattern.stores ? "st" : "ld", pattern.cost,
                pattern.name);
  }
  q.wait();
}
