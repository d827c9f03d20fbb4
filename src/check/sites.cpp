#include "sites.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <string_view>
#include <unordered_map>

#include TEGEL_BACKTRACE_HEADER

#include "source_text.hpp"

namespace tegel::check {
namespace {

/// In the place of an address: the frames go on after the first of the user's.
constexpr std::uintptr_t past_kernel = 1;

/// Never destroyed: buffers with static lifetimes are freed after this file's objects would be.
struct Tables {
  std::vector<Link> by_site{Link{}};
  std::vector<Link> slots = std::vector<Link>(1024);
  std::unordered_map<Site, std::vector<Frame>> frames;

  Link& slot(Site caller, std::uintptr_t pc) {
    const std::size_t mask = slots.size() - 1;
    for (std::size_t i = (pc + (std::uint64_t{caller} << 24)) * 0x9e3779b97f4a7c15U >> 40;; ++i) {
      Link& link = slots[i & mask];
      if ((link.pc == pc && link.caller == caller) || link.site == 0) return link;
    }
  }

  [[gnu::noinline]] Site add(Site caller, std::uintptr_t pc) {
    by_site.push_back({pc, caller, static_cast<Site>(by_site.size())});
    slot(caller, pc) = by_site.back();
    if (by_site.size() * 4 > slots.size()) {
      slots.assign(slots.size() * 2, {});
      for (std::size_t i = 1; i < by_site.size(); ++i) slot(by_site[i].caller, by_site[i].pc) = by_site[i];
    }
    return by_site.back().site;
  }
};

Tables& tables() {
  static auto* const all = new Tables;
  return *all;
}

void ignore_error(void* /*data*/, const char* /*message*/, int /*number*/) {}

backtrace_state* program() {
  static backtrace_state* const state = backtrace_create_state(nullptr, 0, ignore_error, nullptr);
  return state;
}

std::string library_header(const std::string& path) {
  const std::size_t at = path.rfind("include/tegel/");
  return at != path.npos && path.ends_with(".hpp") ? path.substr(at + sizeof "include/tegel/" - 1) : "";
}

bool is_system(const std::string& path) {
  const std::string own = std::filesystem::path(__FILE__).parent_path().parent_path().string();
  for (const char* folder : {"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "sysdeps/"}) {
    if (path.find(folder) != path.npos) return true;
  }
  return path.starts_with(own + "/check/") || path.starts_with(own + "/cpu/") || path.starts_with(own + "/cuda/");
}

/// Where the C library has debug information, its files have relative names like a user's.
bool is_in_c_library(std::uintptr_t pc) {
  Dl_info object{};
  return dladdr(reinterpret_cast<void*>(pc), &object) != 0 &&
         std::string_view(object.dli_fname).find("/libc.so") != std::string_view::npos;
}

int add_frame(void* frames, std::uintptr_t /*pc*/, const char* file, int line, const char* /*function*/) {
  if (file == nullptr) return 0;
  static const std::string here = [] {
    std::error_code ignored;
    return std::filesystem::current_path(ignored).string() + '/';
  }();
  Frame frame{std::filesystem::path(file).lexically_normal().string(), line, "", false};
  frame.header = library_header(frame.file);
  if (frame.header.empty() && is_system(frame.file)) return 0;
  frame.is_users = frame.header.empty();
  if (frame.file.starts_with(here)) frame.file.erase(0, here.size());
  static_cast<std::vector<Frame>*>(frames)->push_back(std::move(frame));
  return 0;
}

}  // namespace

Site site_below(Site caller, std::uintptr_t pc) {
  Tables& all = tables();
  const Site site = all.slot(caller, pc).site;
  return site != 0 ? site : all.add(caller, pc);
}

Site site_here() {
  struct Trace {
    std::uintptr_t pcs[48];
    int count;
  } trace{};
  const auto add = [](void* data, std::uintptr_t pc) {
    Trace& found = *static_cast<Trace*>(data);
    found.pcs[found.count++] = pc + 1;
    return static_cast<int>(found.count == std::ssize(found.pcs));
  };
  backtrace_simple(program(), 0, add, ignore_error, &trace);
  Site site = 0;
  while (trace.count > 0) site = site_below(site, trace.pcs[--trace.count]);
  return site;
}

Site launching_site(bool is_cuda) { return is_cuda ? site_below(site_here(), past_kernel) : site_here(); }

const std::vector<Frame>& frames_of(Site site) {
  Tables& all = tables();
  const auto [entry, is_new] = all.frames.try_emplace(site);
  if (is_new && all.by_site[site].pc == past_kernel) {
    std::vector<Frame>& frames = entry->second;
    frames = frames_of(all.by_site[site].caller);
    const auto kernel = std::ranges::find_if(frames, &Frame::is_users);
    frames.erase(frames.begin(), kernel != frames.end() ? kernel + 1 : kernel);
    return frames;
  }
  for (; is_new && site != 0; site = all.by_site[site].caller) {
    if (is_in_c_library(all.by_site[site].pc)) continue;
    backtrace_pcinfo(program(), all.by_site[site].pc - 1, add_frame, ignore_error, &entry->second);
  }
  return entry->second;
}

const Frame* users_frame(Site site) {
  const std::vector<Frame>& frames = frames_of(site);
  const auto found = std::ranges::find_if(frames, &Frame::is_users);
  return found != frames.end() ? &*found : nullptr;
}

bool is_same_place(Site a, Site b) {
  if (a == b) return true;
  const auto is_same = [](const Frame& one, const Frame& other) {
    return one.line == other.line && one.file == other.file && !(one.is_users && has_alternatives(one.file, one.line));
  };
  return !frames_of(a).empty() && std::ranges::equal(frames_of(a), frames_of(b), is_same);
}

std::uintptr_t return_address_of(Site site) { return tables().by_site[site].pc; }

std::string line_text(const std::string& file, int line) { return file + ':' + std::to_string(line); }

}  // namespace tegel::check
