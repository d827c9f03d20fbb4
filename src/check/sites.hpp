#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Places in a program, and their source lines.
namespace tegel::check {

/// A code address together with the calls that led to it. 0 is the start of every chain.
using Site = std::uint32_t;

struct Frame {
  std::string file;
  int line = 0;
  /// The part of the path after "tegel/", for the library's own headers.
  std::string header;
  bool is_users = false;
};

struct Link {
  std::uintptr_t pc = 0;
  Site caller = 0;
  Site site = 0;
};

/// The site reached from `caller` at the return address `pc`.
Site site_below(Site caller, std::uintptr_t pc);

/// The caller's site, found by unwinding the stack.
Site site_here();

/// The same for a launch. In plain CUDA that leaves out the kernel's own frame, from which it is launched.
Site launching_site(bool is_cuda);

/// Innermost first, with inlined calls. The first use reads the program's debug information.
const std::vector<Frame>& frames_of(Site site);

/// The innermost frame outside the library and the system's headers, if there is one.
const Frame* users_frame(Site site);

/// Whether two sites are one call in the source, reached by the same calls, of which a compiler has made copies.
bool is_same_place(Site a, Site b);

/// The address to which a site's hook returns.
std::uintptr_t return_address_of(Site site);

/// "FILE:LINE".
std::string line_text(const std::string& file, int line);

/// The calls that a thread is in. Sites are made only for those under which something happens.
class CallStack {
 public:
  void clear() { depth_ = 0; }
  void enter(std::uintptr_t pc) {
    const int at = depth_++;
    if (at >= most || calls_[at].pc == pc) return;
    calls_[at].pc = pc;
    if (known_ > at) known_ = at;
  }
  void leave() { --depth_; }
  int depth() const { return depth_; }

  Site site(std::uintptr_t pc) {
    const Link& recent = recent_[pc / 4 % std::size(recent_)];
    return known_ >= depth_ && recent.pc == pc && recent.caller == above(depth_) ? recent.site : find_site(pc);
  }

 private:
  [[gnu::noinline]] Site find_site(std::uintptr_t pc) {
    const int depth = depth_ < most ? depth_ : most;
    for (; known_ < depth; ++known_) calls_[known_].site = site_below(above(known_), calls_[known_].pc);
    auto& recent = recent_[pc / 4 % std::size(recent_)];
    if (recent.pc != pc || recent.caller != above(depth)) recent = {pc, above(depth), site_below(above(depth), pc)};
    return recent.site;
  }

  static constexpr int most = 96;
  Site above(int depth) const { return depth > 0 ? calls_[depth - 1].site : 0; }

  static inline Link recent_[256];
  int depth_ = 0;
  int known_ = 0;
  struct {
    std::uintptr_t pc;
    Site site;
  } calls_[most]{};
};

}  // namespace tegel::check
