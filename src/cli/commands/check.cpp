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

bool is_clean(const CheckedRun& run) { return run.status == 0 && run.report.errors() == 0; }

bool has_same_work(const CheckReport& a, const CheckReport& b) {
  return a.launches == b.launches && a.blocks == b.blocks && a.accesses == b.accesses && a.waits == b.waits;
}

/// What a `trial` without a wait shows of it. The `control` is a repeat of the `first` run with nothing left out.
std::string verdict_on_wait(const CheckedRun& first, const CheckedRun& control, const CheckedRun& trial) {
  const auto error = std::ranges::find_if(trial.report.findings, &Finding::is_error);
  if (is_clean(control) && error != trial.report.findings.end()) {
    return "needed; without it " + error->message + " [" + error->kind + ']';
  }
  if (!is_clean(control) || !has_same_work(first.report, control.report)) {
    return "cannot tell; the program runs differently when it is started again";
  }
  if (trial.status != 0) return "needed, though the checker cannot say why; without it the program fails";
  return has_same_work(first.report, trial.report) ? "not needed in this run"
                                                   : "cannot tell; without it the program does other work";
}

/// Runs the program once without each barrier and wait, and says what the checker makes of that.
void try_without_each(CheckedProgram& program, CheckOptions options, const CheckedRun& first) {
  if (first.report.waits.empty()) return;
  const CheckedRun control = program.run(options, true);
  for (const std::string& wait : first.report.waits) {
    options.skip_wait = wait;
    const std::string verdict = verdict_on_wait(first, control, program.run(options, true));
    std::fprintf(stderr, "%s\n", check::printable(wait + ": note: " + verdict).c_str());
  }
}

int check(Options options, Words arguments) {
  CheckRequest& request = options.request;
  finish_source(request.source, arguments);
  const Words debugger = debugger_command(options.debugger);
  request.options.list_waits = request.repeats = options.barriers;
  request.debugs = !debugger.empty();
  CheckedProgram program(request, std::move(arguments));
  if (request.debugs) program.debug(debugger);
  const CheckedRun run = program.run(request.options);
  if (is_clean(run)) try_without_each(program, request.options, run);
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
      ->excludes(barriers, command.get_option("--json"), command.get_option("--sarif"));
  return [options](Words arguments) { return check(*options, std::move(arguments)); };
}

}  // namespace tegel::cli
