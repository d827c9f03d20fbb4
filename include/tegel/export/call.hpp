#pragma once

#include <string_view>
#include <tuple>

#include "tegel/export/values.hpp"
#include "tegel/runtime/cuda/faults.hpp"
#include "tegel/runtime/tune.hpp"

// One call of an exported function: its queue, its arguments, and what becomes of its errors.
namespace TEGEL_NAMESPACE::detail::exported {

using hooks::exported::Call, hooks::exported::Mode, hooks::exported::Function, hooks::exported::most_arguments,
    hooks::exported::Status;

class Arguments {
 public:
  Arguments(Queue& queue, Call& call) : queue_(queue), call_(call) {}

  Queue& queue() const { return queue_; }
  int count() const { return call_.count; }

  template <class Param>
  Param take(int position) const {
    call_.culprit = position;
    const auto param = to_parameter<Param>(call_.arguments[position]);
    call_.culprit = -1;
    return param;
  }

  /// A template gets a number in braces, so that it has no part in deduction and takes the parameter's type.
  struct Number {
    const Arguments& all;
    int position;

    template <class Param>
    operator Param() const requires(dtype_number<Param> >= 0) {
      return all.take<Param>(position);
    }
  };
  Number number(int position) const { return {*this, position}; }

  template <class Body>
  void run(const Body& body) const {
    if constexpr (std::is_void_v<decltype(body(*this))>) {
      body(*this);
    } else {
      set_result(call_.result, body(*this));
    }
  }

 private:
  Queue& queue_;
  Call& call_;
};

using Runner = void (*)(const Arguments&);

/// A fault of this call must not be left for the next one to throw.
inline void run_and_wait(Queue& q, Call& call, Runner runner) {
  try {
#ifdef TEGEL_INSTANCE_HAS_TRIALS  // They would slow every other build.
    if (call.mode == Mode::trial) {
      const auto run = [&](int /*configuration*/) { runner(Arguments(q, call)); };
      return set_result(call.result, time_each(q, 1, run).milliseconds[0]);
    }
#endif
    runner(Arguments(q, call));
  } catch (...) {
    q.wait();
    throw;
  }
  q.wait();
}

inline Status conclude(Call& call, Status status, const std::string& message) {
  static thread_local std::string kept;
  kept = message;
  call.message = kept.c_str();
  return status;
}

/// The last queue is kept, since adopting a stream takes several calls to CUDA. It holds nothing of the stream's.
inline Queue& adopted(const Call& call) {
  static thread_local std::optional<Queue> queue;
  static thread_local int its_gpu = -1;
  static thread_local void* its_allocator = nullptr;
  auto* const stream = static_cast<CUstream_st*>(call.stream);
  if (!queue || its_gpu != call.gpu || queue->cuda_stream() != stream || its_allocator != call.allocator.context) {
    queue = Queue(Trusted{}, stream, call.allocator);
  }
  its_gpu = call.gpu;
  its_allocator = call.allocator.context;
  return *queue;
}

inline Status run_on_device(Call& call, Runner runner) {
#ifdef TEGEL_CHECKED
  auto work = [&] {
    Queue q("cpu");
    run_and_wait(q, call, runner);
  };
  const CheckOptions options{.profile = call.mode == Mode::profile};
  const CheckReport report = hooks::checker::collect(
      options, [](void* context) { (*static_cast<decltype(work)*>(context))(); }, &work);
  if (options.profile && report.errors() == 0)
    return conclude(call, Status::done, hooks::checker::profile_text(report));
  if (report.findings.empty()) return Status::done;
  return conclude(call, report.errors() > 0 ? Status::check : Status::done, to_string(report));
#else
  if (call.gpu < 0) {
    static thread_local Queue cpu("cpu");
    run_and_wait(cpu, call, runner);
    return Status::done;
  }
#ifdef TEGEL_HAS_CUDA_BACKEND
  // The default stream, and one that is being captured, are taken to be the current device's.
  const cuda::OnDevice here(call.gpu);
  cuda::KnownAddresses known(call.gpu);
  for (const Value* value = call.arguments; value != call.arguments + call.count; ++value) {
    if (value->kind == Kind::tensor) known.add(value->data);
  }
#endif
  Queue& q = adopted(call);
  call.waits ? run_and_wait(q, call, runner) : runner(Arguments(q, call));
  return Status::done;
#endif
}

inline Status run_guarded(Call& call, Runner runner) {
  try {
    return run_on_device(call, runner);
  } catch (const WrongType& error) {
    return conclude(call, Status::type, error.what());
  } catch (const ArgumentError& error) {
    return conclude(call, Status::argument, error.what());
  } catch (const LimitError& error) {
    return conclude(call, Status::limit, error.what());
  } catch (const OutOfMemoryError& error) {
    return conclude(call, Status::memory, error.what());
  } catch (const DeviceError& error) {
    return conclude(call, Status::device, error.what());
  } catch (const KernelError& error) {
    return conclude(call, Status::kernel, error.what());
  } catch (const CheckFailed& error) {
    return conclude(call, Status::check, error.what());
  } catch (const std::exception& error) {
    return conclude(call, Status::other, error.what());
  } catch (...) {
    return conclude(call, Status::other, "the function threw something that is no std::exception");
  }
}

template <class Body>
Status enter(Call& call) {
  return run_guarded(call, [](const Arguments& arguments) { arguments.run(Body{}); });
}

template <class... Params>
constexpr std::uint64_t outputs_of() {
  static_assert(sizeof...(Params) <= most_arguments, "an exported function has at most 64 parameters");
  std::uint64_t bits = 0;
  [[maybe_unused]] int position = 0;
  ((bits |= std::uint64_t{is_output<Params>()} << position++), ...);
  return bits;
}

/// Calls f with the arguments. It converts one at a time, so that the first wrong one is the one that is named.
template <class... Params, class F, class... Done>
auto convert_each(const Arguments& arguments, const F& f, Done&... done) {
  if constexpr (sizeof...(Done) == sizeof...(Params)) {
    return f(done...);
  } else {
    auto next = arguments.take<std::tuple_element_t<sizeof...(Done), std::tuple<Params...>>>(sizeof...(Done));
    return convert_each<Params...>(arguments, f, done..., next);
  }
}

/// The body for a function that is no template.
template <auto Target, class... Params>
struct Plain {
  static constexpr int count = sizeof...(Params);
  static constexpr std::uint64_t outputs() { return outputs_of<Params...>(); }

  auto operator()(const Arguments& arguments) const {
    return convert_each<Params...>(arguments, [&](auto&... given) { return Target(arguments.queue(), given...); });
  }
};

template <auto Target, class Result, class... Params>
auto plain_body(Result (*)(Queue&, Params...)) {
  return Plain<Target, std::remove_cvref_t<Params>...>{};
}

/// Matches only the name of a single function that takes a queue. `Later` puts that question off until it can fail
/// quietly.
template <class Later, class Result, class... Params>
constexpr auto address_of(Later, Result (*function)(Queue&, Params...)) {
  return function;
}

inline const Function* last_function = nullptr;

/// Makes this library one of the host's, and returns its functions.
inline const Function* join(const hooks::Host& host) {
  hooks::host = &host;
  cuda::faults = static_cast<cuda::FaultList*>(host.gpu_faults);
  return last_function;
}

/// What a build is for, as one function sees it.
enum class Purpose { list, this_instance, other };

constexpr Purpose purpose(std::string_view function, std::string_view instance) {
  return instance == "only a list" ? Purpose::list : instance == function ? Purpose::this_instance : Purpose::other;
}

template <Purpose For, class Body>
void describe(Function& function) {
  // Not `if constexpr`: a list has the compiler check all the code, which it then drops.
  if (For != Purpose::list) function.entry = enter<Body>;
  function.count = Body::count;
  function.outputs = Body::outputs();
}

/// Lists a function for the loader. The lambda `Address` can be called if it is no template; `Instance` calls it with
/// the arguments that this build is for.
template <Purpose For, class Address, class Instance>
bool add(const char* name, const char* parameters, Address, Instance) {
  static Function function{name, parameters, nullptr, -1, 0, false, last_function};
  if constexpr (std::is_invocable_v<Address, int>) {
    constexpr auto target = Address{}(0);
    describe<For, decltype(plain_body<target>(target))>(function);
  } else if constexpr (For == Purpose::this_instance) {
    function.entry = enter<Instance>;
  }
  last_function = &function;
  return true;
}

}  // namespace TEGEL_NAMESPACE::detail::exported
