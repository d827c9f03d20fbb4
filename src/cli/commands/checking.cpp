#include "checking.hpp"

#include <unistd.h>

#include <CLI/Validators.hpp>
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <set>

#include "check/report_format.hpp"
#include "check/source_text.hpp"
#include "cli/build/diagnostics.hpp"
#include "cli/installation.hpp"
#include "cli/toolchain.hpp"

namespace tegel::cli {
namespace {

/// The finding for a compiler's line "FILE:LINE:COLUMN: warning: ...", if it is of a kind that the checker reports.
std::optional<Finding> as_finding(std::string_view warning) {
  Finding finding;
  if (warning.ends_with("[-Wdouble-promotion]")) {
    finding.kind = "double-promotion";
    finding.message = "a double turns this float arithmetic into double arithmetic";
    finding.notes = {"most GPUs do that many times slower; write 0.5f for 0.5, and keep variables float"};
  } else if (warning.ends_with("[-Wsign-compare]")) {
    finding.kind = "sign-compare";
    finding.message = "a signed value is compared as unsigned, so that a negative one counts as huge";
    finding.notes = {"keep indices and sizes signed: int or Index"};
  } else {
    return std::nullopt;
  }
  const std::optional<SourceLine> place = place_of_warning(warning);
  if (!place) return std::nullopt;
  finding.parties = {{place->file, place->line, ""}};
  finding.is_error = false;
  finding.count = 1;
  return finding;
}

Build build_for(const CheckRequest& request, OutputFiles outputs) {
  outputs.push_back({"--json", request.json});
  outputs.push_back({"--sarif", request.sarif});
  demand_writable(outputs, request.source.path);
  Build build(request.source, checked_recipe(request.debugs));
  demand_no_input(outputs, build.inputs());
  return build;
}

/// The sum of what a program's processes left in a folder. Prints the findings of launches that never ended, since
/// the program could not.
CheckReport gather_reports(const fs::path& folder, bool is_quiet) {
  CheckReport sum;
  for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    if (file.extension() == check::partial_suffix) continue;
    const std::optional<CheckReport> report = check::from_json(read_file(file));
    if (!report) throw Failure("the program left a broken report in '" + folder.string() + "'");
    if (file.extension() == check::unfinished_suffix && !is_quiet) {
      for (const Finding& finding : report->findings) std::fputs(to_string(finding).c_str(), stderr);
    }
    sum.findings.insert(sum.findings.end(), report->findings.begin(), report->findings.end());
    sum.profile.insert(sum.profile.end(), report->profile.begin(), report->profile.end());
    sum.instructions.insert(sum.instructions.end(), report->instructions.begin(), report->instructions.end());
    for (const std::string& wait : report->waits) {
      if (std::ranges::find(sum.waits, wait) == sum.waits.end()) sum.waits.push_back(wait);
    }
    sum.launches += report->launches;
    sum.blocks += report->blocks;
    sum.checked_blocks += report->checked_blocks;
    sum.accesses += report->accesses;
    sum.shadow_bytes = std::max(sum.shadow_bytes, report->shadow_bytes);
  }
  return sum;
}

}  // namespace

Recipe checked_recipe(bool describes_variables) {
  return {.flags = describes_variables ? Words{} : Words{"-g1"}, .prints_log = false, .is_checked = true};
}

void add_check_options(CLI::App& command, CheckRequest& request) {
  command.footer(
      "Arguments after -- go to the program. The exit status is 0 if it is clean, 1 if errors were found,\n"
      "2 if it did not start, and 3 if it failed by itself.");
  add_source_options(command, request.source);
  command.add_option("--json", request.json, "Write the report as JSON too")->type_name("OUT");
  command.add_option("--sarif", request.sarif, "Write the findings as SARIF too, for editors and CI")->type_name("OUT");
  const auto add_count = [&](const char* name, Index& value, Index most, const std::string& help, Index least = 1) {
    return command.add_option(name, value, help)->type_name("N")->check(CLI::Range(least, most).description(""));
  };
  CheckOptions& options = request.options;
  add_count("--sample", options.sample, INT32_MAX,
            "Check N blocks of each launch in full, and only the others' bounds");
  add_count("--resident", options.resident, check::most_resident,
            detail::text("Blocks that may wait for each other at once; ", options.resident, " by default"));
  add_count("--steps", options.steps, Index{1} << 60,
            detail::text("Accesses after which a block counts as stuck; ", options.steps, " by default"));
  auto* schedules = add_count(
      "--schedules", options.schedules, 1'000'000,
      detail::text("Other orders in which to try a launch that uses atomics; ", options.schedules, " by default"), 0);
  auto* sample = command.get_option("--sample");
  add_count("--seed", options.seed, INT32_MAX, "Try only the order that a finding names")
      ->excludes(schedules->excludes(sample), sample);
}

CheckedProgram::CheckedProgram(const CheckRequest& request, Words arguments, OutputFiles outputs)
    : request_(request), build_(build_for(request, std::move(outputs))), arguments_(std::move(arguments)) {
  if (request.repeats) input_.emplace();
  const std::string log = build_.log();
  std::set<std::string> shown;
  for (const std::string_view line : split_lines(log)) {
    if (line.find(": warning: ") == line.npos) continue;
    const std::optional<Finding> finding = as_finding(line);
    if (finding && !check::is_kernel_code(finding->parties[0].file, finding->parties[0].line)) continue;
    const std::string text = finding ? to_string(*finding) : std::string(line) + '\n';
    if (!shown.insert(text).second) continue;
    std::fputs(text.c_str(), stderr);
    if (finding) warnings_.push_back(*finding);
  }
}

Words CheckedProgram::variables(const CheckOptions& options) const {
  Words all{"TEGEL_DEVICE=cpu",
            detail::text("TEGEL_CHECK_RESIDENT=", options.resident),
            detail::text("TEGEL_CHECK_STEPS=", options.steps),
            "TEGEL_CHECK_SAMPLE=" + (options.sample > 0 ? std::to_string(options.sample) : ""),
            detail::text("TEGEL_CHECK_SCHEDULES=", options.schedules),
            detail::text("TEGEL_CHECK_SEED=", options.seed),
            detail::text("TEGEL_CHECK_PROFILE=", static_cast<int>(options.profile)),
            detail::text("TEGEL_CHECK_LIST_WAITS=", static_cast<int>(options.list_waits)),
            "TEGEL_CHECK_SKIP_WAIT=" + options.skip_wait};
  if (!request_.source.arch.empty()) all.push_back("TEGEL_ARCH=" + request_.source.arch);
  return all;
}

CheckedRun CheckedProgram::run(const CheckOptions& options, bool is_quiet) {
  const ScratchFolder folder;
  Process::Setup setup{build_.program(), variables(options), STDIN_FILENO, is_quiet};
  setup.variables.push_back(std::string(check::folder_variable) + '=' + folder.path().string());
  Words command{fs::path(request_.source.path).replace_extension()};
  append(command, arguments_);
  CheckedRun run;
  try {
    run.status = (input_ ? input_->run(command, setup) : Process(command, setup).finish()).status;
  } catch (const Interrupted&) {
    gather_reports(folder.path(), is_quiet);
    throw;
  }
  run.report = gather_reports(folder.path(), is_quiet);
  run.report.findings.insert(run.report.findings.begin(), warnings_.begin(), warnings_.end());
  return run;
}

void CheckedProgram::debug(Words command) const {
  if (command.back() == "--args") command.insert(command.begin() + 1, {"-ex", "break tegel_finding", "-ex", "run"});
  if (command.back() == "--") command.insert(command.begin() + 1, {"-o", "b tegel_finding", "-o", "run"});
  build_.linger();
  command.push_back(build_.program());
  append(command, arguments_);
  for (const std::string& variable : variables(request_.options)) {
    const std::size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), variable.c_str() + equals + 1, 1);
  }
  become(find_program(command[0]).value(), command);
}

int CheckedProgram::conclude(const CheckedRun& run) const {
  std::fputs(check::summary(run.report).c_str(), stderr);
  if (run.status != 0) std::fprintf(stderr, "tegel: the program ended with status %d\n", run.status);
  if (!request_.json.empty()) write_file(request_.json, check::to_json(run.report));
  if (!request_.sarif.empty()) write_file(request_.sarif, check::to_sarif(run.report, installation::version));
  if (run.report.errors() > 0) return 1;
  return run.status == 0 ? 0 : 3;
}

}  // namespace tegel::cli
