#include "timeline.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "host_memory.hpp"
#include "reporter.hpp"

namespace tegel::check {

using detail::text;

/// The same bytes of each chunk from `begin` to `end`, and one of the accesses to them.
struct Touch {
  std::uintptr_t begin, end;
  std::array<std::uint64_t, chunk_bytes / 64> bytes;
  Record record;
};

struct Timeline::Work {
  /// Sorted by address.
  std::vector<Touch> touches;
  /// "the launch" or the like, and the line that started it.
  std::string name;
  Site started = 0;
  /// A kernel's shape and name; zeros and nothing for a transfer.
  hooks::checker::Launch shape{};
  std::string kernel;
  std::uint64_t queue = 0;
  std::uint32_t time = 0;
};

namespace {

using Work = Timeline::Work;

constexpr std::size_t most_pending = 64;
constexpr std::size_t most_touches = std::size_t{1} << 22;

struct Host {
  Knowledge knows;
  std::deque<Work> pending;
  std::size_t touches = 0;
};

Host& host() {
  static auto* const one = new Host;
  return *one;
}

void add_range(std::vector<Touch>& touches, std::uintptr_t address, std::size_t bytes, Action action) {
  for (const std::uintptr_t end = address + bytes; address < end;) {
    const std::uintptr_t base = address / chunk_bytes * chunk_bytes;
    const std::size_t whole = address == base ? (end - base) / chunk_bytes * chunk_bytes : 0;
    Touch touch{base, base + std::max(whole, chunk_bytes), {}, Record{0, 0, 0, 0, action, 0}};
    for (std::size_t byte = address - base; byte < std::min(end - base, chunk_bytes); ++byte) {
      touch.bytes[byte / 64] |= std::uint64_t{1} << byte % 64;
    }
    touches.push_back(touch);
    address = touch.end;
  }
}

std::vector<Touch> touches_of(const Memory& memory) {
  std::vector<Touch> touches;
  memory.for_each_chunk([&](std::uintptr_t base, const Chunk& chunk) {
    const bool is_global = chunk.space == Space::buffer || chunk.space == Space::image;
    if (!is_global || chunk.history == nullptr) return;
    const std::size_t first = touches.size();
    for (std::size_t word = 0; word < chunk_bytes / 4; ++word) {
      for (int i = 0; i < chunk.history->counts[word]; ++i) {
        const Record& record = chunk.history->records[word][i];
        std::size_t at = first;
        while (at < touches.size() &&
               (touches[at].record.site != record.site || touches[at].record.action != record.action))
          ++at;
        if (at == touches.size()) touches.push_back({base, base + chunk_bytes, {}, record});
        touches[at].bytes[word / 16] |= std::uint64_t{record.bytes} << word % 16 * 4;
      }
    }
  });
  return touches;
}

void sort(std::vector<Touch>& touches) { std::ranges::stable_sort(touches, {}, &Touch::begin); }

/// The first byte at which two accesses race; 0 if they do not.
std::uintptr_t first_conflict(const Touch& a, const Touch& b) {
  const Action one = a.record.action, other = b.record.action;
  if ((!writes(one) && !writes(other)) || (is_atomic(one) && is_atomic(other))) return 0;
  for (std::size_t i = 0; i < a.bytes.size(); ++i) {
    const std::uint64_t both = a.bytes[i] & b.bytes[i];
    if (both != 0) return std::max(a.begin, b.begin) + i * 64 + std::countr_zero(both);
  }
  return 0;
}

/// Calls f(touch, earlier work, its touch, address), once for each pair of sites.
template <class F>
void for_each_conflict(const std::vector<Touch>& touches, const Knowledge& knows, F f) {
  for (const Work& work : host().pending) {
    if (work.time <= knows.time_of(work.queue)) continue;
    std::set<std::pair<Site, Site>> seen;
    for (const Touch& touch : touches) {
      auto other = std::ranges::upper_bound(work.touches, touch.begin, {}, &Touch::end);
      for (; other != work.touches.end() && other->begin < touch.end; ++other) {
        const std::uintptr_t address = first_conflict(touch, *other);
        if (address != 0 && seen.emplace(Site{touch.record.site}, Site{other->record.site}).second)
          f(touch, work, *other, address);
      }
    }
  }
}

Finding::Party party_of(const Work& work, const Record& record) {
  const Frame& frame = line_of(record.site, work.started);
  if (work.kernel.empty() || is_agent(record.block)) return {frame.file, frame.line, verb(record.action)};
  return party_in(work.shape, record.block, static_cast<int>(record.thread), frame, verb(record.action));
}

/// "the launch at FILE:LINE writes it at FILE:LINE".
std::string deed_of(const Work& work, const Record& record) {
  const std::string place = work.kernel.empty() || users_frame(record.site) == nullptr ? "" : at_text(record.site);
  return text(work.name, at_text(work.started), " may still ", writes(record.action) ? "write" : "read", " it", place);
}

void report_host_race(const std::string& deed, const Work& work, const Record& record, std::uintptr_t address,
                      const char* fix) {
  report_in_host("race", text(deed, " ", memory_text(address), " while ", deed_of(work, record)), {fix},
                 {party_of(work, record)});
}

constexpr const char* queue_fix = "the two are on different queues or streams; order them with an event, or wait first";

}  // namespace

Knowledge Timeline::mark() {
  knows_.learn(host().knows);
  return knows_;
}

void Timeline::wait_for(const Knowledge& mark) {
  Host& all = host();
  all.knows.learn(mark);
  std::erase_if(all.pending, [&](const Work& work) { return work.time <= all.knows.time_of(work.queue); });
  all.touches = 0;
  for (const Work& work : all.pending) all.touches += work.touches.size();
}

void Timeline::add(Work work) {
  Host& all = host();
  work.queue = queue_;
  knows_.learn(queue_, work.time = ++time_);
  all.touches += work.touches.size();
  all.pending.push_back(std::move(work));
  for (; all.pending.size() > most_pending || all.touches > most_touches; all.pending.pop_front()) {
    all.touches -= all.pending.front().touches.size();
  }
}

void Timeline::add_launch(const Launch& launch, const Memory& memory, Reporter& reporter, bool has_acquired) {
  Work work{touches_of(memory), "the launch", launching_site(launch.cuda != nullptr), launch, launch.kernel};
  sort(work.touches);
  mark();
  // A kernel may hand its results to one on another queue, through an atomic.
  for (const Work& other : host().pending) {
    if (!has_acquired || other.time <= knows_.time_of(other.queue)) continue;
    const auto is_flag = [&](const Touch& touch) {
      if (!is_atomic(touch.record.action)) return false;
      auto old = std::ranges::lower_bound(other.touches, touch.begin, {}, &Touch::begin);
      for (; old != other.touches.end() && old->begin == touch.begin; ++old) {
        if (old->record.action == Action::atomic_write) return true;
      }
      return false;
    };
    if (std::ranges::any_of(work.touches, is_flag)) knows_.learn(other.queue, other.time);
  }
  for_each_conflict(work.touches, knows_,
                    [&](const Touch& touch, const Work& other, const Touch& old, std::uintptr_t address) {
                      reporter.race_with_queue(touch.record, address, deed_of(other, old.record),
                                               party_of(other, old.record), queue_fix);
                    });
  add(std::move(work));
}

void Timeline::add_transfer(const char* call, std::uintptr_t target, std::uintptr_t source, std::size_t bytes) {
  Work work{{}, std::string("the ") + call, site_here(), {}, ""};
  if (target != 0) add_range(work.touches, target, bytes, Action::write);
  if (source != 0) add_range(work.touches, source, bytes, Action::read);
  sort(work.touches);
  for_each_conflict(
      work.touches, mark(), [&](const Touch& touch, const Work& other, const Touch& old, std::uintptr_t address) {
        report_host_race(text(call, " ", verb(touch.record.action)), other, old.record, address, queue_fix);
      });
  add(std::move(work));
}

void Timeline::add_release(const Allocation& buffer) {
  std::vector<Touch> all;
  add_range(all, buffer.data, buffer.bytes, Action::write);
  for_each_conflict(
      all, mark(), [&](const Touch& /*touch*/, const Work& other, const Touch& old, std::uintptr_t address) {
        const Finding::Party user = party_of(other, old.record);
        const std::string who = user.thread[0] < 0 ? other.name : text("thread ", Index{old.record.thread});
        Finding finding{
            "use-after-free",
            true,
            text(who, " ", user.action, " ", memory_text(address), ", but it may be freed first", at_text(site_here())),
            {"memory is freed in the order of its own queue or stream; let that wait for an event of the other"},
            other.kernel,
            buffer_text(buffer),
            {},
            {user},
            1,
            user.thread[0] < 0 ? 0 : 1};
        report_alone(std::move(finding));
      });
  // Its addresses may come to be another buffer's.
  for (Work& work : host().pending) {
    host().touches -=
        std::erase_if(work.touches, [&](const Touch& touch) { return touch.begin - buffer.data < buffer.bytes; });
  }
}

bool Timeline::check_host_access(const std::string& deed, std::uintptr_t address, std::size_t bytes, bool is_write,
                                 const char* fix) {
  if (host().pending.empty()) return false;
  std::vector<Touch> touches;
  add_range(touches, address, bytes, is_write ? Action::write : Action::read);
  bool is_found = false;
  for_each_conflict(touches, host().knows,
                    [&](const Touch& /*touch*/, const Work& other, const Touch& old, std::uintptr_t at) {
                      report_host_race(deed, other, old.record, at, fix);
                      is_found = true;
                    });
  return is_found;
}

}  // namespace tegel::check
