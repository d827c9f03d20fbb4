#pragma once

#include <sys/uio.h>

#include <cerrno>
#include <cstring>
#include <ctime>
#include <utility>

#include "tegel/runtime/allocations.hpp"
#include "tegel/runtime/open_queues.hpp"

namespace TEGEL_NAMESPACE::detail {

/// Saves, in host memory, whatever the trials of `tune` may write, and puts it back after each.
///
/// A trial may free such memory before it ends. That is known of buffers, and CUDA knows it of a GPU's memory. Other
/// memory of the CPU is taken to be gone once it differs from what the last kernel left in it.
TEGEL_LAZY class UndoLog final : public hooks::Trial {
 public:
  UndoLog() : outer_(std::exchange(hooks::trial, this)) {}
  UndoLog(const UndoLog&) = delete;
  UndoLog& operator=(const UndoLog&) = delete;
  ~UndoLog() { hooks::trial = outer_; }

  /// Calls f(), and undoes its writes even if it throws. In a trial that `is_timed`, new buffers are not saved.
  template <class F>
  void run(bool is_timed, const F& f) {
    last_saved_buffer_ = is_timed ? allocations.count() : INT64_MAX;
    own_milliseconds_ = 0;
    try {
      call(f);
    } catch (...) {
      undo();
      throw;
    }
    undo();
  }

  /// What the log itself has taken of the running trial's time on the CPU.
  double own_milliseconds() const { return own_milliseconds_; }

 private:
  using Content = std::vector<unsigned char>;

  /// Pieces do not overlap.
  struct Piece {
    std::shared_ptr<hooks::Backend> backend;
    hooks::Bytes bytes;
    /// The number of the buffer that holds it, or 0.
    Index buffer;
    Content saved;
    /// Of the CPU's memory outside buffers: what kernels have left in it.
    Content left;

    bool is_plain() const { return buffer == 0 && backend->device.kind == DeviceKind::cpu; }
    void* at(std::uintptr_t offset = 0) const {
      return reinterpret_cast<void*>(bytes.first + offset);  // NOLINT(performance-no-int-to-ptr)
    }

    /// Through the kernel, since the memory may have been unmapped. False if it has.
    bool transfer(decltype(&process_vm_readv) direction, Content& content) const {
      for (std::size_t done = 0; done < content.size();) {
        const iovec ours{&content[done], content.size() - done};
        const iovec theirs{at(done), content.size() - done};
        const ssize_t moved = direction(getpid(), &ours, 1, &theirs, 1, 0);
        if (moved < 0 && errno != EFAULT)
          refuse<Error>("tune cannot save a tensor: process_vm_readv has errno ", errno);
        if (moved <= 0) return false;
        done += moved;
      }
      return true;
    }

    bool is_gone() const {
      if (buffer != 0) return allocations.at(bytes.first).number != buffer;
      if (!is_plain()) return !(backend->foreign_place(at()) + backend->foreign_place(at(saved.size() - 1))).empty();
      Content now(left.size());
      return !transfer(process_vm_readv, now) || now != left;
    }
  };

  /// What lies on the stack below this call is the trial's own.
  template <class F>
  [[gnu::noinline]] void call(const F& f) {
    stack_top_ = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    f();
  }

  void will_write(const hooks::Backend& backend, hooks::Bytes bytes) override {
    const Allocation buffer = allocations.at(bytes.first);
    if (buffer.is_scratch || buffer.number > last_saved_buffer_) return;
    if (reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < bytes.first && bytes.first < stack_top_) return;
    before_host_writes();
    const double start = now();
    const auto shared = OpenQueues<>::share(backend);
    bool is_known = false;
    for (const auto& writer : writers_) is_known |= writer == shared;
    if (!is_known) writers_.push_back(shared);
    for (std::uintptr_t first = bytes.first; first < bytes.end;) {
      std::uintptr_t covered = first;
      std::uintptr_t end = bytes.end;
      for (const Piece& piece : pieces_) {
        if (piece.bytes.first <= first && first < piece.bytes.end) covered = piece.bytes.end;
        if (first < piece.bytes.first && piece.bytes.first < end) end = piece.bytes.first;
      }
      if (covered == first) save({shared, {first, end}, buffer.number, Content(end - first), {}});
      first = covered == first ? end : covered;
    }
    own_milliseconds_ += now() - start;
  }

  void may_write_through(const hooks::Backend& backend, const void* object, std::size_t size) override {
    for (std::size_t offset = 0; offset + sizeof(void*) <= size; offset += sizeof(void*)) {
      std::uintptr_t word = 0;
      std::memcpy(&word, static_cast<const unsigned char*>(object) + offset, sizeof word);
      if (const Allocation buffer = allocations.at(word); buffer.number != 0) {
        if (buffer.owner->device.id == backend.device.id) will_write(backend, buffer.bytes);
      } else if (backend.device.kind == DeviceKind::cuda) {
        if (const hooks::Bytes bytes = hooks::cuda_hooks->allocation_at(word); bytes.end != 0)
          will_write(backend, bytes);
      }
    }
  }

  void before_host_writes() override {
    const double start = now();
    std::erase_if(pieces_, [](const Piece& piece) { return piece.is_gone(); });
    own_milliseconds_ += now() - start;
  }

  void after_host_writes() override {
    const double start = now();
    for (Piece& piece : pieces_) piece.transfer(process_vm_readv, piece.left);
    own_milliseconds_ += now() - start;
  }

  void save(Piece piece) {
    piece.backend->download(piece.saved.data(), piece.at(), piece.saved.size());
    if (piece.is_plain()) piece.left = piece.saved;
    pieces_.push_back(std::move(piece));
  }

  /// Other queues may have written a piece, and may use it next.
  void undo() {
    const auto wait_for_all = [&] {
      for (const auto& writer : writers_) writer->mark()->wait();
    };
    wait_for_all();
    before_host_writes();
    for (Piece& piece : pieces_) {
      if (!piece.is_plain()) {
        piece.backend->upload(piece.at(), piece.saved.data(), piece.saved.size());
      } else if (piece.left != piece.saved) {
        piece.transfer(process_vm_writev, piece.left = piece.saved);
      }
    }
    wait_for_all();
  }

  static double now() {
    std::timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
  }

  hooks::Trial* outer_;
  std::vector<Piece> pieces_;
  std::vector<std::shared_ptr<hooks::Backend>> writers_;
  Index last_saved_buffer_ = 0;
  std::uintptr_t stack_top_ = 0;
  double own_milliseconds_ = 0;
};

}  // namespace TEGEL_NAMESPACE::detail
