// The part of a call that Python would be too slow for. python/tegel/_core.pyi describes it.
#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <unordered_map>

#include "arrays.hpp"
#include "results.hpp"

namespace tegel::python {
namespace {

using hooks::exported::Mode;

/// Messages quote paths and source lines, which need not be UTF-8.
nb::object text_of(const char* text) {
  return nb::steal(PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "backslashreplace"));
}

/// A library is never closed, since the GPU or a worker thread may still be running its code.
nb::list open_library(const nb::bytes& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    PyErr_SetObject(PyExc_OSError, text_of(dlerror()).ptr());
    throw nb::python_error();
  }
  const auto last = reinterpret_cast<const Function* (*)(const hooks::Host*)>(dlsym(library, "tegel_exports"));
  nb::list functions;
  for (const Function* f = last != nullptr ? last(&host) : nullptr; f != nullptr; f = f->previous) {
    functions.insert(0, nb::make_tuple(text_of(f->name), text_of(f->parameters),
                                       reinterpret_cast<std::uintptr_t>(f->entry), f->count, f->outputs, f->is_kernel));
  }
  return functions;
}

bool is_packed(const Value& value, bool is_last_fastest) {
  std::uint64_t packed = 1;
  bool fits = true;
  for (int i = 0; i < value.rank; ++i) {
    const int axis = is_last_fastest ? value.rank - 1 - i : i;
    fits &= value.shape[axis] == 1 || static_cast<std::uint64_t>(value.strides[axis]) == packed;
    packed *= value.shape[axis];
  }
  return fits || packed == 0;
}

const char* layout_of(const Value& value) {
  return is_packed(value, true) ? "RowMajor" : is_packed(value, false) ? "ColMajor" : "Strided";
}

/// Appends all that `describe` tells of a value.
void add_to_key(std::string& key, const Value& value, bool is_constant) {
  key += static_cast<char>(value.kind);
  if (value.kind == Kind::tensor) {
    key += {static_cast<char>(value.dtype), static_cast<char>(value.rank), layout_of(value)[0],
            static_cast<char>(value.is_read_only)};
  } else if (is_constant && (value.kind == Kind::integer || value.kind == Kind::boolean)) {
    key.append(reinterpret_cast<const char*>(&value.integer), sizeof value.integer);
  }
}

nb::object describe(const Value& value) {
  if (value.kind == Kind::integers) return nb::list();
  if (value.kind != Kind::tensor) return result_of(value);
  const Dtype& dtype = dtypes[value.dtype];
  return nb::make_tuple(dtype.name, dtype.spelling, value.rank, layout_of(value), value.is_read_only);
}

std::string device_name(int gpu) { return gpu < 0 ? "cpu" : "cuda:" + std::to_string(gpu); }

class Dispatcher {
 public:
  Dispatcher(int count, std::uint64_t constants, std::uint64_t outputs, bool checks, const nb::dict& families,
             const nb::object& learn)
      : count_(count), constants_(constants), outputs_(outputs), checks_(checks), arrays_(families, learn) {
    if (count > most_arguments) throw nb::type_error("an exported function has at most 64 parameters");
  }

  /// Takes the arguments as Python's vectorcall gives them.
  nb::object bind_and_call(nb::handle owner, PyObject* const* arguments, Py_ssize_t count, nb::handle names) {
    nb::list objects;
    for (Py_ssize_t i = 0; i < count; ++i) objects.append(nb::handle(arguments[i]));
    bool checks = checks_;
    bool waits = false;
    std::optional<nb::dict> named;
    for (Py_ssize_t i = 0; names.is_valid() && i < PyTuple_Size(names.ptr()); ++i) {
      PyObject* const name = PyTuple_GetItem(names.ptr(), i);
      const nb::handle value = arguments[count + i];
      if (PyUnicode_CompareWithASCIIString(name, "check") == 0) {
        if (!value.is_none()) checks = static_cast<bool>(nb::bool_(value));
      } else if (PyUnicode_CompareWithASCIIString(name, "wait") == 0) {
        waits = static_cast<bool>(nb::bool_(value));
      } else {
        (named ? *named : named.emplace())[nb::handle(name)] = value;
      }
    }
    if (named || count != count_)
      objects = nb::cast<nb::list>(owner.attr("_bind")(objects, named.value_or(nb::dict())));
    return call(owner, objects, checks, waits, Mode::run);
  }

  /// Takes all arguments but the outputs, which stand together, and makes and returns those.
  nb::object into_new(nb::handle owner, nb::handle describe, const nb::tuple& given) {
    const int first = std::countr_zero(outputs_), end = first + std::popcount(outputs_);
    if (static_cast<int>(given.size()) != count_ - (end - first)) throw nb::type_error("wrong number of arguments");
    nb::list objects;
    for (int i = 0; i < count_; ++i)
      objects.append(i < first ? given[i] : (i < end ? nb::none() : nb::object(given[i - (end - first)])));
    Value values[most_arguments];
    Call call{values, count_, -1, nullptr, {}, false, Mode::run, {}, -1, nullptr};
    Gradients untracked(objects, 0);
    read(owner, objects, values, call, false, untracked);
    const nb::tuple makers = results_.makers_for(describe, given, std::span(values, count_), call.gpu);
    nb::list made;
    for (int i = first; i < end; ++i) {
      if (const nb::object maker = makers[i - first]; !maker.is_none()) {
        objects[i] = Results::make(maker);
        arrays_.read(objects, i, call.stream, values[i], untracked);
      }
      made.append(objects[i]);
    }
    run(owner, call, false, untracked);
    return made.size() == 1 ? nb::object(made[0]) : nb::object(nb::tuple(made));
  }

  /// Whether any of the arguments before the outputs requires a gradient. None unless each is None, or a plain tensor
  /// of one of the two types.
  nb::object requires_grad(const nb::tuple& given, nb::handle tensor, nb::handle parameter) const {
    static PyObject* const member = PyUnicode_InternFromString("requires_grad");
    bool any = false;
    for (int i = 0; i < std::countr_zero(outputs_); ++i) {
      const nb::object input = given[i];
      if (input.is_none()) continue;
      if (!(input.type().is(tensor) || input.type().is(parameter)) || !arrays_.is_plain(input)) return nb::none();
      any = any || nb::getattr(input, member).is(Py_True);
    }
    return nb::bool_(any);
  }

  nb::object measure(nb::handle owner, nb::list objects, int mode) {
    return call(owner, objects, static_cast<Mode>(mode) == Mode::profile, true, static_cast<Mode>(mode));
  }

  /// Each argument as `describe` tells it, each one's shape, and their GPU.
  nb::object inspect(nb::handle owner, nb::list objects) {
    Value values[most_arguments];
    Call call{values, count_, -1, nullptr, {}, false, Mode::run, {}, -1, nullptr};
    Gradients gradients(objects, outputs_);
    read(owner, objects, values, call, false, gradients);
    nb::list described;
    nb::list shapes;
    for (const Value& value : std::span(values, count_)) {
      described.append(describe(value));
      nb::list shape;
      for (int axis = 0; value.kind == Kind::tensor && axis < value.rank; ++axis) shape.append(value.shape[axis]);
      shapes.append(shape);
    }
    return nb::make_tuple(described, shapes, call.gpu);
  }

  /// `learn` reaches the package's globals, and through them often the program's. A cycle that the collector could not
  /// see would keep all of those from being finalised at exit, unflushed files among them.
  static int traverse(PyObject* self, visitproc visit, void* arg) {
    Py_VISIT(Py_TYPE(self));
    if (!nb::inst_ready(self)) return 0;
    const Dispatcher& dispatcher = *nb::inst_ptr<Dispatcher>(self);
    const int stopped = dispatcher.arrays_.traverse(visit, arg);
    return stopped != 0 ? stopped : dispatcher.results_.traverse(visit, arg);
  }

 private:
  /// The owner raises for an argument that cannot be taken.
  void read(nb::handle owner, nb::list& objects, Value* values, Call& call, bool checks, Gradients& gradients) {
    try {
      arrays_.choose_stream(objects, call);
      read_arguments(objects, values, call, checks, gradients);
      gradients.demand_untracked(call.culprit);
    } catch (const nb::python_error& error) {
      owner.attr("_refuse")(call.culprit, error.value());
    } catch (const Refusal& refusal) {
      owner.attr("_conclude")(static_cast<int>(refusal.status), call.culprit, refusal.message.c_str());
    }
  }

  nb::object call(nb::handle owner, nb::list& objects, bool checks, bool waits, Mode mode) {
    Value values[most_arguments];
    Call call{values, count_, -1, nullptr, {}, waits, mode, {}, -1, nullptr};
    Gradients gradients(objects, outputs_);
    read(owner, objects, values, call, checks, gradients);
    return run(owner, call, checks, gradients);
  }

  nb::object run(nb::handle owner, Call& call, bool checks, const Gradients& gradients) {
    const Entry entry = find_entry(owner, call.arguments, count_, call.gpu >= 0, checks);
    Status status = Status::done;
    std::string earlier_fault;
    {
      const nb::gil_scoped_release others_may_run;
      if (call.gpu >= 0) earlier_fault = take_fault(call.gpu);
      if (earlier_fault.empty()) status = entry(call);
    }
    if (!earlier_fault.empty()) {
      const std::string message = "an earlier kernel on " + device_name(call.gpu) + " failed: " + earlier_fault;
      return owner.attr("_conclude")(static_cast<int>(Status::kernel), -1, text_of(message.c_str()));
    }
    std::optional<nb::python_error> raised;
    if (PyErr_Occurred() != nullptr) raised.emplace();
    // A call that failed may have written too, unless it never began.
    if (call.culprit < 0) gradients.bump_versions();
    if (raised) throw nb::python_error(std::move(*raised));
    if (call.mode == Mode::profile && status == Status::done) return text_of(call.message);
    if (call.message != nullptr) owner.attr("_conclude")(static_cast<int>(status), call.culprit, text_of(call.message));
    return result_of(call.result);
  }

  void read_arguments(nb::list& objects, Value* values, Call& call, bool checks, Gradients& gradients) const {
    bool has_device = false;
    for (call.culprit = 0; call.culprit < call.count; ++call.culprit) {
      Value& value = values[call.culprit];
      const int gpu = arrays_.read(objects, call.culprit, call.stream, value, gradients);
      if (value.kind != Kind::tensor) continue;
      if (checks && gpu >= 0) {
        throw Refusal{Status::device, "it lies on " + device_name(gpu) +
                                          ", but the checker runs on the CPU; pass a copy that is there"};
      }
      if (has_device && gpu != call.gpu) {
        throw Refusal{Status::device,
                      "it lies on " + device_name(gpu) + ", but the arrays before it on " + device_name(call.gpu)};
      }
      has_device = true;
      call.gpu = gpu;
    }
    call.culprit = -1;
  }

  Entry find_entry(nb::handle owner, const Value* values, int count, bool on_gpu, bool checks) {
    std::string key{static_cast<char>(on_gpu), static_cast<char>(checks)};
    for (int i = 0; i < count; ++i) add_to_key(key, values[i], (constants_ >> i & 1) != 0);
    if (const auto found = entries_.find(key); found != entries_.end()) return found->second;
    nb::list described;
    std::for_each(values, values + count, [&](const Value& value) { described.append(describe(value)); });
    const auto entry =
        reinterpret_cast<Entry>(nb::cast<std::uintptr_t>(owner.attr("_build")(described, on_gpu, checks)));
    return entries_[key] = entry;
  }

  int count_;
  std::uint64_t constants_;
  std::uint64_t outputs_;
  bool checks_;
  Arrays arrays_;
  Results results_;
  std::unordered_map<std::string, Entry> entries_;
};

/// Function.__call__. Written in Python, it would take a quarter of a call's time.
PyObject* call_function(PyObject* owner, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  try {
    static PyObject* const member = PyUnicode_InternFromString("_dispatcher");
    const nb::object dispatcher = nb::getattr(owner, member);
    return nb::cast<Dispatcher&>(dispatcher).bind_and_call(owner, arguments, count, names).release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

nb::object call_method(nb::handle type) {
  static PyMethodDef method{
      "__call__", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_function)),
      METH_FASTCALL | METH_KEYWORDS,
      "__call__($self, /, *args, check=None, wait=False, **kwargs)\n--\n\n"
      "`check` runs it under the checker. `wait` waits for the GPU, and raises its kernels' faults."};
  return nb::steal(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &method));
}

}  // namespace
}  // namespace tegel::python

NB_MODULE(_core, module) {
  using namespace tegel::python;
  // Functions live in other modules' globals, and so often outlast this module.
  nb::set_leak_warnings(false);
  module.attr("version") = TEGEL_VERSION;
  module.def("open_library", open_library);
  module.def("call_method", call_method);
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(Dispatcher::traverse)}, {0, nullptr}};
  nb::class_<Dispatcher>(module, "Dispatcher", nb::type_slots(slots))
      .def(nb::init<int, std::uint64_t, std::uint64_t, bool, const nb::dict&, const nb::object&>())
      .def("into_new", &Dispatcher::into_new)
      .def("requires_grad", &Dispatcher::requires_grad)
      .def("measure", &Dispatcher::measure)
      .def("inspect", &Dispatcher::inspect);
}
