// The same kernel in OpenCL C, to run under Oclgrind. Building it is not timed.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>

#include "problem.hpp"

namespace {

const char* source = R"(
kernel void tiled(global const float* a, global const float* b, global float* c) {
  local float a_tile[SIDE][SIDE], b_tile[SIDE][SIDE];
  const int x = get_local_id(0), y = get_local_id(1), col = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int first = 0; first < SIZE; first += SIDE) {
    a_tile[y][x] = a[row * SIZE + first + x];
    b_tile[y][x] = b[(first + y) * SIZE + col];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < SIDE; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * SIZE + col] = sum;
})";

}  // namespace

int main(int argc, char** argv) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  if (argc != 2 || clGetPlatformIDs(1, &platform, nullptr) != CL_SUCCESS ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr) != CL_SUCCESS) {
    return 2;
  }
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  const std::string options = "-DSIZE=" + std::to_string(size) + " -DSIDE=" + std::to_string(side);
  if (clBuildProgram(program, 1, &device, options.c_str(), nullptr, nullptr) != CL_SUCCESS) return 1;
  cl_kernel kernel = clCreateKernel(program, "tiled", nullptr);

  std::vector<float> matrices[] = {random_matrix(1), random_matrix(2), std::vector<float>(size * size, NAN)};
  constexpr std::size_t bytes = sizeof(float) * size * size;
  cl_mem buffers[3];
  for (int i = 0; i < 3; ++i) {
    buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, matrices[i].data(), nullptr);
    clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]);
  }
  return measure(argv[1], matrices[0], matrices[1], [&] {
    const std::size_t all[] = {size, size};
    const std::size_t group[] = {side, side};
    clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, all, group, 0, nullptr, nullptr);
    clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, bytes, matrices[2].data(), 0, nullptr, nullptr);
    return matrices[2];
  });
}
