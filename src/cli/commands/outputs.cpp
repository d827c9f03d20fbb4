#include "outputs.hpp"

#include <unistd.h>

namespace tegel::cli {
namespace {

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  if (fs::exists(a, ignored)) return fs::is_regular_file(a, ignored) && fs::equivalent(a, b, ignored);
  return fs::weakly_canonical(fs::absolute(a), ignored) == fs::weakly_canonical(fs::absolute(b), ignored);
}

[[noreturn]] void refuse_output(const OutputFile& output, const std::string& what) {
  throw Failure(std::string(output.option) + " is '" + output.path + "', which is " + what);
}

}  // namespace

void demand_writable(const OutputFiles& outputs, const std::string& source) {
  for (const OutputFile& output : outputs) {
    const fs::path path = output.path;
    if (path.empty()) continue;
    if (is_same_file(path, source)) refuse_output(output, "the source file");
    std::error_code ignored;
    if (fs::is_directory(path, ignored)) throw Failure("cannot write '" + output.path + "': Is a directory");
    const fs::path needed = fs::exists(path, ignored) ? path : fs::absolute(path).parent_path();
    // A program that is running cannot be written, but it can be replaced.
    if (access(needed.c_str(), W_OK) != 0 && errno != ETXTBSY) fail_with_errno("cannot write", path);
    for (const OutputFile* other = outputs.data(); other != &output; ++other) {
      if (!other->path.empty() && is_same_file(path, other->path)) {
        refuse_output(output, std::string("also the file for ") + other->option);
      }
    }
  }
}

void demand_no_input(const OutputFiles& outputs, const Paths& inputs) {
  for (const OutputFile& output : outputs) {
    std::error_code ignored;
    if (!fs::exists(output.path, ignored)) continue;
    for (const std::string& input : inputs) {
      if (is_same_file(output.path, input)) refuse_output(output, "an input: the source needs '" + input + "'");
    }
  }
}

}  // namespace tegel::cli
