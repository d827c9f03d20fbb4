#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "exchange.hpp"
#include "gradients.hpp"
#include "host.hpp"
#include "values.hpp"

namespace tegel::python {

/// Reads a call's arguments, by the families of python/tegel/_family.py.
class Arrays {
 public:
  Arrays(nb::dict families, nb::object learn) : families_(std::move(families)), learn_(std::move(learn)) {}

  /// Sets the call's stream, its allocator and whether it waits. Where it throws, the call's culprit is the position.
  void choose_stream(const nb::list& objects, Call& call) const {
    nb::handle asked;
    int precedence = -1;
    std::int64_t stream = 0;
    call.culprit = -1;
    for (const nb::handle object : objects) {
      ++call.culprit;
      const nb::handle family = family_of(object);
      if (family.is_none() || family.is(asked) || member(family, stream_of).is_none()) continue;
      asked = family;
      const std::optional<std::int64_t> own = own_stream(family, object);
      if (!own) continue;
      // An array whose library works on another stream could be read or freed there too early.
      call.waits = call.waits || *own < 0 || (precedence >= 0 && *own != stream);
      if (const int rank = nb::cast<int>(member(family, precedence_of)); rank > precedence) {
        stream = std::max<std::int64_t>(*own, 0);
        precedence = rank;
        call.allocator = allocator_of(member(family, allocate));
      }
    }
    call.stream = reinterpret_cast<void*>(stream);
  }

  /// Like `read_value`, for any object. What keeps its memory is appended to `objects`.
  int read(nb::list& objects, int position, void* stream, Value& value, Gradients& gradients) const {
    const nb::object object = objects[position];
    const nb::handle family = family_of(object);
    if (family.is_none()) return read_value(object, value);
    int gpu = -1;
    if (DLTensor tensor; describe_quickly(family, object, tensor)) {
      gpu = read_description(tensor, value);
    } else {
      const nb::object exported = member(family, capsule_of)(object, reinterpret_cast<std::int64_t>(stream));
      objects.append(exported);
      gpu = read_value(exported, value);
    }
    if (value.kind == Kind::tensor) gradients.add_array(position, member(family, autograd));
    return gpu;
  }

  /// Whether its library describes it in C, as values that lie in memory.
  bool is_plain(nb::handle array) const {
    DLTensor tensor;
    return describe_quickly(family_of(array), array, tensor);
  }

  /// Shows the garbage collector what this holds.
  int traverse(visitproc visit, void* arg) const {
    Py_VISIT(families_.ptr());
    Py_VISIT(learn_.ptr());
    return 0;
  }

 private:
  enum Member { capsule_of, stream_of, precedence_of, exchange_of, is_lazy, offset_of, autograd, allocate };

  static nb::handle member(nb::handle family, Member which) { return PyTuple_GetItem(family.ptr(), which); }

  /// False for an array that must go the long way, which names the cause if it is unfit.
  static bool describe_quickly(nb::handle family, nb::handle array, DLTensor& tensor) {
    const Exchange exchange(member(family, exchange_of));
    if (!exchange || member(family, is_lazy)(array).is(Py_True) || !exchange.describe(array, tensor)) {
      return false;
    }
    constexpr std::uintptr_t beyond_any_offset = std::uintptr_t{1} << 40;
    const auto address = reinterpret_cast<std::uintptr_t>(tensor.data);
    if (address >= beyond_any_offset) return true;
    const auto offset = nb::cast<std::uintptr_t>(member(family, offset_of)(array)) * (tensor.dtype.bits / 8);
    // That call may have run Python, so the array is described anew.
    return address > offset && exchange.describe(array, tensor);
  }

  static std::optional<std::int64_t> own_stream(nb::handle family, nb::handle array) {
    const Exchange exchange(member(family, exchange_of));
    if (DLTensor tensor; exchange.describe(array, tensor)) {
      if (tensor.device.device_type != kDLCUDA) return std::nullopt;
      return exchange.stream_on(tensor.device);
    }
    const nb::object answer = member(family, stream_of)(array);
    return answer.is_none() ? std::nullopt : std::optional(nb::cast<std::int64_t>(answer));
  }

  /// The dictionary keeps it alive.
  nb::handle family_of(nb::handle value) const {
    const nb::handle known = PyDict_GetItem(families_.ptr(), value.type().ptr());
    return known.is_valid() ? known : nb::handle(learn_(value).ptr());
  }

  nb::dict families_;
  nb::object learn_;
};

}  // namespace tegel::python
