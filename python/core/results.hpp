#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "values.hpp"

namespace tegel::python {

/// How a function's new outputs are made. Python works that out once for each set of layouts and options.
class Results {
 public:
  /// `describe` takes the arguments but the outputs, and gives for each output None, or a function and its arguments.
  nb::tuple makers_for(nb::handle describe, const nb::tuple& given, std::span<const Value> values, int gpu) {
    std::string key;
    key.reserve(512);
    const auto add = [&](const auto* first, int count = 1) {
      key.append(reinterpret_cast<const char*>(first), count * sizeof *first);
    };
    const void* const library = given[0].type().ptr();
    add(&library);
    add(&gpu);
    for (const Value& value : values) {
      add(&value.kind);
      if (value.kind == Kind::integer || value.kind == Kind::boolean) add(&value.integer);
      if (value.kind == Kind::integers || value.kind == Kind::tensor) add(&value.rank), add(value.shape, value.rank);
      if (value.kind == Kind::tensor) add(&value.dtype), add(value.strides, value.rank);
    }
    if (const auto found = known_.find(key); found != known_.end()) return found->second;
    auto makers = nb::cast<nb::tuple>(describe(*given));
    if (known_.size() >= capacity) known_.clear();
    return known_[key] = makers;
  }

  static nb::object make(nb::handle maker) {
    PyObject* const made = PyObject_Call(PyTuple_GetItem(maker.ptr(), 0), PyTuple_GetItem(maker.ptr(), 1), nullptr);
    if (made == nullptr) throw nb::python_error();
    return nb::steal(made);
  }

  /// Shows the garbage collector what this holds.
  int traverse(visitproc visit, void* arg) const {
    for (const auto& entry : known_) Py_VISIT(entry.second.ptr());
    return 0;
  }

 private:
  static constexpr std::size_t capacity = 256;
  std::unordered_map<std::string, nb::tuple> known_;
};

}  // namespace tegel::python
