#include "profile_text.hpp"

#include <algorithm>
#include <cstdio>

#include "report_format.hpp"

namespace tegel::check {
namespace {

using Cells = std::vector<std::string>;

/// Columns as wide as their texts. Those from `first_number` to `last_number` are set flush right.
std::string table_of(const std::vector<Cells>& rows, std::size_t first_number = 1, std::size_t last_number = 0) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string table;
  for (const Cells& row : rows) {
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
  std::vector<Cells> rows{{"line", "call", "instructions", "why no faster"}};
  for (const LineInstructions& line : lines) {
    rows.push_back({printable(detail::text(line.file, ":", line.line)), line.call, line.instructions, line.reason});
  }
  return '\n' + table_of(rows);
}

}  // namespace

void sort_by_line(std::vector<LineProfile>& profile) {
  std::ranges::stable_sort(profile, {}, [](const LineProfile& line) { return std::tie(line.file, line.line); });
}

double waste_of(const LineProfile& line) { return static_cast<double>(line.cost) / static_cast<double>(line.ideal); }

std::string verdict_of(const LineProfile& line) {
  if (line.cost <= line.ideal) return "";
  if (line.is_shared) return detail::text(line.worst.ways, "-way conflict", waste_of(line) < 1.1 ? " in a few" : "");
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
  std::vector<Cells> rows{{"line", "access", "tensor", "requests", "per request", "ideal", ""}};
  for (const LineProfile& line : report.profile) {
    rows.push_back({printable(detail::text(line.file, ":", line.line)),
                    (line.is_shared ? "shared " : "global ") + line.operation, line.tensor,
                    std::to_string(line.requests),
                    fixed(line.cost, line.requests) + (line.is_shared ? " wavefronts" : " sectors   "),
                    fixed(line.ideal, line.requests), verdict_of(line)});
  }
  return table_of(rows, 3, 5);
}

}  // namespace tegel::check

std::string tegel::hooks::checker::profile_text(CheckReport report) {
  check::sort_by_line(report.profile);
  return check::profile_table(report) + check::instruction_table(report.instructions);
}
