#include "report_format.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <nlohmann/json.hpp>

namespace tegel {

// NOLINTBEGIN: the macros' own code.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding::Party, file, line, action, thread, block)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, kind, is_error, message, notes, kernel, tensor, coordinate, parties, count,
                                   threads)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LineProfile::Request, bytes, cost, ideal, phase_lanes, ways, offsets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LineProfile, file, line, tensor, is_shared, operation, requests, cost, ideal, worst)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LineInstructions, file, line, call, instructions, reason)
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
namespace {

using Json = nlohmann::json;

std::string dumped(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }

std::string uri_of(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const unsigned char c : path) {
    const bool is_plain = c < 0x80 && (std::isalnum(c) != 0 ||
                                       std::string_view("/-._~").find(static_cast<char>(c)) != std::string_view::npos);
    uri += is_plain ? std::string{static_cast<char>(c)}
                    : std::string{'%', "0123456789ABCDEF"[c / 16], "0123456789ABCDEF"[c % 16]};
  }
  return uri;
}

Json sarif_location(const Finding::Party& party) {
  Json place{{"artifactLocation", {{"uri", uri_of(party.file)}}}};
  if (!party.file.starts_with('/')) place["artifactLocation"]["uriBaseId"] = "SRCROOT";
  if (party.line > 0) place["region"] = {{"startLine", party.line}};
  return {{"physicalLocation", place}};
}

/// In a SARIF message, brackets would start a link.
Json sarif_message(const std::string& text) {
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text.compare(i, 2, "](") == 0) escaped += '\\';
    escaped += text[i];
  }
  return {{"text", escaped}};
}

}  // namespace

std::string to_sarif(const CheckReport& report, const std::string& version) {
  Json rules = Json::array(), results = Json::array();
  for (const Finding& finding : report.findings) {
    const Json rule{{"id", finding.kind}};
    if (std::find(rules.begin(), rules.end(), rule) == rules.end()) rules.push_back(rule);
    std::string text = finding.message;
    for (const std::string& note : finding.notes) text += '\n' + note;
    Json result{{"ruleId", finding.kind},
                {"level", finding.is_error ? "error" : "warning"},
                {"message", sarif_message(text)},
                {"locations", Json::array({sarif_location(finding.parties.at(0))})},
                {"occurrenceCount", std::max<Index>(finding.count, 1)}};
    for (std::size_t i = 1; i < finding.parties.size(); ++i) {
      Json& other = result["relatedLocations"].emplace_back(sarif_location(finding.parties[i]));
      other["message"] = sarif_message("the other access, which " + finding.parties[i].action + " it");
    }
    results.push_back(std::move(result));
  }
  const Json run{{"tool", {{"driver", {{"name", "tegel"}, {"version", version}, {"rules", rules}}}}},
                 {"originalUriBaseIds", {{"SRCROOT", {{"uri", uri_of(std::filesystem::current_path() / "")}}}}},
                 {"results", results}};
  return dumped({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"},
                 {"runs", Json::array({run})}});
}

std::string to_json(const CheckReport& report) {
  nlohmann::json all = report;
  all["version"] = format_version;
  if (!report.instructions.empty()) all["instructions"] = report.instructions;
  all["errors"] = report.errors();
  all["warnings"] = std::ssize(report.findings) - report.errors();
  all["sampled"] = report.checked_blocks < report.blocks;
  // What most readers want of a finding stands at its top.
  for (nlohmann::json& finding : all["findings"]) {
    for (const char* field : {"file", "line", "thread", "block"}) finding[field] = finding["parties"][0][field];
    finding["severity"] = finding["is_error"].get<bool>() ? "error" : "warning";
  }
  return dumped(all);
}

std::optional<CheckReport> from_json(const std::string& text) {
  try {
    const Json all = Json::parse(text);
    auto report = all.get<CheckReport>();
    report.instructions = all.value("instructions", report.instructions);
    return report;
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
