#include <algorithm>

#include "report_format.hpp"
#include "reporter.hpp"
#include "source_text.hpp"

// The words for what a thread does wrong with its own values.
namespace tegel::check {

using detail::text;

void Reporter::unset_local(Thread& t, const Access& access) {
  report(t, Problem::unset, access, 0, [&] {
    const char* const name = t.strand->unset.name_at(access.address);
    return about({name != nullptr ? name : "", {}, ""}, "uninitialized",
                 text("thread ", t.number, " reads a value", name != nullptr ? text(" of ", name) : "",
                      " that was never written"),
                 {"a variable that is declared without = or braces holds garbage; {} makes it zero"});
  });
}

void Reporter::unset_stored(Thread& t, const Access& access, std::uintptr_t byte) {
  report(t, Problem::unset, access, 0, [&] {
    const Location location = location_of(t, access.address, access);
    return about(location, "uninitialized",
                 text("thread ", t.number, " stores a local value in ", location.text, ", of which byte ",
                      byte - access.address, " was never written"),
                 {"give every lane or member a value; {} makes all zero"});
  });
}

void Reporter::outside_lanes(Thread& t, Site site, Index lane, int width) {
  report(t, Problem::bounds, {0, 0, Action::read, site}, 0, [&] {
    return about({"", {lane}, ""}, "out-of-bounds", text("lane ", lane, " is outside a vector of ", width),
                 {"keep the index at 0 or more, and below the width"});
  });
}

void Reporter::outside_array(Thread& t, Site site, Index index, const std::string& type, int column) {
  has_stopped_thread_ = true;
  report(t, Problem::bounds, {0, 0, Action::read, site}, 0, [&] {
    Location location{"", {index}, "an array"};
    const Frame& frame = line_of(site);
    for (const std::string& name : indexed_names(frame.file, frame.line, column)) {
      const auto is_pointer = [&](const Parameter& other) { return other.name == name && !other.is_shared; };
      if (&frame != frames_of(site).data() || std::ranges::any_of(launch_.parameters, is_pointer)) continue;
      location.text = location.tensor = name;
      break;
    }
    const std::size_t open = type.find('[');
    return about(location, "out-of-bounds",
                 text("index ", index, " is outside the extent ", type.substr(open + 1, type.find(']') - open - 1),
                      " of ", location.text),
                 {"guard the index, or make the array larger", "the thread was stopped here"});
  });
}

void Reporter::outside_fenced(Thread& t, const Access& access, const FencedArray& array) {
  report(t, Problem::bounds, access, 0, [&] {
    return about(
        {array.name, {}, ""}, "out-of-bounds",
        text("thread ", t.number, " ", verb(access.action), " ", counted(static_cast<Index>(access.bytes), "byte"),
             " at byte ", static_cast<Index>(access.address - array.address), " of ", array.name, ", which has ",
             array.bytes),
        {"a pointer to an array has no bounds of its own; guard the index, or make the array larger"});
  });
}

void Reporter::overflow(Thread& t, Site site, const std::string& operation, const std::string& type) {
  report(t, Problem::overflow, {0, 0, Action::read, site}, 0, [&] {
    return about(
        {}, "overflow", text(operation, " does not fit in ", type),
        {text("compute in ", worded("Index", "long long"), ", or in an unsigned type if it is meant to wrap")});
  });
}

}  // namespace tegel::check
