#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "check/report_format.hpp"
#include "cli/system.hpp"
#include "profile_page.hpp"

namespace tegel::cli {
namespace {

using detail::text;

constexpr const char* style = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2127; background: #fff; margin: 2em auto; max-width: 78em;
       padding: 0 1em }
h1 { font-size: 1.4em } h2 { font-size: 1.15em; margin-top: 2em } h3 { font-size: 1em; margin: 0 }
p { margin: .4em 0 } a { color: inherit }
.cards { display: flex; flex-wrap: wrap; gap: 1em }
.card { border: 1px solid #d5d9de; border-radius: 6px; padding: .8em; width: 23em; overflow-wrap: anywhere }
.card code { display: block; font-size: 12px; margin: .4em 0 } .card p { font-size: 13px }
svg { width: 100% } svg text { font: 9px system-ui, sans-serif; fill: #555; text-anchor: middle }
table { border-collapse: collapse; width: 100% } td { padding: 0 .6em; vertical-align: top }
td.n { color: #667; text-align: right; user-select: none; width: 1% }
td.s { white-space: pre-wrap; overflow-wrap: anywhere; tab-size: 4 }
td.n, td.s { font: 13px/1.5 ui-monospace, monospace } td.c { font-size: 12px; white-space: nowrap; width: 1% }
tr:target { outline: 2px solid #1c2127 }
.h0 { background: #e3f3e6 } .h1 { background: #fff3c4 } .h2 { background: #ffd9a0 } .h3 { background: #ffb08f }
.h4 { background: #ff8a80 } .key span { padding: .1em .6em }
)";

std::string escaped(std::string_view raw) {
  std::string safe;
  for (const char c : raw) {
    const bool is_special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    if (c != '\r') safe += is_special ? text("&#", int{c}, ";") : std::string(1, c == '\0' ? ' ' : c);
  }
  return safe;
}

/// 0 for no waste, and then one step for each doubling.
int heat_of(const LineProfile& line) {
  return line.cost <= line.ideal ? 0 : std::clamp(static_cast<int>(std::log2(check::waste_of(line))) + 1, 1, 4);
}

std::string access_text(const LineProfile& line) {
  return text(line.is_shared ? "shared " : "global ", line.operation, " of ", line.tensor);
}

/// Lanes down; banks across, or the sectors that the request touches.
std::string picture(const LineProfile& line) {
  constexpr int cell = 9;
  constexpr int left = 26;
  constexpr int top = 24;
  const LineProfile::Request& worst = line.worst;
  const int words = std::max(worst.bytes / 4, 1);
  std::set<Index> sectors;
  std::map<std::pair<int, Index>, std::set<Index>> wanted;
  for (int lane = 0; lane < 32; ++lane) {
    if (worst.offsets[lane] < 0) continue;
    sectors.insert(worst.offsets[lane] / 32);
    for (Index word = worst.offsets[lane] / 4; word < worst.offsets[lane] / 4 + words; ++word) {
      wanted[{lane / worst.phase_lanes, word % 32}].insert(word);
    }
  }
  const auto box = [](Index x, Index y, Index width, Index height, const char* fill, const std::string& tip) {
    return text("<rect x='", x, "' y='", y, "' width='", width, "' height='", height, "' fill='", fill, "'><title>",
                tip, "</title></rect>");
  };
  const auto label = [](int x, int y, const std::string& words) {
    return text("<text x='", x, "' y='", y, "'>", words, "</text>");
  };
  std::string svg = text("<svg viewBox='0 0 ", left + 32 * cell + 2, " ", top + 32 * cell + 2, "' role='img'>");
  svg += label(left + 16 * cell, 9, line.is_shared ? "bank" : "sector, of those touched");
  svg += text("<g transform='rotate(-90)'>", label(-top - 16 * cell, 8, "lane"), "</g>");
  for (int first = 0; first < 32; first += worst.phase_lanes) {
    svg += box(left, top + first * cell, 32 * cell, worst.phase_lanes * cell,
               first / worst.phase_lanes % 2 == 0 ? "#f1f3f5" : "#e1e5ea", text("phase ", first / worst.phase_lanes));
  }
  for (int i = 0; i < 32; i += 4) {
    svg += label(left + i * cell + cell / 2, top - 3, text(i)) + label(left - 8, top + i * cell + cell - 1, text(i));
  }
  for (int lane = 0; lane < 32; ++lane) {
    const Index offset = worst.offsets[lane];
    for (int i = 0; offset >= 0 && i < (line.is_shared ? words : 1); ++i) {
      const Index column =
          line.is_shared ? (offset / 4 + i) % 32 : std::distance(sectors.begin(), sectors.find(offset / 32));
      const bool is_bad = !line.is_shared || wanted[{lane / worst.phase_lanes, column}].size() > 1;
      svg += box(left + column * cell, top + lane * cell, cell - 1, cell - 1, is_bad ? "#c62828" : "#2e7d5b",
                 text("lane ", lane, ": byte ", offset + 4 * i));
    }
  }
  return svg + "</svg>";
}

std::string advice(const LineProfile& line) {
  const LineProfile::Request& worst = line.worst;
  return text("The worst request moves ", worst.bytes, " bytes a lane in ", worst.cost,
              line.is_shared ? " wavefronts" : " sectors", ", where ", worst.ideal, " would do. ",
              line.is_shared ? "Red lanes of one phase want different words of one bank: pad the rows, or swizzle them."
                             : "Let neighbouring lanes touch neighbouring, aligned addresses.");
}

class Page {
 public:
  explicit Page(const CheckReport& report) : report_(report) {
    for (const LineProfile& line : report.profile) {
      const auto [file, is_new] = files_.try_emplace(line.file);
      if (is_new) {
        file->second.number = files_.size();
        file->second.text = try_read(line.file).value_or("");
        file->second.lines = split_lines(file->second.text);
      }
      file->second.profiles[line.line].push_back(&line);
    }
  }

  std::string worst_lines() const {
    std::vector<const LineProfile*> worst;
    for (const LineProfile& line : report_.profile) {
      if (line.cost > line.ideal) worst.push_back(&line);
    }
    if (worst.empty()) return "<p>No request costs more than its ideal.</p>\n";
    std::ranges::stable_sort(worst, {}, [](const LineProfile* line) { return line->ideal - line->cost; });
    worst.resize(std::min<std::size_t>(worst.size(), 6));
    std::string html = "<h2>The worst lines</h2>\n<div class='cards'>\n";
    for (const LineProfile* line : worst) {
      const File& file = files_.at(line->file);
      html +=
          text("<div class='card'><h3><a href='#f", file.number, "-", line->line, "'>", escaped(line->file), ":",
               line->line, "</a>: ", check::verdict_of(*line), "</h3><p>", escaped(access_text(*line)), "</p><code>",
               escaped(file.line(line->line)), "</code>", picture(*line), "<p>", advice(*line), "</p></div>\n");
    }
    return html + "</div>\n";
  }

  std::string sources() const {
    std::string html;
    for (const auto& [name, file] : files_) {
      html += "<h2>" + escaped(name) + "</h2>\n<table>\n";
      const int last = std::max(static_cast<int>(file.lines.size()), file.profiles.rbegin()->first);
      for (int number = 1; number <= last; ++number) html += row(file, number);
      html += "</table>\n";
    }
    return html;
  }

 private:
  struct File {
    std::size_t number = 0;
    std::string text;
    std::vector<std::string_view> lines;
    std::map<int, std::vector<const LineProfile*>> profiles;

    std::string_view line(int at) const { return at >= 1 && at <= std::ssize(lines) ? lines[at - 1] : ""; }
  };

  static std::string row(const File& file, int number) {
    int heat = -1;
    std::string counts;
    if (const auto found = file.profiles.find(number); found != file.profiles.end()) {
      for (const LineProfile* line : found->second) {
        heat = std::max(heat, heat_of(*line));
        const std::string verdict = check::verdict_of(*line);
        counts += text("<div>", escaped(access_text(*line)), ": ",
                       check::counted(line->cost, line->is_shared ? "wavefront" : "sector"), " in ",
                       check::counted(line->requests, "request"), verdict.empty() ? "" : "; <b>" + verdict + "</b>",
                       "</div>");
      }
    }
    return text("<tr id='f", file.number, "-", number, heat < 0 ? "" : text("' class='h", heat), "'><td class='n'>",
                number, "</td><td class='s'>", escaped(file.line(number)), "</td><td class='c'>", counts,
                "</td></tr>\n");
  }

  const CheckReport& report_;
  std::map<std::string, File> files_;
};

}  // namespace

std::string profile_page(const CheckReport& report, const std::string& title) {
  const Page page(report);
  const std::string heading = "Memory profile of " + escaped(title);
  return text(
      "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>"
      "<meta name='viewport' content='width=device-width, initial-scale=1'>\n<title>",
      heading, "</title><style>", style, "</style></head><body>\n<h1>", heading, "</h1>\n<p>",
      report.checked_blocks < report.blocks ? text("A sample of ", report.checked_blocks, " of ") : "",
      check::counted(report.blocks, "block"), ", and ", check::counted(report.errors(), "error"),
      ".</p>\n<p class='key'>Cost over ideal: <span class='h0'>1</span><span class='h1'>under 2</span>"
      "<span class='h2'>under 4</span><span class='h3'>under 8</span><span class='h4'>8 or more</span></p>\n",
      page.worst_lines(), page.sources(), "</body></html>\n");
}

}  // namespace tegel::cli
