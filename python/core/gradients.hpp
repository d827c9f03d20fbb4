#pragma once

#include <bit>

#include "values.hpp"

namespace tegel::python {

/// A call's arguments that autograd tracks, treated by the Autograd of python/tegel/_torch_tensors.py.
class Gradients {
 public:
  /// `objects` are the call's arguments, and `outputs` has a bit for each that the function may write.
  Gradients(const nb::list& objects, std::uint64_t outputs) : objects_(objects), outputs_(outputs) {}

  /// `autograd` is None for an array of any other library.
  void add_array(int position, nb::handle autograd) {
    arrays_ |= std::uint64_t{1} << position;
    if (autograd.is_none()) return;
    autograd_ = autograd;
    tracked_ |= std::uint64_t{1} << position;
  }

  /// Throws where the call would lose a gradient; `culprit` is then the position. Python sees only doubtful tensors.
  void demand_untracked(int& culprit) const {
    if (tracked_ == 0 || (arrays_ & outputs_) == 0) return;
    const bool records = member(is_grad_enabled)().is(Py_True);
    if (!records && member(is_inference_mode)().is(Py_True)) return;
    static PyObject* const level = PyUnicode_InternFromString("_current_level");
    static PyObject* const requires_grad = PyUnicode_InternFromString("requires_grad");
    const bool may_be_dual = nb::cast<int>(nb::getattr(member(forward_ad), level)) >= 0;
    for (std::uint64_t rest = tracked_; rest != 0; rest &= rest - 1) {
      culprit = std::countr_zero(rest);
      const nb::object tensor = objects_[culprit];
      const bool is_written = (outputs_ >> culprit & 1) != 0;
      if (may_be_dual || (records && nb::getattr(tensor, requires_grad).is(Py_True)) ||
          (is_written && member(is_inference)(tensor).is(Py_True))) {
        member(demand)(tensor, is_written);
      }
    }
    culprit = -1;
  }

  /// Makes a backward pass that saved one of the outputs raise.
  void bump_versions() const {
    std::uint64_t rest = tracked_ & outputs_;
    if (rest == 0) return;
    nb::list written;
    for (; rest != 0; rest &= rest - 1) written.append(objects_[std::countr_zero(rest)]);
    member(increment_versions)(written);
  }

 private:
  enum Member { is_grad_enabled, is_inference_mode, forward_ad, is_inference, demand, increment_versions };

  nb::handle member(Member which) const { return PyTuple_GetItem(autograd_.ptr(), which); }

  const nb::list& objects_;
  std::uint64_t outputs_;
  std::uint64_t arrays_ = 0;
  std::uint64_t tracked_ = 0;
  nb::handle autograd_;
};

}  // namespace tegel::python
