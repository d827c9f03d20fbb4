#pragma once

#include <algorithm>
#include <utility>

#include "values.hpp"

namespace tegel::python {

/// Turns a call's arrays into DLPack capsules, by the families of python/tegel/_arrays.py.
class Arrays {
 public:
  Arrays(nb::dict families, nb::object learn) : families_(std::move(families)), learn_(std::move(learn)) {}

  /// Replaces the arrays among `objects`, and sets the call's stream and whether it waits. Where it throws, the call's
  /// culprit is the position.
  void export_all(const nb::list& objects, Call& call) const {
    const int count = static_cast<int>(objects.size());
    nb::handle families[most_arguments];
    nb::handle asked;
    std::int64_t stream = 0;
    int precedence = -1;
    for (call.culprit = 0; call.culprit < count; ++call.culprit) {
      const nb::object value = objects[call.culprit];
      const nb::handle family = families[call.culprit] = family_of(value);
      if (family.is_none() || family.is(asked) || member(family, stream_of).is_none()) continue;
      asked = family;
      const nb::object answer = member(family, stream_of)(value);
      if (answer.is_none()) continue;
      const auto own = nb::cast<std::int64_t>(answer);
      // An array whose library works on another stream could be read or freed there too early.
      call.waits = call.waits || own < 0 || (precedence >= 0 && own != stream);
      if (const int rank = nb::cast<int>(member(family, precedence_of)); rank > precedence) {
        stream = std::max<std::int64_t>(own, 0);
        precedence = rank;
      }
    }
    const nb::int_ chosen(stream);
    for (call.culprit = 0; call.culprit < count; ++call.culprit) {
      const nb::handle family = families[call.culprit];
      if (!family.is_none()) objects[call.culprit] = member(family, capsule_of)(objects[call.culprit], chosen);
    }
    call.culprit = -1;
    call.stream = reinterpret_cast<void*>(stream);
  }

  /// Shows the garbage collector what this holds.
  int traverse(visitproc visit, void* arg) const {
    Py_VISIT(families_.ptr());
    Py_VISIT(learn_.ptr());
    return 0;
  }

 private:
  enum Member { capsule_of, stream_of, precedence_of };

  static nb::handle member(nb::handle family, Member which) { return PyTuple_GetItem(family.ptr(), which); }

  /// The dictionary keeps it alive.
  nb::handle family_of(nb::handle value) const {
    const nb::handle known = PyDict_GetItem(families_.ptr(), value.type().ptr());
    return known.is_valid() ? known : nb::handle(learn_(value).ptr());
  }

  nb::dict families_;
  nb::object learn_;
};

}  // namespace tegel::python
