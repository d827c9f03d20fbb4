#include <algorithm>

#include "report_format.hpp"
#include "reporter.hpp"

// The words for threads that fail to agree on an order.
namespace tegel::check {
namespace {

using detail::text;

constexpr const char* uniform_fix =
    "every thread runs block-level code; write only through a collective, for_each(blk, ...) or once(blk, ...)";

/// Whether the user's own code makes the access, and not a collective or a callback that one of them runs.
bool is_in_uniform_code(Site site) {
  return users_frame(site) != nullptr && std::ranges::none_of(frames_of(site), [](const Frame& frame) {
           return frame.header.starts_with("kernel/") && frame.header != "kernel/atomic.hpp" &&
                  frame.header != "kernel/hopper/roles.hpp";
         });
}

std::string race_fix(const Thread& t, const Access& access, const Record& earlier, bool same_block, bool is_cuda) {
  const bool has_update = access.action == Action::atomic_write || earlier.action == Action::atomic_write;
  if (is_atomic(access.action) != is_atomic(earlier.action) && (has_update || !is_cuda)) {
    return "only one of the two is atomic; make both so, or order them";
  }
  if (!same_block) {
    if (allocation_at(access.address) == nullptr && t.block->cluster->blocks.size() > 1) {
      return "no cluster barrier lies between the two";
    }
    if (is_cuda) return "a barrier does not order blocks; use atomics after a __threadfence(), or a second launch";
    return t.seen ? "relaxed atomics order nothing; acquire what the other thread released"
                  : "a barrier does not order blocks; use atomics, with release and acquire, or a second launch";
  }
  if (earlier.action == Action::copied) return "no barrier lies between the two; a copy needs one after its wait";
  if (earlier.time < t.block->met)
    return "only a block collective lies between the two; it is no substitute for a barrier";
  if (earlier.action == Action::write && access.action == Action::write && earlier.site == access.site) {
    return "give each thread an element of its own, let one thread write, or use an atomic";
  }
  const bool same_warp = static_cast<int>(earlier.thread) / warp_size == t.number / warp_size;
  return text("no barrier lies between the two", same_warp ? "; threads of one warp do not run in lockstep" : "");
}

}  // namespace

void Reporter::race(Thread& t, const Access& access, const Record& earlier, bool same_value) {
  const bool same_block = earlier.block == static_cast<std::uint32_t>(t.block->number);
  const bool breaks_rule = launch_.is_block_level && same_block && earlier.site == access.site &&
                           access.action == Action::write && is_in_uniform_code(access.site);
  const bool is_benign = same_value && !breaks_rule;
  report(t, is_benign ? Problem::same_value : Problem::race, access, earlier.site, [&] {
    const Location location = location_of(t, access.address, access);
    const Finding::Party other =
        party(earlier.block, static_cast<int>(earlier.thread), earlier.site, verb_of(earlier.action));
    const auto name = [&](Index block, Index thread) {
      return same_block ? text("thread ", thread) : text("thread ", thread, " of block ", block);
    };
    std::string fix = race_fix(t, access, earlier, same_block, launch_.cuda != nullptr);
    if (is_benign)
      fix = text("that is harmless while the values agree; let one thread write, or use ",
                 worded("atomic_store", "atomicExch"));
    if (launch_.is_block_level && writes(access.action) && is_in_uniform_code(access.site)) fix = uniform_fix;
    Finding finding = about(
        location, "race",
        text(name(t.block->number, t.number), " ", verb_of(access.action), " ", location.text, " while ",
             name(earlier.block, earlier.thread), " ", is_benign ? "writes the same value to" : other.action.c_str(),
             " it at ", line_text_of(earlier.site)),
        {"the other is " + thread_text(other), fix});
    finding.is_error = !is_benign;
    finding.parties = {other};
    return finding;
  });
}

void Reporter::hazard(Thread& t, const Access& access, const Record& earlier) {
  report(t, Problem::hazard, access, earlier.site, [&] {
    const Location location = location_of(t, access.address, access);
    Finding finding =
        about(location, "async-hazard",
              text("thread ", t.number, " ", verb_of(access.action), " ", location.text, " while the copy that thread ",
                   Index{earlier.thread}, " started at ", line_text_of(earlier.site), " is still in flight"),
              {"commit_copies, a wait_copies that covers that group, and a barrier must come first"});
    finding.parties = {party(earlier.block, static_cast<int>(earlier.thread), earlier.site, verb_of(earlier.action))};
    return finding;
  });
}

void Reporter::uniform_atomic(Thread& t, const Access& access) {
  if (!is_in_uniform_code(access.site)) return;
  report(t, Problem::race, access, 0, [&] {
    const Location location = location_of(t, access.address, access);
    return about(location, "race",
                 text("all ", t.block->threads.size(), " threads of the block update ", location.text,
                      " on a GPU, but only one does on the CPU"),
                 {uniform_fix});
  });
}

void Reporter::does_not_commute(Thread& t, Site site) {
  report(t, Problem::refused, {0, 0, Action::read, site}, 0, [&] {
    return about({}, "requirement",
                 "this block_reduce combines elements in any order, but its operator does not commute",
                 {"break ties by the index, or use block_scan, which keeps the order"});
  });
}

void Reporter::written_local(Thread& t, Site site) {
  // The library's own callbacks may keep a value for each thread.
  const std::vector<Frame>& frames = frames_of(site);
  const auto found =
      std::ranges::find_if(frames, [](const Frame& f) { return f.is_users || f.header == "arch/turn.hpp"; });
  if (found == frames.end() || !found->is_users) return;
  report(t, Problem::race, {0, 0, Action::write, site}, 0, [&] {
    if (t.turn->is_role) {
      return about({}, "race",
                   "a role writes a local of the kernel, which its threads share on the CPU but not on a GPU",
                   {"declare it inside the role, or keep it in shared memory"});
    }
    return about({}, "race", "a callback writes a local of the kernel, of which each thread on a GPU has its own copy",
                 {"keep such values in a Fragment or in shared memory; block_reduce and block_broadcast share them"});
  });
}

void Reporter::divergence(Thread& t, const std::vector<const Thread*>& missing, int expected) {
  report(t, Problem::divergence, {0, 0, Action::read, t.site}, 0, [&] {
    const bool in_warp = t.state == Thread::State::in_warp;
    const bool in_group = t.state == Thread::State::in_group;
    std::vector<int> numbers;
    std::map<std::string, std::vector<int>> fates;
    for (const Thread* other : missing) {
      numbers.push_back(other->number);
      const bool has_ended = other->state == Thread::State::ended;
      std::string fate = has_ended ? "ended first" : "went to " + line_text_of(other->site) + " instead";
      if (!has_ended && is_same_place(other->site, t.site)) fate = "came here in another round of a loop";
      fates[fate].push_back(other->number);
    }
    std::vector<std::string> notes;
    notes.reserve(fates.size() + 1);
    for (const auto& [fate, threads] : fates) notes.push_back(numbers_text("thread", threads) + ' ' + fate);
    notes.push_back(text("every thread of the ", in_warp ? "warp" : (in_group ? "warpgroup" : "block"),
                         " must reach the same call; move it out of the branch or loop, and guard the work instead"));
    return about({}, "barrier-divergence",
                 text("only ", expected - std::ssize(missing), " of ", expected, " threads reach this ",
                      in_warp ? "warp collective" : (in_group || t.block->orders ? "barrier" : "block collective"),
                      "; ", numbers_text("thread", numbers), numbers.size() == 1 ? " is" : " are", " missing"),
                 notes);
  });
}

void Reporter::skipped_collective(Site site, const OpenCollective& call, const std::vector<int>& missing) {
  disagreement(*call.first, site,
               text("only ", call.expected - std::ssize(missing), " of ", call.expected, " threads call this ",
                    call.name, "; ", numbers_text("thread", missing), missing.size() == 1 ? " is" : " are", " missing"),
               "its work is spread over all of them; move it out of the branch or loop");
}

void Reporter::other_arguments(Thread& t, Site site, const OpenCollective& call) {
  disagreement(
      t, site,
      text("threads ", call.first->number, " and ", t.number, " give this ", call.name, " different arguments"),
      "a collective does one piece of work for all its threads; for a thread's own data, write a loop");
}

Finding Reporter::by_one_thread(Finding finding, std::vector<Finding::Party> parties) const {
  finding.kernel = launch_.kernel;
  finding.parties = std::move(parties);
  finding.notes.insert(finding.notes.begin(), thread_text(finding.parties[0]));
  finding.count = finding.threads = 1;
  return finding;
}

Finding Reporter::absent_lane(const Thread& t, int source, bool is_in_mask) const {
  Finding finding =
      about({}, "uninitialized",
            text("thread ", t.number, " reads lane ", source, " in this shuffle, which ",
                 is_in_mask ? "has returned" : "takes no part", ", and the results depend on that"),
            {"such a value is undefined; keep every lane to the end with a neutral value, or leave the value out"});
  finding.is_error = is_in_mask;
  return by_one_thread(std::move(finding), {party(t.block->number, t.number, t.site, "")});
}

void Reporter::disagreement(Thread& t, Site site, const std::string& message, const std::string& fix) {
  report(t, Problem::divergence, {0, 0, Action::read, site}, 0,
         [&] { return about({}, "barrier-divergence", message, {fix}); });
}

void Reporter::race_with_queue(const Record& record, std::uintptr_t address, const std::string& deed,
                               Finding::Party other, const char* fix) {
  const Location location = location_of(memory_.any_block(), address, {address, 1, record.action, record.site});
  const auto thread = static_cast<int>(record.thread);
  Finding finding =
      about(location, "race", text("thread ", thread, " ", verb_of(record.action), " ", location.text, " while ", deed),
            {fix});
  const Finding::Party own =
      party(is_agent(record.block) ? 0 : record.block, thread, record.site, verb_of(record.action));
  report_alone(by_one_thread(std::move(finding), {own, std::move(other)}));
}

void Reporter::cluster_misuse(Thread& t, Site site, const std::string& deed) {
  report(t, Problem::divergence, {0, 0, Action::read, site}, 0, [&] {
    return about({}, "barrier-divergence", text("at the cluster's barrier, thread ", t.number, " ", deed),
                 {"every thread of the cluster must call arrive and wait in turn, and equally often"});
  });
}

void Reporter::untimely_visit(Thread& t, const Access& access, bool is_late) {
  report(t, is_late ? Problem::freed : Problem::race, access, 0, [&] {
    const Location location = location_of(t, access.address, access);
    return about(location, is_late ? "use-after-free" : "race",
                 text("thread ", t.number, " of block ", t.block->number, " ", verb_of(access.action), " ",
                      location.text, " in block ", memory_.home_of(access.address, *t.block).number,
                      is_late ? ", which may have ended" : ", which may not have started"),
                 {"a cluster barrier must come before the first such access, and another after the last"});
  });
}

void Reporter::stuck(Thread& t, const std::string& wait, const std::function<std::vector<std::string>()>& notes) {
  report(t, Problem::deadlock, {0, 0, Action::read, t.site}, 0,
         [&] { return about({}, "deadlock", text("thread ", t.number, " waits ", wait), notes()); });
}

void Reporter::rereading(Thread& t, const Access& access, std::vector<std::string> notes) {
  report(t, Problem::deadlock, access, 0, [&] {
    const Location location = location_of(t, access.address, access);
    return about(
        location, "deadlock",
        text("thread ", t.number, " waits for ", location.text, " to change, but no thread that can run changes it"),
        std::move(notes));
  });
}

void Reporter::out_of_steps(Thread& t, Site site, std::vector<std::string> notes) {
  report(t, Problem::deadlock, {0, 0, Action::read, site}, 0, [&] {
    notes.emplace_back("if this loop does end, raise the budget with --steps or TEGEL_CHECK_STEPS");
    return about({}, "deadlock",
                 text("the block has spent its budget of ", ledger_.options.steps, " steps, and thread ", t.number,
                      " is still running"),
                 std::move(notes));
  });
}

}  // namespace tegel::check
