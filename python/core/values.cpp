#include "values.hpp"

#include <cstring>

namespace tegel::python {
namespace {

void read_integer(nb::handle object, Value& value) {
  int overflow = 0;
  value.kind = Kind::integer;
  value.integer = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  value.real = static_cast<double>(value.integer);
  if (overflow == 0) return;
  const unsigned long long large = PyLong_AsUnsignedLongLong(object.ptr());
  if (PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    throw Refusal{Status::argument, "the integer does not fit 64 bits"};
  }
  value.kind = Kind::large;
  value.integer = static_cast<std::int64_t>(large);
  value.real = static_cast<double>(large);
}

void read_integers(const nb::list& list, Value& value) {
  if (list.size() > most_axes) throw Refusal{Status::argument, "a list has at most 8 integers"};
  value.kind = Kind::integers;
  value.rank = 0;
  for (const nb::handle item : list) {
    if (!nb::try_cast(item, value.shape[value.rank++])) throw Refusal{Status::argument, "an item does not fit int64"};
  }
}

int dtype_named(const char* name) {
  for (const Dtype& dtype : dtypes) {
    if (std::strcmp(dtype.name, name) == 0) return static_cast<int>(&dtype - dtypes);
  }
  return -1;
}

[[noreturn]] void refuse_dtype(const std::string& name) {
  std::string known;
  for (const Dtype& dtype : dtypes) known += std::string(known.empty() ? "" : ", ") + dtype.name;
  throw Refusal{Status::type, "its dtype is " + name + ", but must be one of " + known};
}

int read_dtype(const DLDataType& found, const char* true_name) {
  const int dtype = true_name != nullptr ? dtype_named(true_name) : find_dtype(found.code, found.bits);
  if (dtype >= 0 && found.lanes == 1) return dtype;
  if (true_name != nullptr) refuse_dtype(true_name);
  const bool is_complex = found.code == kDLComplex;
  refuse_dtype(is_complex ? "complex" + std::to_string(found.bits) : "DLPack's number " + std::to_string(found.code));
}

int gpu_of(const DLDevice& device) {
  const int type = device.device_type;
  if (type == kDLCPU || type == kDLCUDAHost) return -1;
  if (type == kDLCUDA || type == kDLCUDAManaged) return device.device_id;
  throw Refusal{Status::device, "it lies on DLPack's device type " + std::to_string(type) + ", not on cpu or cuda"};
}

const DLTensor& open_capsule(nb::handle capsule, Value& value) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    return static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"))->dl_tensor;
  }
  constexpr const char* name = "dltensor_versioned";
  const auto* versioned = static_cast<const DLManagedTensorVersioned*>(
      PyCapsule_IsValid(capsule.ptr(), name) != 0 ? PyCapsule_GetPointer(capsule.ptr(), name) : nullptr);
  if (versioned == nullptr || versioned->version.major != DLPACK_MAJOR_VERSION) {
    throw Refusal{Status::type, "its __dlpack__ gave no unused capsule of DLPack 0 or 1"};
  }
  // What is written to a copy would be lost.
  value.is_read_only |= (versioned->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) != 0;
  return versioned->dl_tensor;
}

int read_tensor(const DLTensor& tensor, const char* true_dtype, Value& value) {
  if (tensor.ndim > most_axes) {
    throw Refusal{Status::type, "it has " + std::to_string(tensor.ndim) + " axes, but may have at most 8"};
  }
  value.kind = Kind::tensor;
  value.dtype = read_dtype(tensor.dtype, true_dtype);
  value.data = tensor.data == nullptr ? nullptr : static_cast<char*>(tensor.data) + tensor.byte_offset;
  value.rank = tensor.ndim;
  std::uint64_t packed = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; packed *= tensor.shape[axis--]) {
    value.shape[axis] = tensor.shape[axis];
    value.strides[axis] = tensor.strides != nullptr ? tensor.strides[axis] : static_cast<std::int64_t>(packed);
  }
  return gpu_of(tensor.device);
}

int read_capsule(nb::handle capsule, const char* true_dtype, bool is_read_only, Value& value) {
  value.is_read_only = is_read_only;
  return read_tensor(open_capsule(capsule, value), true_dtype, value);
}

}  // namespace

int read_description(const DLTensor& tensor, Value& value) {
  value.is_read_only = false;
  return read_tensor(tensor, nullptr, value);
}

int read_value(nb::handle object, Value& value) {
  if (object.is_none()) {
    value.kind = Kind::none;
  } else if (PyBool_Check(object.ptr())) {
    value.kind = Kind::boolean;
    value.integer = static_cast<std::int64_t>(object.is(Py_True));
  } else if (PyLong_CheckExact(object.ptr())) {
    read_integer(object, value);
  } else if (PyFloat_CheckExact(object.ptr())) {
    value.kind = Kind::real;
    value.real = PyFloat_AsDouble(object.ptr());
  } else if (PyList_CheckExact(object.ptr())) {
    read_integers(nb::borrow<nb::list>(object), value);
  } else if (PyTuple_CheckExact(object.ptr())) {
    const auto parts = nb::borrow<nb::tuple>(object);
    const char* const dtype = parts[1].is_none() ? nullptr : nb::borrow<nb::str>(parts[1]).c_str();
    return read_capsule(parts[0], dtype, nb::cast<bool>(parts[2]), value);
  } else {
    return read_capsule(object, nullptr, false, value);
  }
  return -1;
}

nb::object result_of(const Value& value) {
  if (value.kind == Kind::boolean) return nb::bool_(value.integer != 0);
  if (value.kind == Kind::integer) return nb::int_(value.integer);
  if (value.kind == Kind::large) return nb::int_(static_cast<std::uint64_t>(value.integer));
  if (value.kind == Kind::real) return nb::float_(value.real);
  return nb::none();
}

}  // namespace tegel::python
