#pragma once

#include <new>

#include "tegel/layout/addressable.hpp"
#include "tegel/runtime/backend.hpp"

namespace TEGEL_NAMESPACE {

/// Host memory that a GPU copies in the background. Each way to its elements first waits for the last such copy, so a
/// pointer must not be kept across an upload or a download. It can be moved but not copied.
template <class T>
class PinnedBuffer {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "a buffer holds trivially copyable, non-const elements");

 public:
  PinnedBuffer() = default;

  std::size_t size() const { return pages_ ? pages_->count : 0; }

  T* data() const {
    if (!pages_) return nullptr;
    pages_->wait();
    return pages_->data;
  }
  T& operator[](Index i) const { return data()[i]; }
  T* begin() const { return data(); }
  T* end() const { return data() + size(); }

 private:
  friend class Queue;

  struct Pages {
    static constexpr std::align_val_t page{4096};

    ~Pages() {
      try {
        wait();
      } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the queue reports it
      }
      if (pinner) pinner->unpin(data);
      ::operator delete(data, page);
    }

    void wait() {
      if (last_copy) last_copy->wait();
      last_copy.reset();
    }

    T* data = nullptr;
    std::size_t count = 0;
    std::shared_ptr<hooks::Backend> pinner;
    std::unique_ptr<hooks::Mark> last_copy;
  };

  PinnedBuffer(const std::shared_ptr<hooks::Backend>& backend, Index count) : pages_(std::make_unique<Pages>()) {
    if (count < 0) detail::refuse("a pinned buffer cannot have ", count, " elements");
    const auto bytes = static_cast<std::size_t>(detail::capped_product(count, sizeof(T))) / 4096 * 4096 + 4096;
    pages_->data =
        static_cast<T*>(bytes <= detail::max_elements ? ::operator new(bytes, Pages::page, std::nothrow) : nullptr);
    if (pages_->data == nullptr || !backend->pin(pages_->data, bytes))
      detail::refuse<OutOfMemoryError>("no pinned memory for ", count, " elements of ", sizeof(T), " bytes");
    pages_->count = count;
    pages_->pinner = backend;
  }

  /// Has `backend` start a copy from or to this memory, after the last one.
  template <class F>
  void copy_by(hooks::Backend& backend, F start) const {
    if (size() == 0) return;
    if (backend.device.id != pages_->pinner->device.id)
      detail::refuse("the buffer was pinned for ", pages_->pinner->device.id, ", but the queue runs on ",
                     backend.device.id);
    if (pages_->last_copy) backend.follow(*pages_->last_copy);
    start(pages_->data);
    pages_->last_copy = backend.mark();
  }

  std::unique_ptr<Pages> pages_;
};

}  // namespace TEGEL_NAMESPACE
