#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace numeric_test {

/// The first OpenCL device that runs on the CPU, or null.
inline cl_device_id opencl_cpu() {
  cl_platform_id platforms[8];
  cl_uint count = 0;
  if (clGetPlatformIDs(8, platforms, &count) != CL_SUCCESS) return nullptr;
  for (cl_uint i = 0; i < count && i < 8; ++i) {
    cl_device_id device = nullptr;
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &device, nullptr) == CL_SUCCESS) return device;
  }
  return nullptr;
}

struct Bytes {
  void* data;
  std::size_t size;

  template <class T>
  Bytes(std::vector<T>& values) : data(values.data()), size(values.size() * sizeof(T)) {}
};

/// Builds `source` and runs its kernel `run` as one work item. Every argument is a buffer, copied in and out.
inline void run_opencl(const std::string& source, const std::vector<Bytes>& arguments) {
  cl_int status = CL_SUCCESS;
  const auto check = [](cl_int code) {
    if (code != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(code));
  };
  const auto own = [&]<class T>(T* handle, auto release) {
    check(status);
    return std::shared_ptr<T>(handle, release);
  };

  cl_device_id device = opencl_cpu();
  const char* text = source.c_str();
  const auto context = own(clCreateContext(nullptr, 1, &device, nullptr, nullptr, &status), clReleaseContext);
  const auto queue = own(clCreateCommandQueue(context.get(), device, 0, &status), clReleaseCommandQueue);
  const auto program = own(clCreateProgramWithSource(context.get(), 1, &text, nullptr, &status), clReleaseProgram);
  if (clBuildProgram(program.get(), 1, &device, "-w", nullptr, nullptr) != CL_SUCCESS) {
    std::string log(1 << 20, '\0');
    check(clGetProgramBuildInfo(program.get(), device, CL_PROGRAM_BUILD_LOG, log.size(), log.data(), nullptr));
    throw std::runtime_error(log);
  }
  const auto kernel = own(clCreateKernel(program.get(), "run", &status), clReleaseKernel);

  std::vector<std::shared_ptr<_cl_mem>> buffers;
  for (const Bytes& bytes : arguments) {
    cl_mem buffer = clCreateBuffer(context.get(), CL_MEM_COPY_HOST_PTR, bytes.size, bytes.data, &status);
    buffers.push_back(own(buffer, clReleaseMemObject));
    check(clSetKernelArg(kernel.get(), buffers.size() - 1, sizeof(cl_mem), &buffer));
  }
  const std::size_t one = 1;
  check(clEnqueueNDRangeKernel(queue.get(), kernel.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr));
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    check(clEnqueueReadBuffer(queue.get(), buffers[i].get(), CL_TRUE, 0, arguments[i].size, arguments[i].data, 0,
                              nullptr, nullptr));
  }
}

}  // namespace numeric_test
