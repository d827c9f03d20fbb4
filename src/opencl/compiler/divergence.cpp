#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "stages.hpp"

// Which of a kernel's meetings need more than the driver's barrier.
namespace tegel::compiler {
namespace {

using namespace llvm;

bool calls(const Instruction& instruction, StringRef part_of_name) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call != nullptr && call->getCalledOperand()->getName().contains(part_of_name);
}

/// Whether a value comes from where the analysis cannot follow: a thread's own memory, or a function with effects.
bool is_opaque(const Instruction& instruction) {
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    SmallVector<const Value*> objects;
    getUnderlyingObjects(load->getPointerOperand(), objects, nullptr, 0);
    return !load->isSimple() || any_of(objects, [](const Value* object) { return isa<AllocaInst>(object); });
  }
  return isa<CallInst>(instruction) ? instruction.mayReadOrWriteMemory() : instruction.isAtomic();
}

/// All that may depend on some instructions, through values or through branches.
class Influence {
 public:
  Influence(Function& kernel, function_ref<bool(const Instruction&)> is_source) : joins_(kernel) {
    for (const Instruction& instruction : instructions(kernel)) {
      if (is_source(instruction)) add(instruction);
    }
    while (!pending_.empty()) {
      const Instruction* const next = pending_.pop_back_val();
      for (const User* user : next->users()) add(*cast<Instruction>(user));
      if (next->getNumOperands() > 0 && next->isTerminator()) add_arms(*next->getParent());
    }
  }

  bool decides(const Instruction* instruction) const { return values_.contains(instruction); }
  bool decides_to_run(const BasicBlock* block) const { return blocks_.contains(block); }

 private:
  void add(const Instruction& instruction) {
    if (values_.insert(&instruction).second) pending_.push_back(&instruction);
  }

  void add_arms(const BasicBlock& fork) {
    const auto add_phis = [&](const BasicBlock& block) {
      for (const PHINode& phi : block.phis()) add(phi);
    };
    const BasicBlock* const join = join_of(fork, joins_);
    if (join != nullptr) add_phis(*join);
    for (const BasicBlock* block : arms_of(fork, join)) {
      if (blocks_.insert(block).second) add_phis(*block);
    }
  }

  PostDominatorTree joins_;
  SmallPtrSet<const Instruction*, 32> values_;
  BlockSet blocks_;
  SmallVector<const Instruction*> pending_;
};

}  // namespace

BasicBlock* join_of(const BasicBlock& fork, const PostDominatorTree& joins) {
  const DomTreeNode* const node = joins.getNode(&fork);
  return node != nullptr && node->getIDom() != nullptr ? node->getIDom()->getBlock() : nullptr;
}

BlockSet arms_of(const BasicBlock& fork, const BasicBlock* join) {
  BlockSet arms;
  for (SmallVector<const BasicBlock*> rest(successors(&fork)); !rest.empty();) {
    const BasicBlock* const block = rest.pop_back_val();
    if (block != join && arms.insert(block).second) append_range(rest, successors(block));
  }
  return arms;
}

void drop_idle_polls(Function& kernel) {
  Calls polls = calls_in(kernel, "tegel_meet");
  erase_if(polls, [](const CallInst* call) { return meeting_of(*call) != Meeting::poll; });
  if (polls.empty()) return;
  const Influence memory(kernel, is_opaque);
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  for (CallInst* poll : polls) {
    SmallVector<BasicBlock*> exits;
    for (const Loop* loop = loops.getLoopFor(poll->getParent()); loop != nullptr; loop = loop->getParentLoop())
      loop->getExitingBlocks(exits);
    if (none_of(exits, [&](const BasicBlock* block) { return memory.decides(block->getTerminator()); }))
      poll->eraseFromParent();
  }
}

bool stays_together(Function& kernel) {
  const Calls meetings = calls_in(kernel, "tegel_meet");
  if (meetings.empty()) return true;
  const Influence thread(kernel, [](const Instruction& instruction) {
    return calls(instruction, "get_local_id") || is_opaque(instruction);
  });
  return none_of(meetings, [&](const CallInst* call) {
    const Meeting meeting = meeting_of(*call);
    return meeting == Meeting::poll || (meeting == Meeting::block && thread.decides_to_run(call->getParent()));
  });
}

}  // namespace tegel::compiler
