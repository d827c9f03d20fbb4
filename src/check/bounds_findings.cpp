#include <algorithm>
#include <csignal>

#include "host_memory.hpp"
#include "report_format.hpp"
#include "reporter.hpp"

// The words for an access, or another step of a thread, that is wrong by itself.
namespace tegel::check {

using detail::text;

void Reporter::outside_tensor(Thread& t, Site site, std::uintptr_t data, const Index* coordinate, const Index* shape,
                              int rank) {
  const Access access{data, 0, Action::read, site};
  report(t, Problem::bounds, access, 0, [&] {
    const std::vector<Index> at(coordinate, coordinate + rank);
    const std::vector<Index> ends(shape, shape + rank);
    int axis = 0;
    while (at[axis] >= 0 && at[axis] < ends[axis]) ++axis;
    const std::string extent = (rank == 1 ? "extent " : "extents ") + list_text(ends);
    const std::string where = rank == 1 ? "" : text(" on axis ", axis);

    int whole = 0;
    for (int n = 1; n < std::ssize(launch_.parameters) && whole == 0; ++n) {
      if (memory_.data_of(n, memory_.home_of(data, *t.block)) == data && launch_.parameters[n].shape == ends) whole = n;
    }
    Location location{"", at, ""};
    if (whole != 0) {
      location = element_of(whole, at, site);
      location.text += " is outside its " + extent + where;
    } else {
      // An empty tile may start past the end of its tensor.
      const Extent near = memory_.extent_near(data, *t.block);
      int n = memory_.parameter_at(data, *t.block, Action::read);
      if (n == 0) n = near.buffer != nullptr ? parameter_over(*near.buffer, *t.block, Action::read) : near.parameter;
      location.tensor = n != 0 ? name_of(n, site) : (near.buffer != nullptr ? buffer_text(*near.buffer) : "");
      const bool is_local = data - t.strand->stack < t.strand->stack_bytes;
      const std::string view =
          location.tensor.empty() ? (is_local ? "a local tensor" : "a view") : "a view of " + location.tensor;
      location.text =
          text("index ", list_text(at), " is outside the ", extent, " of ", view, rank == 1 ? "" : ",", where);
    }

    const Index wrapped = at[axis] - (Index{1} << 32);
    std::string fix = text("guard the access with `if (i < ",
                           whole != 0 && location.text.starts_with(location.tensor) ? location.tensor : "tensor",
                           ".extent(", axis, "))`, or use load and store, which know the edge");
    if (at[axis] < 0) fix = "keep the index at 0 or more, or use load with fill, clamped or wrapped";
    if (wrapped < 0 && wrapped >= -65536) {
      fix = text(at[axis], " looks like an unsigned ", wrapped, "; compute the index in a signed type");
    }
    return about(location, "out-of-bounds", location.text, {fix});
  });
}

void Reporter::outside_memory(Thread& t, const Access& access, const Extent& extent, bool is_stopped) {
  has_stopped_thread_ |= is_stopped;
  report(t, Problem::bounds, access, 0, [&] {
    const std::string deed = text("thread ", t.number, " ", verb_of(access.action), " ",
                                  access.bytes > 0 ? counted(static_cast<Index>(access.bytes), "byte") : "memory");
    std::vector<std::string> notes;
    Location location;
    if (extent.end == 0) {
      location.text = access.address < 4096 ? " through a null pointer" : " at an address that the kernel may not use";
      notes.emplace_back("check the pointer and its offset; a thread's locals may take at most 512 KiB");
    } else {
      const int n =
          extent.buffer != nullptr ? parameter_over(*extent.buffer, *t.block, access.action) : extent.parameter;
      location.tensor = n != 0 ? name_of(n, access.site) : buffer_text(*extent.buffer);
      const auto offset = static_cast<Index>(access.address - extent.begin);
      location.text = text(" at byte ", offset, " of ", n != 0 && extent.buffer != nullptr ? "the buffer of " : "",
                           location.tensor, ", which has ", extent.end - extent.begin);
      if (n != 0) {
        const auto bytes =
            static_cast<Index>(access.address - memory_.data_of(n, memory_.home_of(access.address, *t.block)));
        const Index size = launch_.parameters[n].element_bytes;
        const Index element = (bytes - (bytes < 0 ? size - 1 : 0)) / size;
        notes.push_back(launch_.cuda != nullptr ? text("that is element ", element, " of ", location.tensor)
                                                : text("that is element ", element, " from its data()"));
      }
      notes.emplace_back(
          worded("a raw pointer, or a view that is larger than its memory, has no bounds of its own; guard it",
                 "guard the index, and check that the memory's size was given in bytes"));
    }
    if (is_stopped) notes.emplace_back("the thread was stopped here");
    return about(location, "out-of-bounds", deed + location.text, notes);
  });
}

void Reporter::freed(Thread& t, const Access& access, const Allocation& buffer) {
  report(t, Problem::freed, access, 0, [&] {
    const Location location = location_of(t, access.address, access);
    return about(location, "use-after-free",
                 text("thread ", t.number, " ", verb_of(access.action), " ", location.text,
                      ", but its buffer was freed", at_text(buffer.freed)),
                 {"it was allocated" + at_text(buffer.allocated),
                  worded("a view owns nothing; keep its Buffer alive", "free memory only after its last use")});
  });
}

void Reporter::past_tile(Thread& t, const Access& access) {
  report(t, Problem::freed, access, 0, [&] {
    Location location = location_of(t, access.address, access);
    location.coordinate.clear();
    return about(location, "use-after-free",
                 text("thread ", t.number, " reads a tile of ", location.tensor, " after its step of the loop"),
                 {"a later load may take its place; keep the values in a Fragment, with load(blk, tile)"});
  });
}

void Reporter::misaligned(Thread& t, Site site, std::uintptr_t address, std::size_t alignment) {
  has_stopped_thread_ = true;
  const Access access{address, 0, Action::read, site};
  report(t, Problem::misaligned, access, 0, [&] {
    const bool is_local = address - t.strand->stack < t.strand->stack_bytes;
    const Location location = is_local ? Location{"", {}, "a local"} : location_of(t, address, access);
    return about(location, "misaligned",
                 text("an access at ", location.text, " needs alignment to ", alignment, " bytes, but has only ",
                      address & (0 - address)),
                 {worded("load_vector and store_vector take any address",
                         "a pointer to a wider type needs that type's alignment"),
                  "the thread was stopped here"});
  });
}

void Reporter::unwritten(Thread& t, const Access& access, std::uintptr_t byte) {
  report(t, Problem::unwritten, access, 0, [&] {
    const Location location = location_of(t, byte, access);
    const std::string part = byte == access.address ? "which" : text("of which byte ", byte - access.address);
    return about(location, "uninitialized",
                 text("thread ", t.number, " ", access.action == Action::atomic_write ? "updates" : "reads", " ",
                      location_of(t, access.address, access).text, ", ", part, " was never written"),
                 {allocation_at(byte) == nullptr
                      ? "shared memory starts out undefined in every block; write it first, then pass a barrier"
                      : worded("allocate leaves a buffer undefined; upload to it or fill it first",
                               "new memory is undefined; copy to it or use cudaMemset first")});
  });
}

void Reporter::refused(Thread& t, const std::string& message, bool by_require) {
  has_stopped_thread_ = true;
  report(t, Problem::refused, {0, 0, Action::read, t.site}, 0, [&] {
    // The library refuses only shapes, coordinates and alignments in a kernel.
    const char* const kind = message.find("align") != message.npos ? "misaligned" : "out-of-bounds";
    const std::size_t start = by_require ? message.find("a requirement failed") : 0;
    return about({}, by_require ? "requirement" : kind, message.substr(start == message.npos ? 0 : start),
                 {"the thread was stopped here"});
  });
}

void Reporter::host_memory(Thread& t, const Access& access) {
  report(t, Problem::host, access, 0, [&] {
    Location location;
    const int n = memory_.pointer_to(access.address - 4096, 4097);
    if (n > 0) location.tensor = name_of(n, access.site);
    const char* fix =
        worded("upload the values, and pass their buffer", "pass memory from cudaMalloc, and fill it with cudaMemcpy");
    if (n == 0) fix = "the kernel's object holds a pointer, a reference or `this`; capture values, or `*this`";
    if (n < 0 && segment_of(access.address) != Segment::none) fix = "pass a global variable's value as an argument";
    if (variable_at(access.address) != nullptr)
      fix = "on the host, a __device__ variable's address comes from cudaGetSymbolAddress";
    return about(location, "host-access",
                 text("thread ", t.number, " ", verb_of(access.action), " host memory", n > 0 ? " through " : "",
                      location.tensor),
                 {std::string("that works only on the CPU; ") + fix});
  });
}

void Reporter::divided_by_zero(Thread& t, Site site) {
  has_stopped_thread_ = true;
  report(t, Problem::crashed, {0, 0, Action::read, site}, 0, [&] {
    return about({}, "division-by-zero", text("thread ", t.number, " divides an integer by 0, or the lowest one by -1"),
                 {"a GPU goes on with an arbitrary value; guard the division", "the thread was stopped here"});
  });
}

void Reporter::failed(Thread& t, Site site, const std::string& deed) {
  has_stopped_thread_ = true;
  report(t, Problem::crashed, {0, 0, Action::read, site}, 0,
         [&] { return about({}, "crash", text("thread ", t.number, " ", deed), {"the thread was stopped here"}); });
}

void Reporter::crashed(Thread& t, Site site, int signal) {
  report(t, Problem::crashed, {0, 0, Action::read, site}, 0, [&] {
    const char* const deed = signal == SIGABRT ? " aborts, as a failed assert does" : " runs into a trap";
    return about({}, "crash", text("thread ", t.number, deed), {"the launch ends here"});
  });
}

void Reporter::out_of_memory(Index shadow_bytes) {
  const Index sample = ledger_.options.sample;
  Finding finding = about({}, "out-of-memory", "the checker has no memory left for this launch",
                          {text("its shadow memory had grown to ", shadow_bytes >> 20, " MiB"),
                           sample == 0 ? "check some of the blocks with --sample N or TEGEL_CHECK_SAMPLE"
                                       : text("try a smaller problem, or a --sample below ", sample)});
  finding.kernel = launch_.kernel;
  finding.parties = {{line_of(launched_).file, line_of(launched_).line, ""}};
  finding.count = 1;
  tegel_finding(to_string(finding).c_str());
  ledger_.add("out-of-memory" + line_text_of(launched_), std::move(finding));
}

}  // namespace tegel::check
