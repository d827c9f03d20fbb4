#include "ledger.hpp"

#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <fstream>

#include "report_format.hpp"
#include "sites.hpp"

[[gnu::noinline]] void tegel_finding(const char* text) {
  // A body that the compiler cannot drop along with the calls.
  [[maybe_unused]] static const char* volatile last;
  last = text;
}

namespace tegel::check {
namespace {

thread_local Ledger* collecting = nullptr;

std::string setting(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

void read_number(const char* name, Index& number) {
  const std::string text = setting(name);
  if (text.empty()) return;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 1) {
    detail::refuse<DeviceError>(name, " is \"", text, "\", but must be a positive number");
  }
}

CheckOptions validated(CheckOptions options) {
  if (options.resident < 1 || options.resident > most_resident || options.steps < 1 || options.sample < 0) {
    detail::refuse("the checker has ", options.resident, " resident blocks, ", options.steps, " steps and a sample of ",
                   options.sample, ", but needs 1 to ", most_resident,
                   " blocks, 1 step or more, and no sample below 0");
  }
  return options;
}

CheckOptions options_from_environment() {
  CheckOptions options;
  read_number("TEGEL_CHECK_RESIDENT", options.resident);
  read_number("TEGEL_CHECK_STEPS", options.steps);
  read_number("TEGEL_CHECK_SAMPLE", options.sample);
  options.profile = setting("TEGEL_CHECK_PROFILE") == "1";
  options.list_waits = setting("TEGEL_CHECK_LIST_WAITS") == "1";
  options.skip_wait = setting("TEGEL_CHECK_SKIP_WAIT");
  return validated(options);
}

void write_report(const CheckReport& report) {
  const std::string path = setting("TEGEL_CHECK_JSON");
  if (path.empty()) return;
  std::ofstream file(path);
  if (!(file << to_json(report) << std::flush)) std::fprintf(stderr, "tegel: cannot write '%s'\n", path.c_str());
}

}  // namespace

std::recursive_mutex& big_lock() {
  static auto* const lock = new std::recursive_mutex;
  return *lock;
}

Ledger& Ledger::program() {
  static Ledger* const ledger = [] {
    auto* const made = new Ledger(options_from_environment(), true);
    std::atexit(finish);
    return made;
  }();
  return *ledger;
}

Ledger& Ledger::current() { return collecting != nullptr ? *collecting : program(); }

void Ledger::finish() {
  const CheckReport& report = program().report;
  write_report(report);
  // `tegel check` sums up by itself, and needs the program's own status.
  if (setting("TEGEL_CHECK_DRIVEN") == "1") return;
  if (!report.findings.empty() || report.checked_blocks < report.blocks) std::fputs(summary(report).c_str(), stderr);
  if (report.errors() == 0) return;
  std::fflush(nullptr);
  _exit(1);
}

void Ledger::add(const std::string& key, Finding finding) {
  const auto [entry, is_new] = findings_.try_emplace(key, report.findings.size());
  if (!is_new) {
    report.findings[entry->second].count += finding.count;
    report.findings[entry->second].threads += finding.threads;
    return;
  }
  if (prints_) {
    std::fflush(stdout);
    std::fputs(to_string(finding).c_str(), stderr);
  }
  report.findings.push_back(std::move(finding));
}

void Ledger::add(const LineProfile& line) {
  const std::string key = line_text(line.file, line.line) + line.operation + (line.is_shared ? '+' : '-') + line.tensor;
  const auto [entry, is_new] = lines_.try_emplace(key, report.profile.size());
  if (is_new) return report.profile.push_back(line);
  LineProfile& sum = report.profile[entry->second];
  sum.requests += line.requests;
  sum.cost += line.cost;
  sum.ideal += line.ideal;
  if (line.worst.cost - line.worst.ideal > sum.worst.cost - sum.worst.ideal) sum.worst = line.worst;
}

void Ledger::save() {
  const std::size_t entries = report.findings.size() + report.profile.size() + report.waits.size() + 1;
  if (prints_ && entries != saved_) write_report(report);
  saved_ = entries;
}

void Ledger::give_up() const {
  if (!prints_) return;
  finish();
  // That returns only under `tegel check`, to which this is no failure of the program's own.
  std::fflush(nullptr);
  _exit(0);
}

}  // namespace tegel::check

tegel::CheckReport tegel::hooks::checker::collect(const CheckOptions& options, void (*f)(void*), void* context) {
  check::Ledger ledger(check::validated(options));
  struct Restore {
    check::Ledger* outer;
    ~Restore() { check::collecting = outer; }
  } const restore{check::collecting};
  check::collecting = &ledger;
  try {
    f(context);
  } catch (const KernelError&) {
    // A refusal in a kernel is both a finding and an exception.
    if (ledger.report.errors() == 0) throw;
  }
  return std::move(ledger.report);
}
