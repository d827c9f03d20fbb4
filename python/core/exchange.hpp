#pragma once

#include <dlpack/dlpack.h>
#include <nanobind/nanobind.h>

#include <cstdint>

namespace tegel::python {

namespace nb = nanobind;

/// DLPack's C functions that describe a library's arrays, with no capsule and no Python.
class Exchange {
 public:
  /// From a type's `__dlpack_c_exchange_api__`. If that is none that this can use, it describes nothing.
  explicit Exchange(nb::handle capsule) {
    constexpr const char* name = "dlpack_exchange_api";
    if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return;
    const auto* table = static_cast<const DLPackExchangeAPI*>(PyCapsule_GetPointer(capsule.ptr(), name));
    if (table->header.version.major == DLPACK_MAJOR_VERSION && table->dltensor_from_py_object_no_sync != nullptr) {
      table_ = table;
    }
  }

  explicit operator bool() const { return table_ != nullptr; }

  /// Whether the library can describe the array. The description lasts only until Python next runs.
  bool describe(nb::handle array, DLTensor& tensor) const {
    if (table_ == nullptr) return false;
    if (table_->dltensor_from_py_object_no_sync(array.ptr(), &tensor) == 0) return true;
    PyErr_Clear();
    return false;
  }

  std::int64_t stream_on(const DLDevice& device) const {
    void* stream = nullptr;
    if (table_->current_work_stream(device.device_type, device.device_id, &stream) != 0) throw nb::python_error();
    return reinterpret_cast<std::int64_t>(stream);
  }

 private:
  const DLPackExchangeAPI* table_ = nullptr;
};

}  // namespace tegel::python
