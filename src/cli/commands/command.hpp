#pragma once

#include <CLI/App.hpp>
#include <functional>

#include "cli/build/build.hpp"
#include "outputs.hpp"

namespace tegel::cli {

/// Carries out a parsed command. It gets the words after `--`, and returns the exit status.
using Action = std::function<int(Words arguments)>;

/// Each command is a file with one such function, which declares its options. main.cpp lists them.
Action define_run(CLI::App& command);
Action define_check(CLI::App& command);
Action define_profile(CLI::App& command);
Action define_layout(CLI::App& command);
Action define_library(CLI::App& command);
Action define_bundle(CLI::App& command);
Action define_puzzle(CLI::App& command);
Action define_devices(CLI::App& command);

/// Declares FILE, -D, -I and --arch.
void add_source_options(CLI::App& command, Source& source);

/// Checks what those options were given. A FILE that is still missing is taken from the front of `arguments`.
void finish_source(Source& source, Words& arguments);

/// The debugger's command line, up to the program's name. Empty where no debugger is asked for.
Words debugger_command(const std::string& text);

}  // namespace tegel::cli
