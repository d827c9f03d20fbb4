#pragma once

#include "tegel/runtime/buffer.hpp"

namespace TEGEL_NAMESPACE {

namespace detail {

inline void demand_no_trial() {
  if (hooks::trial == nullptr) return;
  refuse<Error>("tune cannot undo what a graph writes; tune the launches themselves, and capture them afterwards");
}

}  // namespace detail

/// Launches that `Queue::capture` recorded; on CUDA, a CUDA graph. It keeps the buffers that were freed during the
/// capture. Any others that its launches use must outlive it.
class Graph {
 public:
  /// Puts the recorded work on its queue.
  void replay() const {
    if (backend_->retired != nullptr) detail::refuse<Error>("a graph cannot be replayed during a capture");
    detail::demand_no_trial();
    recording_->replay();
  }

 private:
  friend class Queue;

  template <class F>
  Graph(std::shared_ptr<hooks::Backend> backend, F& record) : backend_(std::move(backend)) {
    std::vector<void*> retired;
    const auto finish = [&] {
      backend_->retired = nullptr;
      for (void* memory : retired) kept_.emplace_back(memory, detail::Release{backend_});
      recording_ = backend_->end_capture();
    };
    backend_->begin_capture();
    backend_->retired = &retired;
    try {
      record();
    } catch (...) {
      finish();
      throw;
    }
    finish();
  }

  std::shared_ptr<hooks::Backend> backend_;
  std::vector<detail::Memory> kept_;
  std::unique_ptr<hooks::Recording> recording_;
};

}  // namespace TEGEL_NAMESPACE
