// The corpus as a program for any device, to put other tools to work on it.
#include <cstring>

#include "corpus.hpp"

int main(int argc, char** argv) {
  for (const tegel::corpus::Bug& bug : tegel::corpus::bugs()) {
    if (argc == 1) std::puts(bug.name);
    if (argc == 1 || std::strcmp(argv[1], bug.name) != 0) continue;
    try {
      tegel::Queue q;
      bug.run(q, argc > 2 && std::strcmp(argv[2], "fixed") == 0);
      q.wait();
      return 0;
    } catch (const tegel::Error& error) {
      std::fprintf(stderr, "%s\n", error.what());
      return 1;
    }
  }
  if (argc > 1) std::fputs("usage: corpus [BUG [fixed]]; with no arguments it lists the bugs\n", stderr);
  return argc > 1 ? 2 : 0;
}
