#include <algorithm>
#include <cstdio>

#include "check/report_format.hpp"
#include "checking.hpp"

namespace tegel::cli {
namespace {

struct Options {
  CheckRequest request;
  std::string debugger;
  bool barriers = false;
};

/// Runs the program once without each barrier and wait, and says what the checker makes of that.
void try_without_each(const CheckedProgram& program, CheckOptions options, const Words& waits) {
  for (const std::string& wait : waits) {
    options.skip_wait = wait;
    const CheckedRun run = program.run(options, true);
    const auto error = std::ranges::find_if(run.report.findings, &Finding::is_error);
    std::string verdict = "not needed in this run";
    if (run.status != 0) verdict = "needed, though the checker cannot say why; without it the program fails";
    if (error != run.report.findings.end()) verdict = "needed; without it " + error->message + " [" + error->kind + ']';
    std::fprintf(stderr, "%s\n", check::printable(wait + ": note: " + verdict).c_str());
  }
}

int check(Options options, Words arguments) {
  CheckRequest& request = options.request;
  finish_source(request.source, arguments);
  demand_writable("--json", request.json, request.source);
  request.options.list_waits = options.barriers;
  const Words debugger = debugger_command(options.debugger);
  const CheckedProgram program(request, std::move(arguments));
  if (!debugger.empty()) program.debug(debugger);
  const CheckedRun run = program.run(request.options);
  if (run.report.errors() == 0 && run.status == 0) try_without_each(program, request.options, run.report.waits);
  return program.conclude(run);
}

}  // namespace

Action define_check(CLI::App& command) {
  auto options = std::make_shared<Options>();
  command.description("Run a program under the checker, which finds its kernels' bugs with no GPU");
  add_check_options(command, options->request);
  auto* barriers =
      command.add_flag("--barriers", options->barriers, "If it is clean, run it again without each barrier and wait");
  command.add_option("--debugger", options->debugger, "Start in gdb or lldb, and stop at the first finding")
      ->type_name("COMMAND")
      ->excludes(barriers, command.get_option("--json"));
  return [options](Words arguments) { return check(*options, std::move(arguments)); };
}

}  // namespace tegel::cli
