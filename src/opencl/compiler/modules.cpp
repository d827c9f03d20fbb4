#include <llvm-c/Error.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Pass.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "stages.hpp"

// Brings a module into the shape that the SPIR-V translator takes. Optimising is left to the driver: most of LLVM's
// passes make integers and vectors of widths that SPIR-V lacks.
namespace tegel::compiler {
namespace {

using namespace llvm;

constexpr unsigned local_address_space = 3;
constexpr unsigned generic_address_space = 4;
constexpr const char* inline_and_tidy =
    "cgscc(inline<only-mandatory>,function(sroa,early-cse,simplifycfg,dse,sroa,instsimplify,simplifycfg,adce)),"
    "globaldce";

/// The functions and variables that `roots` use, with the roots.
SetVector<const Constant*> used_by(ArrayRef<const Constant*> roots) {
  SetVector<const Constant*> found(roots.begin(), roots.end());
  const auto add_operands = [&](const User& user) {
    for (const Value* operand : user.operands()) {
      if (const auto* constant = dyn_cast<Constant>(operand); constant != nullptr && !isa<ConstantData>(constant))
        found.insert(constant);
    }
  };
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (const auto* function = dyn_cast<Function>(found[i])) {
      for (const Instruction& instruction : instructions(*function)) add_operands(instruction);
    } else {
      add_operands(*found[i]);
    }
  }
  return found;
}

bool is_ours(const Function& function) { return function.getName().starts_with("tegel_"); }

/// Gives a function of the C library, or LLVM's intrinsic for it, the mangled name of OpenCL's.
void bind_to_driver(Function& function) {
#define TEGEL_UNARY(name) #name,
#define TEGEL_BINARY(name) #name,
  static const StringSet<> known{
#include "tegel/arch/opencl/libm.inc"
      "fma", "ldexp"};
  const bool single = function.getReturnType()->isFloatTy();
  if (!single && !function.getReturnType()->isDoubleTy()) return;
  StringRef name = function.getName();
  if (name.consume_front("llvm.")) {
    name = name.split('.').first;
  } else if (single) {
    name.consume_back("f");
  }
  if (name == "fmuladd") name = "fma";  // as CUDA and the CPU fuse
  if (!known.contains(name)) return;
  std::string mangled = "_Z" + std::to_string(name.size()) + name.str();
  for (const Argument& parameter : function.args())
    mangled += parameter.getType()->isIntegerTy() ? 'i' : (single ? 'f' : 'd');
  auto* const builtin =
      cast<Function>(function.getParent()->getOrInsertFunction(mangled, function.getFunctionType()).getCallee());
  builtin->setCallingConv(CallingConv::SPIR_FUNC);
  builtin->setDoesNotAccessMemory();
  builtin->setDoesNotThrow();
  builtin->setWillReturn();
  for (User* user : function.users()) {
    if (auto* call = dyn_cast<CallInst>(user)) call->setCallingConv(CallingConv::SPIR_FUNC);
  }
  function.replaceAllUsesWith(builtin);
  function.eraseFromParent();
}

void drop_hints(Function& function) {
  for (Instruction& instruction : make_early_inc_range(instructions(function))) {
    if (instruction.isLifetimeStartOrEnd() || isa<AssumeInst, NoAliasScopeDeclInst>(instruction))
      instruction.eraseFromParent();
  }
}

/// Gives every loop a single entry, which a `goto` or a shortened branch may have ended. PoCL crashes on any other.
void mend_loops(Module& module) {
  const auto needs_it = [](Function& function) {
    if (function.isDeclaration()) return false;
    ReversePostOrderTraversal<Function*> order(&function);
    return containsIrreducibleCFG<BasicBlock*>(order, LoopInfo(DominatorTree(function)));
  };
  if (any_of(module, needs_it)) run_passes(module, "function(lower-switch,fix-irreducible)");
}

/// Leaves it to the driver whether to unroll all but small inner loops. A CPU's driver obeys a hint, and then needs
/// minutes for a kernel that was unrolled to fill a GPU's registers.
void thin_out_unrolling(Function& kernel) {
  constexpr std::size_t small = 40;
  const LoopInfo loops{DominatorTree(kernel)};
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    std::size_t size = 0;
    for (const BasicBlock* block : loop->blocks()) size += block->size();
    if (!loop->isInnermost() || size > small) loop->setLoopID(nullptr);
  }
}

/// Replaces a kernel by one with its final name and parameters.
Function& with_arena(Function& old) {
  SmallVector<Type*> parameters(old.getFunctionType()->params());
  parameters.push_back(PointerType::get(old.getContext(), local_address_space));
  Function& kernel = *Function::Create(FunctionType::get(old.getReturnType(), parameters, false),
                                       GlobalValue::ExternalLinkage, hooks::opencl::kernel_name, old.getParent());
  kernel.copyAttributesFrom(&old);
  kernel.addParamAttr(hooks::opencl::arena_parameter, Attribute::NoAlias);
  kernel.splice(kernel.begin(), &old);
  for (Argument& parameter : old.args()) parameter.replaceAllUsesWith(kernel.getArg(parameter.getArgNo()));
  old.eraseFromParent();

  // clang makes the pointer generic by way of an integer, which hides from a driver that nothing writes through it.
  Argument* const call = kernel.getArg(hooks::opencl::call_parameter);
  for (Instruction& instruction : instructions(kernel)) {
    const auto* const integer =
        isa<IntToPtrInst>(instruction) ? dyn_cast<PtrToIntInst>(instruction.getOperand(0)) : nullptr;
    if (integer != nullptr && integer->getPointerOperand() == call)
      instruction.replaceAllUsesWith(IRBuilder<>(&instruction).CreateAddrSpaceCast(call, instruction.getType()));
  }
  return kernel;
}

/// OpenCL aligns local memory to the type that its parameter points to, which the translator takes from the first use.
/// Aligning it in the kernel would make every address too costly for PoCL to compute again after a barrier.
void align_arena(Function& kernel) {
  Argument* const arena = kernel.getArg(hooks::opencl::arena_parameter);
  Type* const word = Type::getInt64Ty(kernel.getContext());
  auto* const first_use =
      GetElementPtrInst::CreateInBounds(FixedVectorType::get(word, 16), arena, ConstantInt::get(word, 0));
  arena->replaceUsesWithIf(first_use, [&](const Use& use) { return use.getUser() != first_use; });
  first_use->insertBefore(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
}

/// clang leaves the version 0, and a driver may then look for OpenCL 1.2's atomics, which take no generic pointers.
void claim_opencl_2(Module& module) {
  const auto number = [&](unsigned value) {
    return ConstantAsMetadata::get(ConstantInt::get(Type::getInt32Ty(module.getContext()), value));
  };
  NamedMDNode* const version = module.getOrInsertNamedMetadata("opencl.ocl.version");
  version->clearOperands();
  version->addOperand(MDNode::get(module.getContext(), {number(2), number(0)}));
}

void bind_to_parameter(Function& kernel, StringRef marker, unsigned parameter) {
  for (CallInst* call : calls_in(kernel, marker)) {
    call->replaceAllUsesWith(IRBuilder<>(call).CreateAddrSpaceCast(kernel.getArg(parameter), call->getType()));
    call->eraseFromParent();
  }
}

void demand_plain_calls(const Function& function, const std::string& shown_name) {
  for (const Instruction& instruction : instructions(function)) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    if (call == nullptr) continue;
    const Function* const callee = call->getCalledFunction();
    if (callee == nullptr) {
      fail(shown_name +
           (call->isInlineAsm() ? " holds assembly code" : " calls through a pointer or a virtual function") +
           ", which OpenCL does not allow");
    }
    const std::string name = demangle(callee->getName());
    if (callee->hasFnAttribute(Attribute::AlwaysInline) && !callee->isDeclaration())
      fail(shown_name + " calls " + name + ", which is recursive; OpenCL does not allow that, so write a loop");
  }
}

}  // namespace

void run_passes(Module& module, const char* pipeline) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  if (LLVMErrorRef error = LLVMRunPasses(wrap(&module), pipeline, nullptr, options)) fail(LLVMGetErrorMessage(error));
  LLVMDisposePassBuilderOptions(options);
}

Calls calls_in(Function& caller, StringRef callee) {
  Calls calls;
  const Function* const wanted = caller.getParent()->getFunction(callee);
  for (Instruction& instruction : instructions(caller)) {
    auto* const call = dyn_cast<CallInst>(&instruction);
    if (call != nullptr && call->getCalledOperand() == wanted) calls.push_back(call);
  }
  return calls;
}

void flatten(Module& module) {
  claim_opencl_2(module);
  for (Function& function : make_early_inc_range(module)) {
    if (function.isDeclaration()) bind_to_driver(function);
  }
  SetVector<Function*> needs_kernel;
  for (Function& function : module) {
    drop_hints(function);
    if (is_ours(function) || function.getName().contains("get_local_id")) needs_kernel.insert(&function);
  }
  for (std::size_t i = 0; i < needs_kernel.size(); ++i) {
    for (User* user : needs_kernel[i]->users()) {
      if (auto* call = dyn_cast<CallInst>(user)) needs_kernel.insert(call->getFunction());
    }
  }
  for (Function& function : module) {
    if (function.isDeclaration() || function.getCallingConv() == CallingConv::SPIR_KERNEL) continue;
    if (function.hasFnAttribute(Attribute::NoInline) && !needs_kernel.contains(&function)) continue;
    function.removeFnAttr(Attribute::NoInline);
    function.removeFnAttr(Attribute::OptimizeNone);
    function.addFnAttr(Attribute::AlwaysInline);
  }
  run_passes(module, inline_and_tidy);
}

std::unique_ptr<Module> extract(const Function& kernel) {
  SmallVector<const Constant*> roots{&kernel};
  for (const Function& function : *kernel.getParent()) {
    if (is_ours(function)) roots.push_back(&function);
  }
  const SetVector<const Constant*> needed = used_by(roots);
  ValueToValueMapTy copies;
  auto module =
      CloneModule(*kernel.getParent(), copies, [&](const GlobalValue* value) { return needed.contains(value); });
  Function& copy = with_arena(*cast<Function>(copies[&kernel]));
  drop_hints(copy);
  bind_to_parameter(copy, "tegel_journal", hooks::opencl::journal_parameter);
  bind_to_parameter(copy, "tegel_arena", hooks::opencl::arena_parameter);
  for (CallInst* call : calls_in(copy, "tegel_exit")) {
    BasicBlock* const block = call->getParent();
    block->getTerminator()->eraseFromParent();
    call->eraseFromParent();
    ReturnInst::Create(module->getContext(), block);
  }
  mend_loops(*module);
  thin_out_unrolling(copy);
  return module;
}

void finish(Module& module, const std::string& shown_name) {
  for (GlobalObject& object : module.global_objects()) {
    object.setComdat(nullptr);
    if (!object.isDeclaration() && object.getName() != hooks::opencl::kernel_name)
      object.setLinkage(GlobalValue::InternalLinkage);
  }
  run_passes(module, inline_and_tidy);
  legacy::PassManager passes;
  passes.add(createInferAddressSpacesPass(generic_address_space));
  passes.run(module);
  for (Function& function : module) {
    drop_hints(function);
    demand_plain_calls(function, shown_name);
  }
  run_passes(module, "function(adce),globaldce");
  mend_loops(module);
  align_arena(*module.getFunction(hooks::opencl::kernel_name));
  if (verifyModule(module, &errs())) fail("the kernel compiler broke " + shown_name);
}

}  // namespace tegel::compiler
