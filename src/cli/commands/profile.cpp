#include <algorithm>
#include <cstdio>

#include "check/report_format.hpp"
#include "checking.hpp"
#include "profile_views.hpp"

namespace tegel::cli {
namespace {

struct Options {
  CheckRequest request;
  std::string html;
};

/// Columns as wide as their texts. Those from `first_number` to `last_number` are set flush right.
std::string table_of(const std::vector<Words>& rows, std::size_t first_number = 1, std::size_t last_number = 0) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const Words& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string table;
  for (const Words& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string room(widths[i] - row[i].size(), ' ');
      table += (i >= first_number && i <= last_number ? room + row[i] : row[i] + room) + "  ";
    }
    table.erase(table.find_last_not_of(' ') + 1);
    table += '\n';
  }
  return table;
}

std::string instruction_table(std::vector<LineInstructions> lines) {
  if (lines.empty()) return "";
  std::ranges::stable_sort(lines, {}, [](const LineInstructions& line) { return std::tie(line.file, line.line); });
  std::vector<Words> rows{{"line", "call", "instructions", "why no faster"}};
  for (const LineInstructions& line : lines) {
    rows.push_back(
        {check::printable(detail::text(line.file, ":", line.line)), line.call, line.instructions, line.reason});
  }
  return '\n' + table_of(rows);
}

int profile(Options options, Words arguments) {
  CheckRequest& request = options.request;
  finish_source(request.source, arguments);
  request.options.profile = true;
  CheckedProgram program(request, std::move(arguments), {{"--html", options.html}});
  CheckedRun run = program.run(request.options);
  sort_by_line(run.report.profile);
  write_stdout(profile_table(run.report) + instruction_table(run.report.instructions));
  if (!options.html.empty()) write_file(options.html, profile_page(run.report, request.source.path));
  return program.conclude(run);
}

}  // namespace

void sort_by_line(std::vector<LineProfile>& profile) {
  std::ranges::stable_sort(profile, {}, [](const LineProfile& line) { return std::tie(line.file, line.line); });
}

double waste_of(const LineProfile& line) { return static_cast<double>(line.cost) / static_cast<double>(line.ideal); }

std::string verdict_of(const LineProfile& line) {
  if (line.cost <= line.ideal) return "";
  if (line.is_shared) return detail::text(line.worst.ways, "-way conflict");
  char text[64];
  std::snprintf(text, sizeof text, "%.3g times the sectors needed", waste_of(line));
  return text;
}

std::string profile_table(const CheckReport& report) {
  if (report.profile.empty()) return "No kernel touched global or shared memory.\n";
  const auto fixed = [](Index sum, Index count) {
    char text[32];
    std::snprintf(text, sizeof text, "%.1f", static_cast<double>(sum) / static_cast<double>(count));
    return std::string(text);
  };
  std::vector<Words> rows{{"line", "access", "tensor", "requests", "per request", "ideal", ""}};
  for (const LineProfile& line : report.profile) {
    rows.push_back({check::printable(detail::text(line.file, ":", line.line)),
                    (line.is_shared ? "shared " : "global ") + line.operation, line.tensor,
                    std::to_string(line.requests),
                    fixed(line.cost, line.requests) + (line.is_shared ? " wavefronts" : " sectors   "),
                    fixed(line.ideal, line.requests), verdict_of(line)});
  }
  return table_of(rows, 3, 5);
}

Action define_profile(CLI::App& command) {
  auto options = std::make_shared<Options>();
  command.description("Count a program's sectors and bank conflicts by source line, with no GPU");
  add_check_options(command, options->request);
  command.add_option("--html", options->html, "Write a page with the source and the worst requests")->type_name("OUT");
  return [options](Words arguments) { return profile(*options, std::move(arguments)); };
}

}  // namespace tegel::cli
