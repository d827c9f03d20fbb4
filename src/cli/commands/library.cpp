#include "cache/progress.hpp"
#include "checking.hpp"
#include "cli/toolchain.hpp"

namespace tegel::cli {
namespace {

struct Options {
  Source source;
  bool cuda = false, check = false, list = false, sources = false;
};

int build_library(Options options, Words arguments) {
  finish_source(options.source, arguments);
  if (!arguments.empty()) throw Failure("'" + arguments[0] + "' was given after --, but a library takes no arguments");
  Recipe recipe = options.check ? checked_recipe(false) : Recipe{};
  recipe.is_library = true;
  if (options.cuda) {
    recipe.product = Product::cuda_program;
    recipe.flags = on_demand_flags();
    recipe.architectures = options.source.arch.empty() ? gpu_architectures() : Words{options.source.arch};
    if (recipe.architectures.empty()) recipe.architectures = {"sm_90a"};
  }
  if (options.list) {
    // With no entry to reach it, g++ drops all of the file's code before it optimises any.
    append(options.source.defines, {"TEGEL_INSTANCE=\"only a list\"", "TEGEL_INSTANCE_ARGUMENTS="});
    recipe.flags.emplace_back(is_clang(compiler_identity(host_compiler())) ? "-O0" : "-fwhole-program");
  }
  const Build build(options.source, recipe);
  build.linger();
  std::string answer = build.program();
  for (const std::string& file : options.sources ? build.sources() : Paths{}) (answer += '\0') += file;
  write_stdout(answer + '\n');
  return 0;
}

}  // namespace

Action define_library(CLI::App& command) {
  auto options = std::make_shared<Options>();
  command.description("Build a shared library in the cache and print its path, as tegel.load in Python does");
  command.group("");  // It serves the Python package alone, so no help lists it.
  add_source_options(command, options->source);
  command.get_option("FILE")->description("A C++ source file");
  auto* cuda = command.add_flag("--cuda", options->cuda, "Build with nvcc, for CUDA as well as the CPU");
  command.add_flag("--check", options->check, "Build for the checker")->excludes(cuda);
  command.add_flag("--list", options->list, "Check the code and list its exports, but build nothing to call");
  command.add_flag("--sources", options->sources, "Also print the source and its own headers, each after a NUL");
  command.add_option_function<int>("--progress-to", cache::report_progress_to,
                                   "The descriptor for word of each compile, apart from its warnings");
  return [options](Words arguments) { return build_library(*options, std::move(arguments)); };
}

}  // namespace tegel::cli
