#include "ledger.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>

#include "report_format.hpp"
#include "sites.hpp"
#include "threads.hpp"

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

void read_number(const char* name, Index& number, Index least = 1) {
  const std::string text = setting(name);
  if (text.empty()) return;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < least) {
    detail::refuse<DeviceError>(name, " is \"", text, "\", but must be ",
                                least > 0 ? "a positive number" : "0 or more");
  }
}

CheckOptions validated(CheckOptions options) {
  if (options.resident < 1 || options.resident > most_resident || options.steps < 1 || options.sample < 0) {
    detail::refuse("the checker has ", options.resident, " resident blocks, ", options.steps, " steps and a sample of ",
                   options.sample, ", but needs 1 to ", most_resident,
                   " blocks, 1 step or more, and no sample below 0");
  }
  if (options.schedules < 0 || options.seed < 0) detail::refuse("the checker's schedules and seed must be 0 or more");
  return options;
}

CheckOptions options_from_environment() {
  CheckOptions options;
  read_number("TEGEL_CHECK_RESIDENT", options.resident);
  read_number("TEGEL_CHECK_STEPS", options.steps);
  read_number("TEGEL_CHECK_SAMPLE", options.sample);
  read_number("TEGEL_CHECK_SCHEDULES", options.schedules, 0);
  read_number("TEGEL_CHECK_SEED", options.seed, 0);
  options.profile = setting("TEGEL_CHECK_PROFILE") == "1";
  options.list_waits = setting("TEGEL_CHECK_LIST_WAITS") == "1";
  options.skip_wait = setting("TEGEL_CHECK_SKIP_WAIT");
  return validated(options);
}

bool is_driven() { return !setting(folder_variable).empty(); }

std::string driven_path(const char* suffix) { return detail::text(setting(folder_variable), "/", getpid(), suffix); }

/// A report that is lost must not pass for a clean one, so a failure ends the program.
void write_report(const CheckReport& report, const char* suffix = ".json") {
  const std::string path = is_driven() ? driven_path(partial_suffix) : setting("TEGEL_CHECK_JSON");
  if (path.empty()) return;
  std::ofstream file(path);
  file << to_json(report);
  file.close();
  if (file && (!is_driven() || std::rename(path.c_str(), driven_path(suffix).c_str()) == 0)) return;
  std::fprintf(stderr, "tegel: error: cannot write the report to '%s': %s\n", path.c_str(), std::strerror(errno));
  std::fflush(nullptr);
  _exit(2);
}

std::mutex big_lock;

}  // namespace

BigLock::BigLock() {
  if (depth_++ == 0) big_lock.lock();
}

BigLock::~BigLock() {
  if (depth_ == 1) big_lock.unlock();
  --depth_;
}

Ledger& Ledger::program() {
  static Ledger* const ledger = [] {
    auto* const made = new Ledger(options_from_environment(), true);
    std::atexit(finish);
    pthread_atfork(nullptr, nullptr, start_afresh);
    return made;
  }();
  return *ledger;
}

Ledger& Ledger::current() { return collecting != nullptr ? *collecting : program(); }

// A forked child answers for its own launches.
void Ledger::start_afresh() {
  Ledger& ledger = program();
  ledger.report = {};
  ledger.saved_ = 0;
  ledger.findings_.clear();
  ledger.lines_.clear();
}

void Ledger::finish() {
  watched = nullptr;  // a kernel may have called exit
  Ledger& ledger = program();
  ledger.report.launches += ledger.held_.launches;
  for (const Finding& finding : ledger.held_.findings) ledger.add(to_string(finding), finding);
  const CheckReport& report = ledger.report;
  write_report(report);
  ledger.release_held();
  // `tegel check` sums up by itself, and needs the program's own status.
  if (is_driven()) return;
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

void Ledger::add(const LineInstructions& line) {
  if (std::ranges::find(report.instructions, line) == report.instructions.end()) report.instructions.push_back(line);
}

void Ledger::adopt(const Ledger& trial, Index seed) {
  std::map<std::size_t, std::string> keys;
  for (const auto& [key, position] : trial.findings_) keys[position] = key;
  for (const auto& [position, key] : keys) {
    if (findings_.contains(key)) continue;
    Finding finding = trial.report.findings[position];
    if (seed != 0)
      finding.notes.push_back(detail::text("this needs another order of the threads; --seed ", seed, " repeats it"));
    add(key, std::move(finding));
  }
}

void Ledger::save() {
  const std::size_t entries =
      report.findings.size() + report.profile.size() + report.instructions.size() + report.waits.size() + 1;
  if (prints_ && entries != saved_) write_report(report);
  saved_ = entries;
}

void Ledger::hold(Finding finding) {
  if (!is_driven() || !prints_) held_text_ += to_string(finding);
  held_.findings.push_back(std::move(finding));
  held_.launches = 1;
  if (prints_ && is_driven()) write_report(held_, unfinished_suffix);
}

void Ledger::release_held() {
  if (held_.findings.empty()) return;
  held_ = {};
  held_text_.clear();
  if (prints_ && is_driven()) unlink(driven_path(unfinished_suffix).c_str());
}

void Ledger::print_held() const {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, held_text_.data(), held_text_.size());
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
