#include "checking.hpp"

#include <unistd.h>

#include <CLI/Validators.hpp>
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

}  // namespace

Recipe checked_recipe() {
  const bool is_clang = compiler_identity(host_compiler()).find("clang version") != std::string::npos;
  Recipe recipe{.prints_log = false};
  recipe.compile_flags = split_words(is_clang ? installation::checked_clang_flags : installation::checked_gcc_flags);
  recipe.link_flags = split_words(installation::checked_link_flags);
  recipe.libraries = installation::checked_link_files();
  return recipe;
}

void add_check_options(CLI::App& command, CheckRequest& request) {
  command.footer(
      "Arguments after -- go to the program. The exit status is 0 if it is clean, 1 if errors were found,\n"
      "2 if it did not start, and 3 if it failed by itself.");
  add_source_options(command, request.source);
  command.add_option("--json", request.json, "Write the report as JSON too")->type_name("OUT");
  const auto add_count = [&](const char* name, Index& value, Index most, const std::string& help) {
    command.add_option(name, value, help)->type_name("N")->check(CLI::Range(Index{1}, most).description(""));
  };
  CheckOptions& options = request.options;
  add_count("--sample", options.sample, INT32_MAX,
            "Check N blocks of each launch in full, and only the others' bounds");
  add_count("--resident", options.resident, check::most_resident,
            detail::text("Blocks that may wait for each other at once; ", options.resident, " by default"));
  add_count("--steps", options.steps, Index{1} << 60,
            detail::text("Accesses after which a block counts as stuck; ", options.steps, " by default"));
}

void demand_writable(const char* option, const std::string& path, const Source& source) {
  if (path.empty()) return;
  std::error_code ignored;
  if (fs::equivalent(path, source.path, ignored)) {
    throw Failure(std::string(option) + " is '" + path + "', which is the source file");
  }
  if (fs::is_directory(path, ignored)) throw Failure("cannot write '" + path + "': Is a directory");
  const fs::path needed = fs::exists(path, ignored) ? fs::path(path) : fs::absolute(path).parent_path();
  if (access(needed.c_str(), W_OK) != 0) fail_with_errno("cannot write", path);
}

CheckedProgram::CheckedProgram(const CheckRequest& request, Words arguments)
    : request_(request), build_(request.source, checked_recipe()), arguments_(std::move(arguments)) {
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
            detail::text("TEGEL_CHECK_PROFILE=", static_cast<int>(options.profile)),
            detail::text("TEGEL_CHECK_LIST_WAITS=", static_cast<int>(options.list_waits)),
            "TEGEL_CHECK_SKIP_WAIT=" + options.skip_wait};
  if (!request_.source.arch.empty()) all.push_back("TEGEL_ARCH=" + request_.source.arch);
  return all;
}

CheckedRun CheckedProgram::run(const CheckOptions& options, bool is_quiet) const {
  const ScratchFolder folder;
  const fs::path file = folder.path() / "report.json";
  Words settings = variables(options);
  append(settings, {"TEGEL_CHECK_DRIVEN=1", "TEGEL_CHECK_JSON=" + file.string()});
  Words command{is_quiet ? build_.program() : fs::path(request_.source.path).replace_extension()};
  append(command, arguments_);
  CheckedRun run;
  run.status = is_quiet ? capture(command, settings).status : run_and_wait(build_.program(), command, settings);
  if (const std::optional<std::string> text = try_read(file)) {
    std::optional<CheckReport> report = check::from_json(*text);
    if (!report) throw Failure("the program left a broken report; is '" + folder.path().string() + "' on a full disk?");
    run.report = std::move(*report);
  }
  run.report.findings.insert(run.report.findings.begin(), warnings_.begin(), warnings_.end());
  return run;
}

void CheckedProgram::debug(Words command) const {
  if (command.back() == "--args") command.insert(command.begin() + 1, {"-ex", "break tegel_finding", "-ex", "run"});
  if (command.back() == "--") command.insert(command.begin() + 1, {"-o", "b tegel_finding", "-o", "run"});
  command.push_back(build_.program());
  append(command, arguments_);
  for (const std::string& variable : variables(request_.options)) {
    const std::size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), variable.c_str() + equals + 1, 1);
  }
  become(find_program(command[0]).value(), command);
}

int CheckedProgram::conclude(const CheckedRun& run) const {
  std::fflush(stdout);
  std::fputs(check::summary(run.report).c_str(), stderr);
  if (run.status != 0) std::fprintf(stderr, "tegel: the program ended with status %d\n", run.status);
  if (!request_.json.empty()) write_file(request_.json, check::to_json(run.report));
  if (run.report.errors() > 0) return 1;
  return run.status == 0 ? 0 : 3;
}

}  // namespace tegel::cli
