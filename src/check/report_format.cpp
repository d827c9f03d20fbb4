#include "report_format.hpp"

#include <nlohmann/json.hpp>

namespace tegel {

// NOLINTBEGIN: the macros' own code.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding::Party, file, line, action, thread, block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, kind, is_error, message, notes, kernel, tensor, coordinate, parties, count,
                                   threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LineProfile::Request, bytes, cost, ideal, phase_lanes, ways, offsets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LineProfile, file, line, tensor, is_shared, operation, requests, cost, ideal, worst)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CheckReport, findings, profile, waits, launches, blocks, checked_blocks, accesses,
                                   shadow_bytes)
// NOLINTEND

std::string to_string(const Finding& finding) {
  const Finding::Party& first = finding.parties.at(0);
  std::string text = check::printable(detail::text(first.file, ":", first.line,
                                                   finding.is_error ? ": error: " : ": warning: ", finding.message,
                                                   " [", finding.kind, "]")) +
                     '\n';
  for (const std::string& note : finding.notes) text += "  note: " + check::printable(note) + '\n';
  return text;
}

std::string to_string(const CheckReport& report) {
  std::string text;
  for (const Finding& finding : report.findings) text += to_string(finding);
  return text + check::summary(report);
}

namespace check {

std::string to_json(const CheckReport& report) {
  nlohmann::json all = report;
  all["version"] = format_version;
  all["errors"] = report.errors();
  all["warnings"] = std::ssize(report.findings) - report.errors();
  all["sampled"] = report.checked_blocks < report.blocks;
  // What most readers want of a finding stands at its top.
  for (nlohmann::json& finding : all["findings"]) {
    for (const char* field : {"file", "line", "thread", "block"}) finding[field] = finding["parties"][0][field];
    finding["severity"] = finding["is_error"].get<bool>() ? "error" : "warning";
  }
  return all.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

std::optional<CheckReport> from_json(const std::string& text) {
  try {
    return nlohmann::json::parse(text).get<CheckReport>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

std::string summary(const CheckReport& report) {
  const Index warnings = std::ssize(report.findings) - report.errors();
  Index repeats = 0;
  for (const Finding& finding : report.findings) repeats += finding.is_error ? finding.count : 0;
  std::string text = "tegel: " + (report.errors() == 0 ? "no errors" : counted(report.errors(), "error"));
  if (repeats > report.errors()) text += " (" + counted(repeats, "occurrence") + ')';
  if (warnings > 0) text += " and " + counted(warnings, "warning");
  text += detail::text(" in ", report.launches, report.launches == 1 ? " launch\n" : " launches\n");
  if (report.checked_blocks < report.blocks) {
    text += detail::text("tegel: this was a sample: ", report.checked_blocks, " of ", report.blocks,
                         " blocks were checked for races and unwritten memory\n");
  }
  return text;
}

std::string counted(Index count, const std::string& noun) {
  return detail::text(count, " ", noun, count == 1 ? "" : "s");
}

std::string printable(std::string text) {
  for (char& c : text) c = (c >= 0 && c < ' ') || c == '\x7f' ? '?' : c;
  return text;
}

}  // namespace check
}  // namespace tegel
