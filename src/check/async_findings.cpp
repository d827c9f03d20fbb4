#include "report_format.hpp"
#include "reporter.hpp"

// The words for TMA and tensor-core work that is not waited for.
namespace tegel::check {
namespace {

using detail::text;

const char* call_of(Unit unit) {
  constexpr const char* calls[] = {"load_async", "store_async", "mma_async"};
  return calls[static_cast<int>(unit)];
}

/// What must come between an earlier access and the next.
const char* fix_after(const Record& earlier, bool is_load) {
  if (!is_agent(earlier.block) || (is_load && unit_of(earlier.block) == Unit::products)) {
    return is_load ? "the memory is reused too early; its users must finish, with wait_mma, and then release it, and "
                     "the load must wait for them"
                   : "a barrier or an mbarrier must come between the two";
  }
  if (unit_of(earlier.block) == Unit::loads) {
    return "wait for the phase of the mbarrier that counts this load; that phase must expect all its bytes";
  }
  if (unit_of(earlier.block) == Unit::products) return "wait_mma must come first, and for other threads a barrier";
  return earlier.time == never ? "a store reaches global memory only when the kernel ends"
                               : "wait_stores must come first, and for other threads a barrier";
}

}  // namespace

void Reporter::async_hazard(Thread& t, const Access& access, std::uint32_t agent, const Record& earlier, Index block) {
  report(t, Problem::hazard, access, earlier.site, [&] {
    const Location location = location_of(t, access.address, access);
    const std::string subject = agent != 0 ? call_of(unit_of(agent)) : text("thread ", t.number);
    const std::string line = line_text_of(earlier.site);
    const std::string other =
        is_agent(earlier.block) ? text("the ", call_of(unit_of(earlier.block)), " at ", line, " may still be in flight")
                                : text("thread ", Index{earlier.thread}, " ", verb(earlier.action), " it at ", line);
    Finding finding =
        about(location, "async-hazard", text(subject, " ", verb(access.action), " ", location.text, " while ", other),
              {fix_after(earlier, agent != 0 && unit_of(agent) == Unit::loads)});
    finding.parties = {party(block, static_cast<int>(earlier.thread), earlier.site, verb(earlier.action))};
    return finding;
  });
}

void Reporter::unfenced(Thread& t, const Access& access, std::uint32_t agent, const Record& earlier, bool is_shared) {
  report(t, Problem::unfenced, access, earlier.site, [&] {
    const Location location = location_of(t, access.address, access);
    Finding finding =
        about(location, "async-hazard",
              text(call_of(unit_of(agent)), " ", verb(access.action), " ", location.text, ", and may overtake thread ",
                   Index{earlier.thread}, ", which ", verb(earlier.action), " it at ", line_text_of(earlier.site)),
              {is_shared ? "call fence_async after the thread's accesses, and before its barrier or its arrival"
                         : "TMA sees only what earlier kernels wrote to global memory"});
    finding.parties = {party(earlier.block, static_cast<int>(earlier.thread), earlier.site, verb(earlier.action))};
    return finding;
  });
}

void Reporter::moved_again(Thread& t, Site site) {
  report(t, Problem::miscounted, {0, 0, Action::read, site}, 0, [&] {
    return about({}, "deadlock", "this by_roles moves registers a second time, and a GPU may wait for them forever",
                 {"give the roles their registers in one call, and put any loop inside the roles"});
  });
}

void Reporter::lapped(Thread& t, Site site) {
  report(t, Problem::miscounted, {0, 0, Action::read, site}, 0, [&] {
    return about({}, "async-hazard", text("the next phase can end before thread ", t.number, " comes to this wait"),
                 {"only a phase's parity counts, and so it would wait forever; let the next phase's arrivals wait for "
                  "this thread, by a barrier or an mbarrier"});
  });
}

void Reporter::lent_registers(Thread& t, Site site, const LentRegisters& lent, bool has_finished) {
  report(t, Problem::hazard, {0, 0, Action::read, site}, lent.site, [&] {
    const std::string product = "the mma_async at " + line_text_of(lent.site);
    Finding finding = about({}, "async-hazard",
                            has_finished ? "a Fragment is used after " + product + ", but no wait_mma has named it"
                                         : "a Fragment is used while " + product + " may still be in flight",
                            {"a wait_mma(scope, sums) that covers that product must come first"});
    finding.parties = {party(t.block->number, t.number, lent.site, lent.is_written ? "writes" : "reads")};
    return finding;
  });
}

void Reporter::outlives_block(Thread& t, Site site, Unit unit) {
  static constexpr const char* fixes[] = {"a thread must wait for the phase of the mbarrier that counts all its bytes",
                                          "call wait_stores before the end", "call wait_mma before the end"};
  report(t, Problem::unawaited, {0, 0, Action::read, site}, 0, [&] {
    return about({}, "async-hazard", text("this ", call_of(unit), " may still be in flight when its block ends"),
                 {fixes[static_cast<int>(unit)]});
  });
}

void Reporter::surplus_bytes(Thread& t, Site site, Index bytes) {
  report(t, Problem::miscounted, {0, 0, Action::read, site}, 0, [&] {
    return about({}, "async-hazard", text("this load_async brings ", bytes, " bytes more than its mbarrier expects"),
                 {"give arrive_expecting the sum of its loads' tile_bytes"});
  });
}

void Reporter::barrier_misuse(Thread& t, const Access& access, const std::string& deed, const char* fix) {
  has_stopped_thread_ = true;
  report(t, Problem::miscounted, access, 0, [&] {
    const Location location = location_of(t, access.address, access);
    return about(location, "async-hazard", text("the mbarrier at ", location.text, " ", deed), {fix});
  });
}

}  // namespace tegel::check
