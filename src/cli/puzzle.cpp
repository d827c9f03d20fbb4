#include "command.hpp"

namespace tegel::cli {

Action define_puzzle(CLI::App& /*command*/) {
  return [](const Words& /*arguments*/) -> int { throw Failure("this command is not written yet"); };
}

}  // namespace tegel::cli
