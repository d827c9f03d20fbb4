#include <cstring>
#include <sstream>

#include "cache/store.hpp"
#include "nvrtc/embedded.hpp"
#include "nvrtc/nvrtc.hpp"
#include "tegel/plan/compiled.hpp"
#include "tegel/plan/plan.hpp"

namespace tegel::detail {
namespace {

std::vector<nvrtc::Header> kernel_headers() {
  std::vector<nvrtc::Header> headers;
  for (std::size_t i = 0; i < embedded::header_names.size(); ++i) {
    headers.push_back({embedded::header_names[i], embedded::header_texts[i]});
  }
  for (const char* name : {"cstddef", "cstdint", "cstring", "iosfwd", "limits", "type_traits", "utility"}) {
    headers.push_back({name, "#include \"tegel/arch/cuda/standard.hpp\"\n"});
  }
  return headers;
}

/// PTX spells a struct's value as "NAME[BYTES] = {1, 0, ...};", and may leave out the last zeros.
std::string bytes_of_variable(const std::string& ptx, const std::string& name, std::size_t size) {
  const std::string start = text(" .b8 ", name, "[", size, "] = {");
  const std::size_t at = ptx.find(start);
  if (at == std::string::npos) refuse<Error>("NVRTC's output lacks ", name);
  std::istringstream list(ptx.substr(at + start.size(), ptx.find('}', at) - at - start.size()));
  std::string bytes;
  for (int value = 0; list >> value; list.ignore()) bytes += static_cast<char>(value);
  bytes.resize(size);
  return bytes;
}

}  // namespace

Cubin compile_for_cuda(const KernelId& kernel, int sm, int driver_version, const std::string& nvrtc) {
  const nvrtc::Library compiler = nvrtc::Library::find(nvrtc, sm, driver_version);
  const std::string source =
      text("#include \"", kernel.of->header, "\"\n",
           "#include \"tegel/arch/cuda/entry.hpp\"\n"
           "#include \"tegel/plan/signature.hpp\"\n"
           "namespace tegel { using Kernel = ops::detail::",
           kernel, "; }\n", "__device__ auto tegel_signature = tegel::detail::signature_of<tegel::Kernel>;\n");
  const std::string function =
      "tegel::detail::arch::entry<tegel::detail::CallOf<tegel::Kernel>, tegel::detail::max_threads_of<tegel::Kernel>, "
      "tegel::Kernel::options.min_blocks, true>";
  const std::string target = text("sm_", sm, sm == 90 ? "a" : "");
  const std::string architecture = "--gpu-architecture=" + target;

  const cache::Entry entry = cache::get(
      {"nvrtc", text(compiler.version()), embedded::digest, source, target}, text(kernel, " for ", target),
      [&](const std::filesystem::path& folder) {
        const nvrtc::Output output = compiler.compile(source, kernel_headers(), function,
                                                      {"--std=c++20", "--device-as-default-execution-space",
                                                       "--device-int128", "--disable-warnings", architecture.c_str()});
        cache::write(folder / "kernel.cubin", output.cubin);
        cache::write(folder / "name", output.mangled_name);
        cache::write(folder / "signature", bytes_of_variable(output.ptx, "tegel_signature", sizeof(KernelSignature)));
      });
  Cubin cubin{entry.read("kernel.cubin"), entry.read("name"), {}};
  std::memcpy(static_cast<void*>(&cubin.signature), entry.read("signature").data(), sizeof cubin.signature);
  return cubin;
}

}  // namespace tegel::detail
