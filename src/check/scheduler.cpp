#include "scheduler.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "report_format.hpp"
#include "spin.hpp"

namespace tegel::check {
namespace {

using detail::text;
using State = Thread::State;

constexpr int slice_steps = 4096;
constexpr int slice_polls = 16;
/// The polls after which threads are asked whether they spin, and those within which one must then repeat its state.
constexpr Index suspect_rereads = 1 << 16;
constexpr std::size_t longest_spin = 256;

Scheduler* current = nullptr;

/// Strands outlast launches. An idle one waits in `strand_body`.
std::vector<Strand*>& idle_strands() {
  static auto* const idle = new std::vector<Strand*>;
  return *idle;
}

/// Whether a block is one of `sample` that lie evenly from the first to the last.
bool is_in_sample(Index number, Index total, Index sample) {
  if (sample == 0 || sample >= total || number == 0) return true;
  const auto nth = [&](Index i) { return static_cast<__int128_t>(i) * (sample - 1) / (total - 1); };
  return nth(number) != nth(number - 1);
}

}  // namespace

Scheduler::Scheduler(const Launch& launch, Ledger& ledger, Memory& memory, Reporter& reporter, Profiler& profiler,
                     AsyncUnits& units, Client& client, Index seed)
    : launch_(launch),
      ledger_(ledger),
      memory_(memory),
      reporter_(reporter),
      profiler_(profiler),
      units_(units),
      client_(client),
      ready_(seed),
      has_terminal_(isatty(STDERR_FILENO) != 0),
      next_progress_(std::chrono::steady_clock::now() + std::chrono::seconds(1)) {
  std::ranges::copy(launch.blocks, grid_.blocks);
  std::ranges::copy(launch.cluster, grid_.cluster);
  total_ = launch.blocks[0] * launch.blocks[1] * launch.blocks[2] / grid_.cluster_size();
}

Scheduler::Outcome Scheduler::run() {
  current = this;
  try {
    run_threads();
  } catch (const std::bad_alloc&) {
    outcome_ = Outcome::out_of_memory;
  } catch (const OutOfMemoryError&) {
    outcome_ = Outcome::out_of_memory;
  }
  running_ = nullptr;
  for_each_thread([](const Thread& t) { delete t.strand; });
  show_progress(true);
  return outcome_;
}

void Scheduler::run_threads() {
  while (outcome_ == Outcome::ended && (!ready_.empty() || started_ < total_ || resident_ > 0)) {
    if (ready_.empty() && resident_ > 0) {
      if (units_.land_awaited()) continue;
      report_stuck();
      break;
    }
    if (ready_.empty()) admit();
    take_next();
    if (running_->strand == nullptr) {
      if (idle_strands().empty()) idle_strands().push_back(new Strand(strand_body));
      running_->strand = idle_strands().back();
      idle_strands().pop_back();
    }
    is_on_strand_ = true;
    own_.switch_to(running_->strand->fiber);
    is_on_strand_ = false;
  }
}

void Scheduler::take_next() {
  running_ = &ready_.pop();
  if (launch_.cuda != nullptr) launch_.cuda->resume(*running_);
}

void Scheduler::strand_body() {
  Strand& strand = *current->running_->strand;
  // All that the fiber has mapped, but for the little by which its start varies.
  strand.stack_bytes = std::size_t{600} << 10;
  strand.stack = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - strand.stack_bytes;
  for (;;) {
    current->serve(strand);
    idle_strands().push_back(&strand);
    strand.fiber.switch_to(current->own_);
  }
}

/// Runs threads to their end, for as long as the next one has not started yet.
void Scheduler::serve(Strand& strand) {
  for (;;) {
    Thread& t = *running_;
    t.strand = &strand;
    strand.thread = &t;
    strand.writable = strand.stack_bytes;
    strand.calls.clear();
    strand.watches_locals = strand.has_passed_unset = false;
    strand.unset.clear();
    strand.arrays.clear();
    strand.rounds.clear();
    run_thread(t);
    if (launch_.cuda != nullptr) launch_.cuda->end(t);
    client_.land_copies(t, -1);
    units_.end_thread(t);
    t.strand = nullptr;
    t.block->steps = 0;
    ++ended_;
    rereads_ = 0;
    rest(t, t.state == State::stopped ? State::stopped : State::ended);
    if (ready_.empty() || ready_.front().strand != nullptr) return;
    take_next();
  }
}

void Scheduler::run_thread(Thread& t) {
  const int* const size = launch_.threads;
  const int local[3] = {t.number % size[0], t.number / size[0] % size[1], t.number / size[0] / size[1]};
  t.slice = slice_for(t);
  if (_setjmp(t.strand->escape) != 0) return;
  try {
    launch_.run_thread(launch_.work.get(), local, t.block->index, reinterpret_cast<unsigned char*>(t.block->arenas));
    return;
  } catch (const std::exception& error) {
    const bool was_announced = std::exchange(watched, nullptr) == nullptr && t.state == State::stopped;
    if (was_announced) reporter_.refused(t, error.what(), by_require_);
    if (fault_.empty()) fault_ = error.what();
  } catch (...) {
    watched = nullptr;
    if (fault_.empty()) fault_ = "a kernel threw something that is not a std::exception";
  }
  t.state = State::stopped;
}

void Scheduler::expect_refusal(Thread& t, Site site, bool by_require) {
  t.site = site;
  t.state = State::stopped;
  by_require_ = by_require;
}

void Scheduler::stop(Thread& t) {
  t.state = State::stopped;
  t.in_snapshot = false;
  _longjmp(t.strand->escape, 1);
}

void Scheduler::admit() {
  if (started_ == total_ || resident_ == ledger_.options.resident) return;
  const auto free = std::ranges::find(clusters_, 0, &Cluster::resident);
  Cluster& cluster = free != clusters_.end() ? *free : clusters_.emplace_back();
  if (resident_++ == 0) oldest_ = started_;
  cluster.number = started_++;
  cluster.resident = grid_.cluster_size();
  cluster.blocks.resize(cluster.resident);
  cluster.phases = 0;
  cluster.awaited = 0;
  cluster.last_arrival = {};
  cluster.gathering = cluster.released = {};
  for (int rank = 0; rank < cluster.resident; ++rank) {
    cluster.blocks[rank].cluster = &cluster;
    start(cluster.blocks[rank], grid_.block_number(cluster.number, rank),
          is_in_sample(cluster.number, total_, ledger_.options.sample));
  }
  ready_.admit(cluster);
  show_progress(false);
  if (ready_.is_seeded()) admit();
}

void Scheduler::start(Block& block, Index number, bool is_checked) {
  const int* const size = launch_.threads;
  const Index* const grid = launch_.blocks;
  block.number = number;
  block.index[0] = number % grid[0];
  block.index[1] = number / grid[0] % grid[1];
  block.index[2] = number / grid[0] / grid[1];
  block.is_resident = true;
  block.is_checked = is_checked;
  block.groups.clear();
  block.product_agents = {};
  block.now = block.synced = block.met = 0;
  block.threads.resize(static_cast<std::size_t>(size[0]) * size[1] * size[2]);
  block.warps.resize(ceil_div(block.threads.size(), warp_size));
  for (Warp& warp : block.warps) warp.synced = 0;
  memory_.prepare(block);
  ++ledger_.report.blocks;
  ledger_.report.checked_blocks += block.is_checked ? 1 : 0;

  const auto exists = [&](int axis, int local) {
    return launch_.exact[0] == 0 || block.index[axis] * size[axis] + local < launch_.exact[axis];
  };
  for (int z = 0, i = 0; z < size[2]; ++z) {
    for (int y = 0; y < size[1]; ++y) {
      for (int x = 0; x < size[0]; ++x, ++i) {
        Thread& t = block.threads[i];
        t.block = &block;
        t.warp = &block.warps[i / warp_size];
        t.number = i;
        t.state = exists(0, x) && exists(1, y) && exists(2, z) ? State::running : State::absent;
        if (t.state == State::absent) continue;
        t.knows = t.seen = t.fenced = {};
        t.polls = 0;
        t.arrivals = t.waits = t.gathered = 0;
        t.turn = nullptr;
        t.has_moved_registers = false;
        t.past_tiles.clear();
        t.async = nullptr;
        t.counted_in.clear();
        t.collectives.clear();
        t.ran_to_end = false;
        t.polled = 0;
        ++block.cluster->awaited;
        ++block.running;
        ++t.warp->running;
        ready_.push_back(t);
      }
    }
  }
}

/// The oldest block gets most of the time, so that it spends its budget first. A profile needs whole warps in memory.
int Scheduler::slice_for(const Thread& t) const {
  const int steps = t.block->cluster->number == oldest_ || ledger_.options.profile ? 32 * slice_steps : slice_steps;
  return static_cast<int>(std::min<Index>(steps, ledger_.options.steps));
}

void Scheduler::note_read(std::uintptr_t address) {
  if (read_lately_.empty()) read_lately_.resize(65521);
  if (std::exchange(read_lately_[address / 2 % read_lately_.size()], address) != address) rereads_ = 0;
}

void Scheduler::note_poll(Thread& t, const Access& access) {
  note_read(access.address);
  if (++t.polls >= slice_polls) t.slice = 0;
  if (++rereads_ < suspect_rereads) return;
  if (rereads_ == suspect_rereads) {
    for_each_thread([](Thread& other) {
      other.states.clear();
      other.is_spinning = false;
    });
  }
  spins_ = proves_spin(t, access.site) ? spins_ + 1 : 0;
  // Every resident thread must have had its turn. The first that waits is the likeliest to show why.
  const Index turns = resident_ * grid_.cluster_size() * std::ssize(t.block->threads) * slice_polls * 2;
  if (spins_ < (t.block->cluster->number == oldest_ ? turns : 2 * turns)) return;
  reporter_.rereading(t, access, standstill_notes());
  abandon(t);
}

/// A thread keeps the processor until that is decided. One that does not spin is getting somewhere.
bool Scheduler::proves_spin(Thread& t, Site site) {
  if (t.is_spinning) return true;
  const std::uint64_t state = state_of(t, site);
  t.is_spinning = std::ranges::find(t.states, state) != t.states.end();
  t.states.push_back(state);
  t.slice = t.is_spinning ? 0 : slice_steps;
  if (t.states.size() > longest_spin) rereads_ = 0;
  return t.is_spinning;
}

void Scheduler::before_atomic(Thread& t) {
  if (ready_.is_seeded() && ready_.overtakes(t)) pause(t);
}

void Scheduler::preempt(Thread& t, Site site) {
  if (t.block->steps > ledger_.options.steps) give_up(t, site);
  if (t.polls == 0 || units_.land_awaited()) rereads_ = 0;
  if (t.polls > 0 || (!t.wrote && !ledger_.options.profile)) admit();
  if (t.polls > 0 && launch_.cuda != nullptr) launch_.cuda->note_spin(t);
  ready_.stall(*t.block->cluster);
  t.slice = slice_for(t);
  t.polls = 0;
  t.wrote = false;
  show_progress(false);
  if (ready_.empty()) return;
  client_.settle(t);
  ready_.push_back(t);
  pause(t);
}

void Scheduler::pause(Thread& t) {
  if (outcome_ != Outcome::ended || ready_.empty() || ready_.front().strand == nullptr)
    return t.strand->fiber.switch_to(own_);
  take_next();
  if (running_ != &t) t.strand->fiber.switch_to(running_->strand->fiber);
}

std::vector<std::string> Scheduler::standstill_notes() {
  std::map<std::string, Index> waiting;
  for_each_thread([&](const Thread& t) {
    if (t.state > State::running && t.state < State::ended) ++waiting[reporter_.line_text_of(t.site)];
  });
  std::vector<std::string> notes;
  notes.reserve(waiting.size() + 1);
  for (const auto& [line, count] : waiting) {
    notes.push_back(text(counted(count, "thread"), count == 1 ? " waits" : " wait", " at ", line));
  }
  if (started_ < total_ && resident_ == ledger_.options.resident) {
    notes.push_back(text(total_ - started_, " of ", total_, grid_.cluster_size() > 1 ? " clusters" : " blocks",
                         " cannot start, since ", resident_,
                         " are resident (see --resident); a block may wait only for an earlier one"));
  }
  return notes;
}

/// Nothing can run, and so some threads sleep while the rest wait for them.
void Scheduler::report_stuck() {
  outcome_ = Outcome::deadlock;
  const auto notes = [&] { return standstill_notes(); };
  for (Cluster& cluster : clusters_) {
    for (Block& block : cluster.blocks) units_.report_stuck(block, notes);
  }
  for_each_thread([&](Thread& t) {
    if (t.state == State::in_cluster) reporter_.stuck(t, "for its cluster, whose other threads cannot arrive", notes);
    if (t.state == State::in_mask) reporter_.stuck(t, "for lanes of its mask that cannot arrive", notes);
    if (t.state == State::in_group) reporter_.stuck(t, "for its warpgroup, whose other threads cannot arrive", notes);
  });
}

void Scheduler::give_up(Thread& t, Site site) {
  reporter_.out_of_steps(t, site, standstill_notes());
  abandon(t);
}

void Scheduler::crash(Thread& t, Site site, int signal) {
  reporter_.crashed(t, site, signal);
  abandon(t, Outcome::crash);
}

void Scheduler::out_of_memory() {
  if (!is_on_strand_) throw std::bad_alloc();
  // No exception can leave a hook, which compilers take to throw none.
  outcome_ = Outcome::out_of_memory;
  cpu::Fiber left;
  left.switch_to(own_);
  __builtin_unreachable();
}

void Scheduler::abandon(Thread& t, Outcome outcome) {
  outcome_ = outcome;
  pause(t);
  __builtin_unreachable();
}

void Scheduler::show_progress(bool is_done) {
  if (!has_terminal_) return;
  if (is_done) {
    if (shows_progress_) std::fputs("\r\x1b[K", stderr);
  } else if (const auto now = std::chrono::steady_clock::now(); now >= next_progress_) {
    next_progress_ = now + std::chrono::milliseconds(200);
    shows_progress_ = true;
    const std::string line = text("checking ", printable(launch_.kernel.substr(0, 30)), ": ", started_, " of ", total_,
                                  " started, ", steps_ / 1000000, "M steps");
    std::fprintf(stderr, "\r%s\x1b[K", line.c_str());
  }
}

}  // namespace tegel::check
