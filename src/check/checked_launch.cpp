#include "checked_launch.hpp"

#include "run.hpp"

namespace tegel::check {
namespace {

using Outcome = Scheduler::Outcome;

Outcome carry_out(Run& run, const Ledger& ledger) {
  struct Active {
    ~Active() { Run::current = nullptr; }
  } const active;
  Run::current = &run;
  const SignalGuard guard(ledger);
  return run.scheduler.run();
}

/// One more run, from the memory as it was. It is undone again.
struct Repetition {
  Repetition(const Launch& launch, CheckOptions options, const Run::Repeat& how)
      : ledger((options.profile = options.list_waits = false, options)) {
    const auto run = std::make_unique<Run>(launch, ledger, &changes, how);
    if (carry_out(*run, ledger) != Outcome::out_of_memory) run->reporter.finish();
    changes.exchange();
  }

  Ledger ledger;
  Journal changes;
};

std::vector<Index> seeds_for(const Run& first, const CheckOptions& options) {
  if (options.seed != 0) return first.has_atomics ? std::vector{options.seed} : std::vector<Index>{};
  const bool is_asked = options.schedules > CheckOptions{}.schedules;
  std::vector<Index> seeds;
  if (!first.has_atomics_between_blocks && !(first.has_atomics && is_asked)) return seeds;
  for (Index seed = 1; seed <= options.schedules; ++seed) seeds.push_back(seed);
  return seeds;
}

void repeat(const Launch& launch, std::unique_ptr<Run> first, Journal& results, Ledger& ledger) {
  std::vector<Index> seeds = seeds_for(*first, ledger.options);
  const std::map<Site, Finding> shuffles = std::move(first->doubtful_shuffles);
  const ChunkNames doubted = std::move(first->doubtful_chunks);
  if (seeds.empty() && shuffles.empty() && doubted.empty()) return;
  first.reset();
  results.exchange();
  for (const auto& [site, finding] : shuffles) {
    if (!Repetition(launch, ledger.options, {0, site}).changes.has_same_results(results)) report_alone(finding);
  }
  if (!doubted.empty()) seeds.insert(seeds.begin(), 0);
  for (const Index seed : seeds) {
    const Repetition other(launch, ledger.options, {seed, 0, doubted});
    ledger.adopt(other.ledger, seed);
    if (other.ledger.report.errors() > 0) break;
  }
  results.exchange();
  ledger.save();
}

}  // namespace

std::string run_checked(const Launch& launch, Timeline& timeline) {
  const BigLock lock;
  if (Run::current != nullptr) throw Error("a kernel cannot launch another");
  Ledger& ledger = Ledger::current();
  Journal results;
  const bool may_repeat = ledger.options.sample == 0;
  auto run = std::make_unique<Run>(launch, ledger, may_repeat ? &results : nullptr, Run::Repeat{});
  const Outcome outcome = carry_out(*run, ledger);
  ++ledger.report.launches;
  ledger.report.accesses += run->accesses;
  ledger.report.shadow_bytes = std::max(ledger.report.shadow_bytes, run->memory.shadow_bytes());
  if (outcome == Outcome::out_of_memory) run->memory.drop_histories();
  const bool is_clean = run->reporter.finish();
  if (outcome == Outcome::out_of_memory) {
    run->reporter.out_of_memory(run->memory.shadow_bytes());
  } else {
    run->profiler.finish(run->reporter, ledger);
  }
  ledger.save();
  ledger.release_held();
  if (outcome == Outcome::ended) {
    timeline.add_launch(launch, run->memory, run->reporter, run->has_acquired);
    std::string fault = run->scheduler.fault();
    if (may_repeat && is_clean && fault.empty()) repeat(launch, std::move(run), results, ledger);
    return fault;
  }
  ledger.give_up();
  if (outcome == Outcome::out_of_memory) return "the checker ran out of memory in the launch of " + launch.kernel;
  return "the launch of " + launch.kernel + " ended in a " + (outcome == Outcome::crash ? "crash" : "deadlock");
}

}  // namespace tegel::check
