#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

#include <string>
#include <vector>

#include "tegel/arch/opencl/protocol.hpp"

// The kernel compiler: from the LLVM module that clang makes of a file's device code to SPIR-V for each kernel.
namespace tegel::compiler {

using hooks::opencl::Meeting;
using Calls = std::vector<llvm::CallInst*>;
using BlockSet = llvm::SmallPtrSet<const llvm::BasicBlock*, 16>;

/// Prints the message, and exits with status 1.
[[noreturn]] void fail(const llvm::Twine& message);

/// Runs a pipeline, written as for `opt -passes`.
void run_passes(llvm::Module& module, const char* pipeline);

/// The calls that `caller` makes to the function of this name.
Calls calls_in(llvm::Function& caller, llvm::StringRef callee);

/// Inlines into the kernels all that they call, but for `noinline` functions that do not wait, end a thread or print.
void flatten(llvm::Module& module);

/// A module with one kernel and all that it may need, in which threads end by returning.
std::unique_ptr<llvm::Module> extract(const llvm::Function& kernel);

/// Leaves only the kernel and what it uses, in forms that SPIR-V has. Fails where OpenCL cannot run it.
void finish(llvm::Module& module, const std::string& shown_name);

inline Meeting meeting_of(const llvm::CallInst& call) {
  return static_cast<Meeting>(llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getSExtValue());
}

/// The first block that all ways from `fork` reach, or null.
llvm::BasicBlock* join_of(const llvm::BasicBlock& fork, const llvm::PostDominatorTree& joins);

/// The blocks on those ways. In a loop they include the fork.
BlockSet arms_of(const llvm::BasicBlock& fork, const llvm::BasicBlock* join);

/// Removes the polls at which no thread can be waiting for another.
void drop_idle_polls(llvm::Function& kernel);

/// Whether the kernel has no poll, and it is certain that all threads of a block reach its barriers together.
bool stays_together(llvm::Function& kernel);

/// For a kernel that stays together and has only barriers: adds those that a driver needs where branches join.
/// Returns false, and leaves the kernel of no use, where that cannot be done.
bool meet_at_joins(llvm::Function& kernel);

/// Replaces the kernel's meetings by the driver's barriers and sub-group functions.
void meet_natively(llvm::Function& kernel);

/// Replaces them by rounds, as arch/opencl/meet.hpp describes.
void meet_in_rounds(llvm::Function& kernel);

}  // namespace tegel::compiler
