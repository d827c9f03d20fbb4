#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <array>

#include "stages.hpp"

// Usage: kernel-compiler TRANSLATOR INPUT OUTPUT
// Reads clang's bitcode, and writes the kernels as arch/opencl/protocol.hpp lays them out. TRANSLATOR is llvm-spirv.
namespace tegel::compiler {

using namespace llvm;
using namespace hooks::opencl;

void fail(const Twine& message) {
  errs() << "tegel: error: " << message << '\n';
  std::exit(1);
}

namespace {

/// The user's kernel, cut out of the name of `entry<Call<Kernel, Scope, ...>>`.
std::string shown_name(const Function& entry) {
  const std::string whole = demangle(entry.getName());
  StringRef rest = StringRef(whole).split("::Call<").second;
  int depth = 0;
  rest = rest.take_until([&](char c) {
    depth += (c == '<' || c == '(') - (c == '>' || c == ')');
    return c == ',' && depth == 0;
  });
  if (rest.contains("arch::Function<")) rest = rest.split("arch::Function<").second.drop_back().ltrim('&');
  return "the kernel " + rest.str();
}

class Translator {
 public:
  Translator(std::string program, const std::string& stem)
      : program_(std::move(program)), bitcode_(stem + ".bc"), spirv_(stem + ".spv") {}

  std::string operator()(Module& module, const std::string& name, StringRef version) const {
    finish(module, name);
    {
      std::error_code error;
      raw_fd_ostream out(bitcode_, error);
      if (error) fail("cannot write " + bitcode_ + ": " + error.message());
      WriteBitcodeToFile(module, out);
    }
    const std::string limit = "--spirv-max-version=" + version.str();
    const int status = sys::ExecuteAndWait(program_, {program_, limit, bitcode_, "-o", spirv_});
    const auto spirv = MemoryBuffer::getFile(spirv_);
    if (status != 0 || !spirv) fail(name + " uses something that SPIR-V lacks; the translator's message is above");
    return (*spirv)->getBuffer().str();
  }

 private:
  std::string program_, bitcode_, spirv_;
};

std::array<std::string, part_count> compile(const Function& entry, const Translator& translate) {
  std::array<std::string, part_count> parts{entry.getName().str()};
  const std::string name = shown_name(entry);
  const std::unique_ptr<Module> module = extract(entry);
  Function& kernel = *module->getFunction(kernel_name);
  if (const Calls refusals = calls_in(kernel, "tegel_refuse"); !refusals.empty()) {
    StringRef need = "something";
    getConstantStringInfo(getUnderlyingObject(refusals.front()->getArgOperand(0)), need);
    parts[refusal_part] = need;
    return parts;
  }

  drop_idle_polls(kernel);
  const bool together = stays_together(kernel);
  const bool has_warps =
      any_of(calls_in(kernel, "tegel_meet"), [](const CallInst* call) { return meeting_of(*call) != Meeting::block; });
  if (together && has_warps) {
    const std::unique_ptr<Module> variant = CloneModule(*module);
    Function& copy = *variant->getFunction(kernel_name);
    LLVMContext& context = copy.getContext();
    Metadata* const width = ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(context), 32));
    copy.setMetadata("intel_reqd_sub_group_size", MDNode::get(context, width));
    meet_natively(copy);
    parts[sub_groups_part] = translate(*variant, name, "1.3");
  }
  if (together && !has_warps) {
    const std::unique_ptr<Module> variant = CloneModule(*module);
    if (Function& copy = *variant->getFunction(kernel_name); meet_at_joins(copy)) {
      meet_natively(copy);
      parts[portable_part] = translate(*variant, name, "1.2");
      return parts;
    }
  }
  meet_in_rounds(kernel);
  parts[portable_part] = translate(*module, name, "1.2");
  return parts;
}

void write_part(raw_ostream& out, StringRef part) {
  const auto size = static_cast<std::uint32_t>(part.size());
  out.write(reinterpret_cast<const char*>(&size), sizeof size) << part;
}

}  // namespace
}  // namespace tegel::compiler

int main(int argc, char** argv) {
  using namespace tegel::compiler;
  if (argc != 4) fail("usage: kernel-compiler TRANSLATOR INPUT OUTPUT");
  LLVMContext context;
  context.setDiscardValueNames(true);
  SMDiagnostic problem;
  const std::unique_ptr<Module> module = parseIRFile(argv[2], problem, context);
  if (!module) fail(Twine("cannot read ") + argv[2] + ": " + problem.getMessage());
  std::error_code error;
  raw_fd_ostream out(argv[3], error);
  if (error) fail(Twine("cannot write ") + argv[3] + ": " + error.message());

  flatten(*module);
  const Translator translator(argv[1], argv[3]);
  for (const Function& function : *module) {
    if (function.getCallingConv() != CallingConv::SPIR_KERNEL) continue;
    for (const std::string& part : compile(function, translator)) write_part(out, part);
  }
  write_part(out, "");
}
