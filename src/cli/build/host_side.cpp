#include "host_side.hpp"

#include <algorithm>
#include <map>

#include "cli/installation.hpp"
#include "kernels.hpp"

namespace tegel::cli {
namespace {

Job host_job(Job job, const fs::path& work, const Words& cuda_includes, const std::string& architectures) {
  append(job.flags, {"-DTEGEL_HOST_SIDE", "-D__CUDA_ARCH_LIST__=" + architectures});
  for (const std::string& flag : cuda_includes) append(job.include_flags, {"-isystem", flag.substr(2)});
  job.libraries.push_back(work / "device.s");
  return job;
}

bool may_need_nvcc(const fs::path& file) {
  const std::string path = file;
  const bool is_standard = path.find("/bits/") != path.npos || path.find("/c++/") != path.npos;
  if (is_standard || path.starts_with((installation::include_dir() / "tegel/").string())) return false;
  if (file.filename() == "cuda.h") return false;
  // The compilers number a function's lambdas and order their captures in different ways.
  const std::string text = read_file(file);
  return std::ranges::any_of(std::array{"__CUDA", "__NVCC", "__global__", "__device__", "TEGEL_LAMBDA"},
                             [&](const char* word) { return text.find(word) != text.npos; });
}

/// Each piece of `text` that runs from `start` to one of `ends`, without its first `skipped` bytes.
Words pieces_of(std::string_view text, std::string_view start, std::size_t skipped, std::string_view ends) {
  Paths found;
  for (std::size_t at = 0; (at = text.find(start, at)) != text.npos;) {
    at += skipped;
    const std::size_t end = std::min(text.find_first_of(ends, at), text.size());
    found.emplace(text.substr(at, end - at));
    at = end;
  }
  return {found.begin(), found.end()};
}

/// The template arguments in a demangled name. nvcc gives a static function a namespace, and no parameters.
std::string template_arguments(std::string name) {
  for (std::size_t at = 0; (at = name.find("_INTERNAL_")) != name.npos;) name.erase(at, name.find("::", at) + 2 - at);
  constexpr std::string_view function = "Function<&(";
  if (const std::size_t at = name.find(function);
      at != name.npos && name.compare(at + function.size(), 5, "void ") != 0) {
    const std::size_t end = name.find("))>", at), parameters = name.find("(tegel::", at + function.size());
    if (parameters < end) name.erase(parameters, end + 2 - parameters).erase(at + function.size() - 1, 1);
  }
  const std::size_t open = name.find('<');
  const std::size_t close = name.ends_with(')') ? name.rfind(">(", name.rfind("GridPart")) : name.size() - 1;
  return name.substr(open + 1, close - open - 1);
}

}  // namespace

HostSide::HostSide(const Job& whole, const fs::path& work, const Words& cuda_includes, const std::string& architectures)
    : job_(host_job(whole, work, cuda_includes, architectures)),
      work_(work),
      compilation_(host_compilation(job_, work)) {}

bool HostSide::preprocess() {
  if (is_cuda_file(job_.path) || may_need_nvcc(job_.path)) return false;
  if (compilation_->preprocess().status == 0) {
    if (std::ranges::none_of(entered_files(read_file(work_ / "source.ii")), may_need_nvcc)) return true;
  }
  fs::remove(work_ / "source.ii");
  return false;
}

bool HostSide::compile() {
  const Finished finished = compilation_->compile();
  warnings_ = finished.output;
  return finished.status == 0;
}

bool HostSide::link(const fs::path& fatbin, std::string_view ptx) {
  const Words types = pieces_of(read_file(work_ / "source.o"), "N5tegel5hooks11DeviceEntryI", 0, {"\0", 1});
  const Words symbols = pieces_of(ptx, ".entry _Z", 7, "(");
  const Words type_names = demangled(types), symbol_names = demangled(symbols);
  std::multimap<std::string, std::string> on_device;
  for (std::size_t i = 0; i < symbols.size(); ++i) on_device.emplace(template_arguments(symbol_names[i]), symbols[i]);

  std::string assembly = ".section .note.GNU-stack, \"\", %progbits\n.section .rodata\n.balign 64\n";
  const auto define = [&](const std::string& name) {
    assembly += ".globl " + name + "\n.hidden " + name + '\n' + name + ":\n";
  };
  define("tegel_fatbin");
  assembly += ".incbin " + c_literal(fatbin.string()) + '\n';
  define("tegel_kernel_names");
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::string arguments = template_arguments(type_names[i]);
    const bool is_unnamed = arguments.find('{') != arguments.npos && arguments.find('#') != arguments.npos;
    if (is_unnamed || type_names[i] == types[i] || on_device.count(arguments) != 1) return false;
    assembly += ".asciz " + c_literal(types[i]) + ", " + c_literal(on_device.find(arguments)->second) + '\n';
  }
  write_file(work_ / "device.s", assembly + ".byte 0\n");
  return compilation_->link().status == 0;
}

}  // namespace tegel::cli
