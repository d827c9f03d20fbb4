#pragma once

#include <bitset>
#include <functional>
#include <map>
#include <tuple>

#include "ledger.hpp"
#include "memory.hpp"

namespace tegel::check {

/// A byte of memory, in the kernel's own words.
struct Location {
  std::string tensor;
  std::vector<Index> coordinate;
  /// "cells(1)", or the best that can be said.
  std::string text;
};

/// The user's line at a site, or else at the one that started its work.
const Frame& line_of(Site site, Site started);

/// Turns what a launch's checks see into findings. Only the first occurrence at a site is put into words.
class Reporter {
 public:
  Reporter(const Launch& launch, Ledger& ledger, const Memory& memory)
      : launch_(launch), ledger_(ledger), memory_(memory), launched_(launching_site(launch.cuda != nullptr)) {}

  // In bounds_findings.cpp.
  void outside_tensor(Thread& t, Site site, std::uintptr_t data, const Index* coordinate, const Index* shape, int rank);
  void outside_memory(Thread& t, const Access& access, const Extent& extent, bool is_stopped);
  void freed(Thread& t, const Access& access, const Allocation& buffer);
  void past_tile(Thread& t, const Access& access);
  void misaligned(Thread& t, Site site, std::uintptr_t address, std::size_t alignment);
  void unwritten(Thread& t, const Access& access, std::uintptr_t byte);
  void refused(Thread& t, const std::string& message, bool by_require);
  void host_memory(Thread& t, const Access& access);
  void divided_by_zero(Thread& t, Site site);
  void failed(Thread& t, Site site, const std::string& deed);
  void crashed(Thread& t, Site site, int signal);
  /// Adds its finding to the ledger at once, and so comes after `finish`.
  void out_of_memory(Index shadow_bytes);

  // In local_findings.cpp.
  void unset_local(Thread& t, const Access& access);
  void unset_stored(Thread& t, const Access& access, std::uintptr_t byte);
  void outside_lanes(Thread& t, Site site, Index lane, int width);
  /// `type` is the array's, as in "float [4]". The column is that of the index.
  void outside_array(Thread& t, Site site, Index index, const std::string& type, int column);
  void outside_fenced(Thread& t, const Access& access, const FencedArray& array);
  void overflow(Thread& t, Site site, const std::string& operation, const std::string& type);

  // In order_findings.cpp.
  /// For an access of the launch that has just ended, and `deed` of work on another queue.
  void race_with_queue(const Record& record, std::uintptr_t address, const std::string& deed, Finding::Party other,
                       const char* fix);
  void skipped_collective(Site site, const OpenCollective& call, const std::vector<int>& missing);
  void other_arguments(Thread& t, Site site, const OpenCollective& call);
  /// What to report if the value matters that t's shuffle reads from a lane which takes no part.
  Finding absent_lane(const Thread& t, int source, bool is_in_mask) const;
  /// Any other way in which threads fail to make a call together.
  void disagreement(Thread& t, Site site, const std::string& message, const std::string& fix);
  void race(Thread& t, const Access& access, const Record& earlier, bool same_value = false);
  void hazard(Thread& t, const Access& access, const Record& earlier);
  void uniform_atomic(Thread& t, const Access& access);
  void does_not_commute(Thread& t, Site site);
  void written_local(Thread& t, Site site);
  /// `missing` are the threads of t's block, or of its warp, that do not wait where t does.
  void divergence(Thread& t, const std::vector<const Thread*>& missing, int expected);
  void cluster_misuse(Thread& t, Site site, const std::string& deed);
  /// An access to another block's shared memory, when that block may have ended, or else not started.
  void untimely_visit(Thread& t, const Access& access, bool is_late);
  void stuck(Thread& t, const std::string& wait, const std::function<std::vector<std::string>()>& notes);
  void rereading(Thread& t, const Access& access, std::vector<std::string> notes);
  void out_of_steps(Thread& t, Site site, std::vector<std::string> notes);

  // In async_findings.cpp. `agent` makes the access, or if it is 0, the thread. `block` is that of the earlier one.
  void async_hazard(Thread& t, const Access& access, std::uint32_t agent, const Record& earlier, Index block);
  void unfenced(Thread& t, const Access& access, std::uint32_t agent, const Record& earlier, bool is_shared);
  void moved_again(Thread& t, Site site);
  void lapped(Thread& t, Site site);
  void lent_registers(Thread& t, Site site, const LentRegisters& lent, bool has_finished);
  void outlives_block(Thread& t, Site site, Unit unit);
  void surplus_bytes(Thread& t, Site site, Index bytes);
  void barrier_misuse(Thread& t, const Access& access, const std::string& deed, const char* fix);

  /// Hands the findings to the ledger. Returns whether none is an error.
  bool finish();

  /// The user's line: in the kernel, or else the one that launched it.
  const Frame& line_of(Site site) const { return check::line_of(site, launched_); }
  std::string line_text_of(Site site) const;
  /// The name of parameter n, found from a site in the kernel; "argument n" if the source does not tell.
  std::string name_of(int n, Site site) const;

 private:
  enum class Problem {
    bounds,
    freed,
    misaligned,
    unwritten,
    refused,
    crashed,
    host,
    overflow,
    unset,
    race,
    same_value,
    hazard,
    divergence,
    deadlock,
    unfenced,
    unawaited,
    miscounted
  };

  struct Entry {
    Finding finding;
    Problem problem;
    Site site;
    Index first_block;
    std::bitset<1024> first_threads;
  };

  /// Counts an occurrence. make() gives the kind, the message, the notes and any earlier party.
  template <class Make>
  void report(Thread& t, Problem problem, const Access& access, Site other, Make make) {
    Entry*& entry = by_site_[{problem, access.site, other}];
    if (entry == nullptr) entry = &add(t, problem, access, make());
    count(*entry, t);
  }
  Entry& add(const Thread& t, Problem problem, const Access& access, Finding finding);
  static void count(Entry& entry, Thread& t);
  bool is_explained(const Entry& entry) const;
  std::string who(const Entry& entry) const;

  Location location_of(const Thread& t, std::uintptr_t address, const Access& access) const {
    return location_of(*t.block, address, access);
  }
  Location location_of(const Block& block, std::uintptr_t address, const Access& access) const;
  Location element_of(int n, std::vector<Index> coordinate, Site site) const;
  int parameter_over(const Allocation& buffer, const Block& block, Action action) const;
  /// Of two ways to say something, the one that suits the kernel.
  const char* worded(const char* for_tegel, const char* for_cuda) const {
    return launch_.cuda != nullptr ? for_cuda : for_tegel;
  }
  /// A volatile access of plain CUDA may count as an atomic one.
  const char* verb_of(Action action) const;
  Finding::Party party(Index block, int thread, Site site, const char* action) const;
  /// Completes a finding that is not counted with the launch's others. The first party is its thread.
  Finding by_one_thread(Finding finding, std::vector<Finding::Party> parties) const;
  static Finding about(const Location& location, const char* kind, std::string message, std::vector<std::string> notes);

  const Launch& launch_;
  Ledger& ledger_;
  const Memory& memory_;
  Site launched_;
  bool has_stopped_thread_ = false;
  std::map<std::tuple<Problem, Site, Site>, Entry*> by_site_;
  std::map<std::string, Entry> by_line_;
  std::vector<std::pair<const std::string, Entry>*> in_order_;
};

const char* verb(Action action);
/// "(3, 4)".
std::string list_text(const std::vector<Index>& values);
/// "thread (1,0,0) of block (0,0,0)".
std::string thread_text(const Finding::Party& party);
/// "thread 3" or "threads 0, 4 to 7", of ascending numbers.
std::string numbers_text(const std::string& noun, const std::vector<int>& numbers);
/// "the buffer allocated at FILE:LINE".
std::string buffer_text(const Allocation& buffer);
/// " at FILE:LINE" with the user's line, or nothing.
std::string at_text(Site site);

/// "byte 4 of the buffer allocated at FILE:LINE", or an element of a variable.
std::string memory_text(std::uintptr_t address);

Finding::Party party_in(const hooks::checker::Launch& launch, Index block, int thread, const Frame& frame,
                        const char* action);

/// Reports a fault of host code, at the caller's line.
void report_in_host(const char* kind, const std::string& message, std::vector<std::string> notes = {},
                    std::vector<Finding::Party> others = {});

/// Reports what no running launch is to blame for.
void report_alone(Finding finding);

}  // namespace tegel::check
