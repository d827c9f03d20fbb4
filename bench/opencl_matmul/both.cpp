// Times one kernel, from Tegel and from OpenCL C, on one driver for the CPU. Writes both times and Tegel's error to the
// file that it is given, which stays empty where there is no such driver.
#include <chrono>
#include <cmath>
#include <fstream>
#include <random>
#include <tegel/tegel.hpp>

#include "case.hpp"
#include "opencl/context.hpp"

using namespace tegel;

namespace {

constexpr int size = 512;
constexpr int side = 16;

TEGEL_FN void tiled(Thread t, Matrix<const float> a, Matrix<const float> b, Matrix<float> c,
                    Shared<float, side, side> a_tile, Shared<float, side, side> b_tile) {
  const int x = t.local.x;
  const int y = t.local.y;
  float sum = 0;
  for (Index first = 0; first < a.extent(1); first += side) {
    a_tile(y, x) = a(t.global.y, first + x);
    b_tile(y, x) = b(first + y, t.global.x);
    t.barrier();
    TEGEL_UNROLL
    for (int k = 0; k < side; ++k) sum += a_tile(y, k) * b_tile(k, x);
    t.barrier();
  }
  c(t.global.y, t.global.x) = sum;
}

const char* peer_source = R"(
kernel void tiled(global const float* a, global const float* b, global float* c, int n) {
  local float a_tile[SIDE][SIDE], b_tile[SIDE][SIDE];
  const int x = get_local_id(0), y = get_local_id(1), col = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int first = 0; first < n; first += SIDE) {
    a_tile[y][x] = a[row * n + first + x];
    b_tile[y][x] = b[(first + y) * n + col];
    barrier(CLK_LOCAL_MEM_FENCE);
    #pragma unroll
    for (int k = 0; k < SIDE; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + col] = sum;
})";

using Values = std::vector<float>;

class Peer {
 public:
  Peer(const hooks::opencl::Found& device, Values& a, Values& b) {
    using namespace opencl;
    const Context& context = Context::of(static_cast<const Offer&>(device));
    queue_ = cl().CreateCommandQueueWithProperties(context.handle, context.offer.handle, nullptr, nullptr);
    Handle program = cl().CreateProgramWithSource(context.handle, 1, &peer_source, nullptr, nullptr);
    const std::string options = "-DSIDE=" + std::to_string(side);
    check(cl().BuildProgram(program, 1, &context.offer.handle, options.c_str(), nullptr, nullptr), "building the peer");
    kernel_ = cl().CreateKernel(program, "tiled", nullptr);
    for (Count place = 0; Values * values : {&a, &b, &c_}) {
      last_ = cl().CreateBuffer(context.handle, copy_from_host, bytes, values->data(), nullptr);
      check(cl().SetKernelArg(kernel_, place++, sizeof last_, &last_), "passing a matrix");
    }
    check(cl().SetKernelArg(kernel_, 3, sizeof size, &size), "passing the size");
  }

  void run() const {
    const std::size_t all[] = {size, size};
    const std::size_t block[] = {side, side};
    opencl::cl().EnqueueNDRangeKernel(queue_, kernel_, 2, nullptr, all, block, 0, nullptr, nullptr);
    opencl::cl().Finish(queue_);
  }

  const Values& product() {
    opencl::cl().EnqueueReadBuffer(queue_, last_, 1, 0, bytes, c_.data(), 0, nullptr, nullptr);
    return c_;
  }

 private:
  static constexpr std::size_t bytes = sizeof(float) * size * size;
  opencl::Handle queue_, kernel_, last_ = nullptr;
  Values c_ = Values(bytes / sizeof(float), NAN);
};

double error_of(const Values& a, const Values& b, const Values& c) {
  double error = 0;
  for (int i = 0; i < size; ++i) {
    std::vector<double> row(size);
    for (int k = 0; k < size; ++k) {
      for (int j = 0; j < size; ++j) row[j] += double{a[i * size + k]} * double{b[k * size + j]};
    }
    for (int j = 0; j < size; ++j) {
      const double difference = std::fabs(double{c[i * size + j]} - row[j]);
      error = std::isnan(difference) ? 1e30 : std::max(error, difference);
    }
  }
  return error;
}

template <class F>
std::function<double()> timed(F f) {
  return [f] {
    const auto start = std::chrono::steady_clock::now();
    f();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  };
}

void compare_on(int ordinal, std::ostream& out) {
  std::mt19937 bits(1);
  Values a(std::size_t{size} * size), b(a.size());
  for (Values* values : {&a, &b}) {
    for (float& value : *values) value = std::uniform_real_distribution<float>(-1, 1)(bits);
  }
  const hooks::opencl::Found& device = hooks::opencl::find_device(ordinal);
  Peer peer(device, a, b);
  Queue q(device.device.id);
  const auto left = q.upload(a, size, size);
  const auto right = q.upload(b, size, size);
  const auto c = q.upload(Values(a.size(), NAN), size, size);
  const auto ours = [&] {
    q.launch<tiled>(Grid{.blocks = {size / side, size / side}, .threads = {side, side}}, left, right, c);
    q.wait();
  };
  const bench::Result result = bench::alternate(31, timed(ours), timed([&] { peer.run(); }));
  if (error_of(a, b, peer.product()) > 1e-4) throw Error("the peer's product is wrong");
  out << result.ours_ms << ' ' << result.peer_ms << ' ' << error_of(a, b, q.download(c)) << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  std::ofstream out(argv[1]);
  std::string why_none;
  const auto devices = hooks::opencl::list_devices(why_none);
  const auto cpu = std::find_if(devices.begin(), devices.end(),
                                [](const auto& found) { return found.problem.empty() && !found.is_gpu; });
  if (cpu != devices.end()) compare_on(static_cast<int>(cpu - devices.begin()), out);
  return out.flush() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "opencl_matmul: %s\n", error.what());
  return 1;
}
