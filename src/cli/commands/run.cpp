#include <cstdio>
#include <cstdlib>

#include "cli/build/kernels.hpp"
#include "cli/toolchain.hpp"
#include "command.hpp"
#include "tegel/runtime/open.hpp"
#include "tegel/runtime/opencl/launch.hpp"

namespace tegel::cli {
namespace {

struct Options {
  Source source;
  std::string device, debugger, output;
  bool debug = false, build_only = false, resources = false, ptx = false, bounds_checks = false;
};

/// Whether the name is KIND or KIND:N.
bool is_of_kind(const std::string& device, const std::string& kind) {
  return device == kind || detail::ordinal_in(device.c_str(), (kind + ':').c_str()) >= 0;
}

/// The device that the user asked for; empty if the choice is ours.
std::string requested_device(const Options& options) {
  const bool given = !options.device.empty();
  if (!given && options.debug) return "cpu";
  std::string device = given ? options.device : environment("TEGEL_DEVICE");
  if (device.empty() || device == "cpu" || is_of_kind(device, "cuda") || is_of_kind(device, "opencl")) return device;
  throw Failure((given ? "--device is '" : "TEGEL_DEVICE is '") + device +
                "'; the devices are cpu, cuda and cuda:N, opencl and opencl:N");
}

/// --arch, or else the GPUs' own, or else Hopper.
Words architectures(const Source& source, const Words& gpus) {
  if (!source.arch.empty()) return {source.arch};
  return gpus.empty() ? Words{"sm_90a"} : gpus;
}

void demand_opencl_device(const std::string& device) {
  try {
    hooks::opencl::find_device(detail::ordinal_in(device.c_str(), "opencl:"));
  } catch (const DeviceError& error) {
    throw Failure(error.what() +
                  std::string("\nSee `tegel devices`, or use --build-only to compile without a device."));
  }
}

int show_kernels(const Options& options) {
  const std::string arch = architectures(options.source, gpu_architectures()).back();
  const Build build(options.source,
                    {.product = Product::device_code, .architectures = {arch}, .flags = {"-DTEGEL_NOTE_SHARED"}});
  const std::vector<Kernel> kernels = list_kernels(build.ptxas_report(), build.ptx());
  if (options.ptx) write_stdout(annotate_ptx(build.ptx(), kernels));
  if (options.resources) write_stdout(resource_table(kernels, arch));
  return 0;
}

int run(Options options, Words arguments) {
  finish_source(options.source, arguments);
  if (options.bounds_checks) options.source.defines.emplace_back("TEGEL_BOUNDS_CHECKS");
  options.debug |= !options.debugger.empty();
  std::string device = requested_device(options);
  if (options.resources || options.ptx) return show_kernels(options);

  Words debugger = debugger_command(options.debugger);
  const OutputFiles outputs{{"-o", options.output}};
  demand_writable(outputs, options.source.path);

  const Words gpus = device.empty() || is_of_kind(device, "cuda") ? gpu_architectures() : Words{};
  if (device.empty()) {
    device = !gpus.empty() && find_nvcc() ? "cuda" : "cpu";
    if (device == "cpu" && !gpus.empty()) std::fputs("tegel: note: using the CPU, as nvcc was not found\n", stderr);
  }
  Recipe recipe{.debug = options.debug};
  if (is_of_kind(device, "opencl")) {
    if (!options.build_only) demand_opencl_device(device);
    recipe.product = Product::opencl_program;
  } else if (is_of_kind(device, "cuda")) {
    if (gpus.empty() && !options.build_only) {
      throw Failure(
          "no CUDA device of sm_75 or later was found; use --device cpu, or --build-only to compile without one");
    }
    recipe.product = Product::cuda_program;
    recipe.architectures = architectures(options.source, gpus);
    // A program that is kept must run with the driver alone.
    if (options.output.empty() && options.source.arch.empty() && !options.debug) recipe.flags = on_demand_flags();
  }

  const Build build(options.source, recipe);
  demand_no_input(outputs, build.inputs());
  if (!options.output.empty()) replace_with_copy(build.program(), options.output);
  if (options.build_only) return 0;

  setenv("TEGEL_DEVICE", device.c_str(), 1);
  if (!options.source.arch.empty()) setenv("TEGEL_ARCH", options.source.arch.c_str(), 1);
  if (debugger.empty()) {
    arguments.insert(arguments.begin(), fs::path(options.source.path).replace_extension());
    become(build.program(), arguments);
  }
  setenv("TEGEL_THREADS", "1", 0);  // so that stepping does not jump between blocks
  build.linger();
  debugger.push_back(build.program());
  append(debugger, arguments);
  become(find_program(debugger[0]).value(), debugger);
}

}  // namespace

Action define_run(CLI::App& command) {
  auto options = std::make_shared<Options>();
  command.description("Build a program for a device, and run it");
  command.footer("Arguments after -- go to the program. The exit status is the program's, or 2 if it did not start.");
  add_source_options(command, options->source);
  command
      .add_option("--device", options->device, "cpu, cuda[:N] or opencl[:N]; by default TEGEL_DEVICE, or the best one")
      ->type_name("DEVICE");
  auto* debug = command.add_flag("-g", options->debug, "Build for debugging, on the CPU unless --device is given");
  auto* debugger = command.add_option("--debugger", options->debugger, "Like -g, and start in gdb or lldb");
  auto* output = command.add_option("-o", options->output, "Keep a copy of the program")->type_name("PATH");
  command.add_flag("--build-only", options->build_only, "Do not run the program")->excludes(debugger);
  debugger->type_name("COMMAND");
  command.add_flag("--bounds-checks", options->bounds_checks, "Check every tensor coordinate, on the GPU too");
  command.add_flag("--resources", options->resources, "List each kernel's registers, shared memory and spills")
      ->excludes(debug, debugger, output);
  command.add_flag("--ptx", options->ptx, "Print the kernels' PTX")->excludes(debug, debugger, output);
  return [options](Words arguments) { return run(*options, std::move(arguments)); };
}

}  // namespace tegel::cli
