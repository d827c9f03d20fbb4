#pragma once

#include "cli/build/preprocessed.hpp"

namespace tegel::cli {

/// A file that an option asks for. Its path is empty if the option was not given.
struct OutputFile {
  const char* option;
  std::string path;
};

using OutputFiles = std::vector<OutputFile>;

/// Refuses now what could not be written after a long run, or would overwrite the source or another output.
void demand_writable(const OutputFiles& outputs, const std::string& source);

/// Refuses to overwrite an input, by whatever name or link.
void demand_no_input(const OutputFiles& outputs, const Paths& inputs);

}  // namespace tegel::cli
