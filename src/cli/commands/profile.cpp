#include "check/profile_text.hpp"
#include "checking.hpp"
#include "profile_page.hpp"

namespace tegel::cli {
namespace {

struct Options {
  CheckRequest request;
  std::string html;
};

int profile(Options options, Words arguments) {
  CheckRequest& request = options.request;
  finish_source(request.source, arguments);
  request.options.profile = true;
  CheckedProgram program(request, std::move(arguments), {{"--html", options.html}});
  CheckedRun run = program.run(request.options);
  check::sort_by_line(run.report.profile);
  write_stdout(hooks::checker::profile_text(run.report));
  if (!options.html.empty()) write_file(options.html, profile_page(run.report, request.source.path));
  return program.conclude(run);
}

}  // namespace

Action define_profile(CLI::App& command) {
  auto options = std::make_shared<Options>();
  command.description("Count a program's sectors and bank conflicts by source line, with no GPU");
  add_check_options(command, options->request);
  command.add_option("--html", options->html, "Write a page with the source and the worst requests")->type_name("OUT");
  return [options](Words arguments) { return profile(*options, std::move(arguments)); };
}

}  // namespace tegel::cli
