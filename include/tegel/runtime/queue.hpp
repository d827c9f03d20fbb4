#pragma once

#include <cstring>
#include <vector>

#include "tegel/runtime/event.hpp"
#include "tegel/runtime/graph.hpp"
#include "tegel/runtime/launch/launcher.hpp"
#include "tegel/runtime/open.hpp"
#include "tegel/runtime/pinned_buffer.hpp"

namespace TEGEL_NAMESPACE {
namespace detail {

/// Elements that lie one after another in host memory, as a `std::vector`, `std::array` or `std::span` holds them.
template <class R>
concept HostValues = !TensorLike<R> && requires(const R& values) {
  *std::data(values);
  std::size(values);
};

template <class R>
using HostElement = std::remove_cvref_t<decltype(*std::data(std::declval<const R&>()))>;

template <class F>
concept KernelFunction = std::is_function_v<std::remove_pointer_t<F>>;

}  // namespace detail

/// The operations on streams are found through their Queue argument. Were they in `tegel` itself, `using namespace
/// tegel` would make their names ambiguous with a user's kernel called `scan`, and with `std::map`.
namespace streams {
struct FoundThroughQueue {};
}  // namespace streams

/// A device, and work for it in order. Copies of a Queue are the same queue; one host thread uses it at a time.
class Queue : streams::FoundThroughQueue {
 public:
  /// The best device that this build can reach, or the one that TEGEL_DEVICE names.
  Queue() : backend_(detail::open_default_backend()) {}

  /// "cpu", "cuda", "cuda:N", "opencl" or "opencl:N".
  explicit Queue(const std::string& device) : backend_(detail::open_backend(device)) {}

  /// A queue whose work goes on the caller's `cudaStream_t`, which must outlive it and its buffers.
  static Queue adopt(CUstream_st* stream) { return {detail::Trusted{}, stream, {}}; }

  /// The same with all memory from the caller's allocator, for the library's bindings.
  Queue(detail::Trusted, CUstream_st* stream, const hooks::Allocator& allocator)
      : backend_(detail::adopt_stream(stream, allocator)) {}

  const Device& device() const { return backend_->device; }

  /// The most blocks that a cluster can have here: the device's limit, or 1 if this file was built for an older GPU.
  TEGEL_LAUNCHES int max_cluster_blocks() const {
    const bool older = device().kind == DeviceKind::cuda && detail::arch::built_for(device().sm) < 90;
    return older ? 1 : device().limits.cluster_blocks;
  }

  /// The queue's `cudaStream_t`; null on other devices.
  CUstream_st* cuda_stream() const { return backend_->cuda_stream(); }

  /// A buffer with any layout. Its elements are undefined.
  template <class T, detail::IsLayout L>
  Buffer<T, L> allocate(const L& layout) {
    const Index before = layout.min_offset() < 0 ? -layout.min_offset() : 0;
    detail::Memory memory = detail::allocate_memory(backend_, before + layout.max_offset() + 1, sizeof(T));
    T* const data = static_cast<T*>(memory.get()) + before;
    return {std::move(memory), data, layout};
  }

  /// A row-major buffer: `allocate<float>(rows, cols)`.
  template <class T, detail::Integer E, detail::Integer... More>
  auto allocate(E extent, More... more) {
    return allocate<T>(detail::RowMajorOf<E, More...>(extent, more...));
  }

  template <class T, int N>
  auto allocate(const Coord<N>& shape) {
    return allocate<T>(detail::row_major_for(shape));
  }

  /// Host memory for uploads and downloads that do not wait. Its elements are undefined.
  template <class T>
  PinnedBuffer<T> allocate_pinned(Index count) {
    return {backend_, count};
  }

  /// A row-major buffer that holds `values`, with rank 1 or the extents given.
  template <detail::HostValues R, detail::Integer... E>
  auto upload(const R& values, E... extents) {
    if constexpr (sizeof...(E) == 0) {
      return upload(values, std::size(values));
    } else {
      demand_count("upload", std::size(values), detail::RowMajorOf<E...>(extents...));
      auto buffer = allocate<detail::HostElement<R>>(extents...);
      upload(values, buffer);
      return buffer;
    }
  }

  template <detail::HostValues R, int N>
  auto upload(const R& values, const Coord<N>& shape) {
    return detail::with_indices<N>([&](auto... axis) { return upload(values, shape[axis]...); });
  }

  /// The same for values in braces: `upload({1, 2, 3, 4}, 2, 2)`.
  template <class T, std::size_t Count, class... Shape>
  auto upload(T (&&values)[Count], const Shape&... shape) {
    return upload(values, shape...);
  }

  /// Overwrites a row-major tensor with `values`.
  template <detail::HostValues R, TensorLike X>
  void upload(const R& values, const X& target) {
    using T = typename X::element_type;
    static_assert(std::is_same_v<T, detail::HostElement<R>>, "upload needs a writable tensor of the values' type");
    demand_copy("upload", std::size(values), target);
    if (target.size() == 0) return;
    detail::note_output(*backend_, target.data(), AnyLayout(target.layout()), sizeof(T));
    const std::size_t bytes = target.size() * sizeof(T);
    if constexpr (std::is_same_v<R, PinnedBuffer<T>>) {
      values.copy_by(*backend_, [&](const T* source) { backend_->start_copy(target.data(), source, bytes, true); });
    } else {
      backend_->upload(target.data(), std::data(values), bytes);
    }
    if (hooks::trial != nullptr) hooks::trial->after_host_writes();
  }

  /// Starts to copy a row-major tensor to pinned memory.
  template <TensorLike X>
  void download(const X& source, const PinnedBuffer<typename X::value_type>& values) {
    demand_copy("download", values.size(), source);
    values.copy_by(*backend_, [&](auto* target) {
      backend_->start_copy(target, source.data(), values.size() * sizeof(*target), false);
    });
  }

  /// Waits, then returns the elements of any tensor in row-major order.
  template <TensorLike X>
  std::vector<typename X::value_type> download(const X& source) {
    using T = typename X::value_type;
    detail::demand_on(*backend_, source);
    wait();
    const AnyLayout layout = detail::row_major_leaves(source.layout());
    std::vector<T> values(layout.size());
    if (values.empty()) return values;
    if constexpr (!std::is_same_v<T, bool>) {
      if (layout.is_row_major()) {
        backend_->download(values.data(), source.data(), values.size() * sizeof(T));
        return values;
      }
    }
    const Index first = layout.min_offset();
    const Index count = layout.max_offset() - first + 1;
    const std::unique_ptr<T[]> span(new T[count]);
    backend_->download(span.get(), source.data() + first, count * sizeof(T));
    for (Index i = 0; i < layout.size(); ++i) values[i] = span[layout.offset_of(i) - first];
    return values;
  }

  /// Runs a kernel on a grid. The arguments are checked against its parameters and converted to them first.
  template <detail::KernelFunction auto Kernel, LaunchOptions Options = LaunchOptions{}, class... Arguments>
  TEGEL_LAUNCHES void launch(const Grid& grid, const Arguments&... arguments) {
    launch<Options>(grid, detail::arch::Function<Kernel>{}, arguments...);
  }

  /// The same for a function object. If its call operator is a template, it gets each argument as it is, a buffer as
  /// its view; it is then thread-level unless it has a member type such as `using scope_type = Block<128>`.
  template <LaunchOptions Options = LaunchOptions{}, class Kernel, class... Arguments>
  TEGEL_LAUNCHES void launch(const Grid& grid, const Kernel& kernel, const Arguments&... arguments) {
    detail::prepare_launch<Options>(*backend_, grid, kernel, arguments...).run();
  }

  /// What `launch` with the same arguments would take of the device. Nothing runs.
  template <detail::KernelFunction auto Kernel, LaunchOptions Options = LaunchOptions{}, class... Arguments>
  TEGEL_LAUNCHES Occupancy occupancy(const Grid& grid, const Arguments&... arguments) const {
    return occupancy<Options>(grid, detail::arch::Function<Kernel>{}, arguments...);
  }

  template <LaunchOptions Options = LaunchOptions{}, class Kernel, class... Arguments>
  TEGEL_LAUNCHES Occupancy occupancy(const Grid& grid, const Kernel& kernel, const Arguments&... arguments) const {
    return detail::prepare_launch<Options>(*backend_, grid, kernel, arguments...).occupancy();
  }

  /// Waits for all work so far. Throws the first fault of any kernel since the last wait.
  void wait() {
    demand_not_capturing("wait or download");
    backend_->wait();
  }

  /// The point after all work so far.
  Event record() {
    demand_not_capturing("record an event");
    return Event(backend_);
  }

  /// Orders later work after an event of any queue.
  void wait_for(const Event& event) {
    demand_not_capturing("wait for an event");
    if (event.backend_->device.kind == device().kind) {
      backend_->follow(*event.mark_);
    } else {
      event.wait();
    }
  }

  /// The device's time, in milliseconds, for the work that f() puts on the queue. Waits for it.
  template <class F>
  double time(F f) {
    const Event start = record();
    f();
    const Event end = record();
    wait();
    return end.milliseconds_since(start);
  }

  /// Records the launches of f() without running them. Nothing in it may upload, download or wait.
  template <class F>
  Graph capture(F f) {
    demand_not_capturing("start another capture");
    detail::demand_no_trial();
    return {backend_, f};
  }

  /// For the library's calls that need memory only until they return.
  template <class T>
  Buffer<T> scratch(detail::Trusted, Index count) {
    detail::Memory memory = detail::allocate_memory(backend_, count, sizeof(T), true);
    T* const data = static_cast<T*>(memory.get());
    return Buffer<T>(std::move(memory), data, RowMajor<dyn>(count));
  }

  /// For the library's own checks.
  const hooks::Backend& backend(detail::Trusted) const { return *backend_; }

 private:
  void demand_not_capturing(const char* action) const {
    if (backend_->retired != nullptr) detail::refuse<Error>("a queue cannot ", action, " during a capture");
  }

  template <class X>
  void demand_copy(const char* call, std::size_t count, const X& tensor) const {
    demand_not_capturing(call);
    const AnyLayout layout = tensor.layout();
    demand_count(call, count, layout);
    detail::demand_on(*backend_, tensor);
    if (!layout.is_row_major()) {
      detail::refuse(call, ": the tensor has shape ", layout.shape(), " and strides ", layout.strides(),
                     ", but must be row-major; use ops::copy, which takes any strides");
    }
  }

  static void demand_count(const char* call, std::size_t count, const AnyLayout& layout) {
    if (static_cast<Index>(count) != layout.size()) {
      detail::refuse(call, ": there are ", count, " values, but the shape ", layout.shape(), " needs ", layout.size());
    }
  }

  std::shared_ptr<hooks::Backend> backend_;
};

/// `q.launch`, for templates, where the member would need the keyword `template`.
template <detail::KernelFunction auto Kernel, LaunchOptions Options = LaunchOptions{}, class... Arguments>
TEGEL_LAUNCHES void launch(Queue& q, const Grid& grid, const Arguments&... arguments) {
  q.launch<Options>(grid, detail::arch::Function<Kernel>{}, arguments...);
}

template <LaunchOptions Options = LaunchOptions{}, class Kernel, class... Arguments>
TEGEL_LAUNCHES void launch(Queue& q, const Grid& grid, const Kernel& kernel, const Arguments&... arguments) {
  q.launch<Options>(grid, kernel, arguments...);
}

}  // namespace TEGEL_NAMESPACE
