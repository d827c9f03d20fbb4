#include "reporter.hpp"

#include <algorithm>
#include <numeric>

#include "host_memory.hpp"
#include "report_format.hpp"
#include "source_text.hpp"

namespace tegel::check {
namespace {

using detail::text;

const Frame unknown_line{"(no debug information)", 0, "", false};

/// The coordinate of the element at `offset`, if there is one. Strides find it at once; a swizzle takes a search.
std::optional<std::vector<Index>> coordinate_at(const Parameter& tensor, Index offset) {
  const std::size_t rank = tensor.shape.size();
  std::vector<Index> at(rank);
  const auto here = [&] { return tensor.offset_at(at.data()); };
  std::vector<std::pair<Index, std::size_t>> strides;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Index origin = here();
    at[axis] = tensor.shape[axis] > 1 ? 1 : 0;
    const Index stride = here() - origin;
    at[axis] = stride < 0 ? tensor.shape[axis] - 1 : 0;
    if (stride != 0) strides.emplace_back(stride, axis);
  }
  std::ranges::sort(strides, std::greater{}, [](const auto& entry) { return std::abs(entry.first); });
  for (const auto& [stride, axis] : strides) {
    at[axis] = std::clamp<Index>(at[axis] + (offset - here()) / stride, 0, tensor.shape[axis] - 1);
  }
  if (here() == offset) return at;
  std::ranges::fill(at, 0);
  for (Index tries = 0; tries < 1 << 20; ++tries) {
    if (here() == offset) return at;
    std::size_t axis = rank;
    while (axis > 0 && ++at[axis - 1] == tensor.shape[axis - 1]) at[--axis] = 0;
    if (axis == 0) break;
  }
  return std::nullopt;
}

/// The kernel's own frame: the outermost that is not the library's way into it.
const Frame* kernel_frame(Site site) {
  const std::vector<Frame>& frames = frames_of(site);
  const auto found = std::find_if(frames.rbegin(), frames.rend(), [](const Frame& frame) {
    return !frame.header.starts_with("arch/") && !frame.header.starts_with("runtime/") &&
           !frame.header.starts_with("cuda/");
  });
  return found != frames.rend() ? &*found : nullptr;
}

std::string lines_of(const Finding& finding) {
  std::vector<std::string> lines;
  for (const Finding::Party& party : finding.parties) lines.push_back(line_text(party.file, party.line));
  std::ranges::sort(lines);
  return std::accumulate(lines.begin(), lines.end(), finding.tensor);
}

}  // namespace

const char* verb(Action action) {
  constexpr const char* verbs[] = {"reads",     "atomically reads", "writes", "atomically writes",
                                   "copies to", "copies to"};
  return verbs[static_cast<int>(action)];
}

std::string list_text(const std::vector<Index>& values) {
  std::string list;
  for (const Index value : values) list += text(list.empty() ? "" : ", ", value);
  return '(' + list + ')';
}

std::string thread_text(const Finding::Party& party) {
  const auto xyz = [](const std::array<Index, 3>& at) { return text("(", at[0], ",", at[1], ",", at[2], ")"); };
  return "thread " + xyz(party.thread) + " of block " + xyz(party.block);
}

std::string numbers_text(const std::string& noun, const std::vector<int>& numbers) {
  std::string list;
  for (std::size_t first = 0, end = 1, runs = 0; first < numbers.size(); first = end++, ++runs) {
    if (runs == 4) return text(noun, "s ", list, ", ...");
    while (end < numbers.size() && numbers[end] == numbers[end - 1] + 1) ++end;
    list += text(first == 0 ? "" : ", ", numbers[first]);
    if (end - first > 1) list += text(end - first == 2 ? ", " : " to ", numbers[end - 1]);
  }
  return text(noun, numbers.size() == 1 ? " " : "s ", list);
}

std::string at_text(Site site) {
  const Frame* const frame = users_frame(site);
  return frame != nullptr ? " at " + line_text(frame->file, frame->line) : "";
}

std::string buffer_text(const Allocation& buffer) { return "the buffer allocated" + at_text(buffer.allocated); }

std::string memory_text(std::uintptr_t address) {
  if (const Allocation* const buffer = allocation_at(address)) {
    return text("byte ", static_cast<Index>(address - buffer->data), " of ", buffer_text(*buffer));
  }
  const DeviceVariable* const variable = variable_at(address);
  if (variable == nullptr) return "host memory that is no tensor argument";
  if (variable->element_bytes == 0) return text("byte ", address - variable->address, " of ", variable->name);
  if (variable->bytes == variable->element_bytes) return variable->name;
  return text("element ", (address - variable->address) / variable->element_bytes, " of ", variable->name);
}

const Frame& line_of(Site site, Site started) {
  const Frame* frame = users_frame(site);
  if (frame == nullptr) frame = users_frame(started);
  return frame != nullptr ? *frame : unknown_line;
}

Finding::Party party_in(const hooks::checker::Launch& launch, Index block, int thread, const Frame& frame,
                        const char* action) {
  const int* const size = launch.threads;
  const Index* const grid = launch.blocks;
  return {frame.file,
          frame.line,
          action,
          {thread % size[0], thread / size[0] % size[1], thread / size[0] / size[1]},
          {block % grid[0], block / grid[0] % grid[1], block / grid[0] / grid[1]}};
}

void report_alone(Finding finding) {
  const BigLock lock;
  tegel_finding(to_string(finding).c_str());
  const std::string key = finding.kind + lines_of(finding);
  Ledger::current().add(key, std::move(finding));
  Ledger::current().save();
}

void report_in_host(const char* kind, const std::string& message, std::vector<std::string> notes,
                    std::vector<Finding::Party> others) {
  const BigLock lock;
  const Frame& frame = line_of(site_here(), 0);
  notes.insert(notes.begin(), "in host code");
  others.insert(others.begin(), {frame.file, frame.line, ""});
  report_alone({kind, true, message, std::move(notes), "", "", {}, std::move(others), 1, 0});
}

const char* Reporter::verb_of(Action action) const {
  return verb(launch_.cuda != nullptr && action == Action::atomic_read ? Action::read : action);
}

std::string Reporter::line_text_of(Site site) const { return line_text(line_of(site).file, line_of(site).line); }

std::string Reporter::name_of(int n, Site site) const {
  if (!launch_.parameters[n].name.empty()) return launch_.parameters[n].name;
  if (const Frame* kernel = kernel_frame(site)) {
    const std::vector<std::string> names = parameter_names(kernel->file, kernel->line, launch_.parameters.size());
    if (!names.empty() && !names[n].empty()) return names[n];
  }
  return text("argument ", n);
}

Location Reporter::element_of(int n, std::vector<Index> coordinate, Site site) const {
  const std::string name = name_of(n, site);
  std::string list = launch_.cuda != nullptr ? "" : list_text(coordinate);
  for (const Index index : coordinate) list += launch_.cuda != nullptr ? text("[", index, "]") : "";
  return {name, std::move(coordinate), name.starts_with("argument ") ? "element " + list + " of " + name : name + list};
}

Location Reporter::location_of(const Block& block, std::uintptr_t address, const Access& access) const {
  if (const int n = memory_.parameter_at(address, block, access.action)) {
    const Parameter& tensor = launch_.parameters[n];
    const auto bytes = static_cast<Index>(address - memory_.extent_of(n, memory_.home_of(address, block)).begin);
    if (auto at = coordinate_at(tensor, tensor.min_offset + bytes / tensor.element_bytes)) {
      return element_of(n, std::move(*at), access.site);
    }
    return {name_of(n, access.site), {}, text("byte ", bytes, " of ", name_of(n, access.site))};
  }
  const Allocation* const buffer = allocation_at(address);
  const DeviceVariable* const variable = variable_at(address);
  return {buffer != nullptr     ? buffer_text(*buffer)
          : variable != nullptr ? variable->name
                                : "",
          {},
          memory_text(address)};
}

int Reporter::parameter_over(const Allocation& buffer, const Block& block, Action action) const {
  for (int n = 1; n < std::ssize(launch_.parameters); ++n) {
    const Extent extent = memory_.extent_of(n, block);
    if (extent.begin - buffer.data < buffer.bytes) return memory_.parameter_at(extent.begin, block, action);
  }
  return 0;
}

Finding::Party Reporter::party(Index block, int thread, Site site, const char* action) const {
  return party_in(launch_, block, thread, line_of(site), action);
}

Finding Reporter::about(const Location& location, const char* kind, std::string message,
                        std::vector<std::string> notes) {
  return {kind, true, std::move(message), std::move(notes), "", location.tensor, location.coordinate, {}, 0, 0};
}

Reporter::Entry& Reporter::add(const Thread& t, Problem problem, const Access& access, Finding finding) {
  finding.kernel = launch_.kernel;
  finding.parties.insert(finding.parties.begin(),
                         party(t.block->number, t.number, access.site, access.bytes > 0 ? verb_of(access.action) : ""));
  const std::string key = text(finding.kind, static_cast<int>(problem), lines_of(finding));
  const auto [found, is_new] = by_line_.try_emplace(key, Entry{finding, problem, access.site, t.block->number, {}});
  if (is_new) {
    in_order_.push_back(&*found);
    tegel_finding(to_string(finding).c_str());
    finding.notes.insert(finding.notes.begin(), thread_text(finding.parties[0]));
    finding.count = finding.threads = 1;
    ledger_.hold(std::move(finding));
  }
  return found->second;
}

void Reporter::count(Entry& entry, Thread& t) {
  ++entry.finding.count;
  if (std::ranges::find(t.counted_in, &entry) != t.counted_in.end()) return;
  t.counted_in.push_back(&entry);
  ++entry.finding.threads;
  if (t.block->number == entry.first_block) entry.first_threads.set(t.number);
}

/// Whether a finding only follows from another: memory is unwritten because its writer came late or was stopped, some
/// of the stores that race happen to agree, garbage overflows, or a thread waits for an element that does not exist.
bool Reporter::is_explained(const Entry& entry) const {
  if (entry.problem == Problem::unwritten && has_stopped_thread_) return true;
  const Finding::Party& mine = entry.finding.parties[0];
  if (entry.problem == Problem::overflow) {
    return std::ranges::any_of(by_line_, [](const auto& other) {
      return other.second.problem == Problem::unwritten || other.second.problem == Problem::unset;
    });
  }
  if (entry.problem == Problem::deadlock) {
    return std::ranges::any_of(by_line_, [&](const auto& other) {
      const Finding::Party& cause = other.second.finding.parties[0];
      return other.second.problem == Problem::bounds && cause.line == mine.line && cause.file == mine.file;
    });
  }
  if (entry.problem != Problem::unwritten && entry.problem != Problem::same_value) return false;
  return std::ranges::any_of(by_line_, [&](const auto& other) {
    const Finding& cause = other.second.finding;
    return (other.second.problem == Problem::race || other.second.problem == Problem::hazard) &&
           cause.tensor == entry.finding.tensor && std::ranges::any_of(cause.parties, [&](const Finding::Party& party) {
             return party.line == mine.line && party.file == mine.file && party.action == mine.action;
           });
  });
}

std::string Reporter::who(const Entry& entry) const {
  const Finding& finding = entry.finding;
  std::string note = thread_text(finding.parties[0]);
  if (finding.threads > 1) note += ", and " + counted(finding.threads - 1, "more thread");
  if (entry.first_threads.count() > 1) {
    std::vector<int> numbers;
    for (int i = 0; i < std::ssize(entry.first_threads); ++i) {
      if (entry.first_threads[i]) numbers.push_back(i);
    }
    const bool is_all = std::ssize(numbers) == finding.threads;
    note += (is_all ? ": " : "; in that block, ") + numbers_text("thread", numbers);
  }
  return finding.count > finding.threads ? text(note, "; ", finding.count, " times in all") : note;
}

bool Reporter::finish() {
  for (const auto* found : in_order_) {
    const Entry& entry = found->second;
    if (is_explained(entry)) continue;
    Finding finding = entry.finding;
    finding.notes.insert(finding.notes.begin(), who(entry));
    const Frame* const kernel = kernel_frame(entry.site);
    const Frame& shown = line_of(entry.site);
    if (kernel != nullptr && (kernel->file != shown.file || (kernel->line != shown.line && !launch_.is_block_level))) {
      finding.notes.push_back("the kernel is at " + line_text(kernel->file, kernel->line));
    }
    ledger_.add(found->first, std::move(finding));
  }
  return std::ranges::none_of(in_order_, [](const auto* found) { return found->second.finding.is_error; });
}

}  // namespace tegel::check
