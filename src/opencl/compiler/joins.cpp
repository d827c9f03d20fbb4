#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "stages.hpp"

// PoCL copies the code behind a conditional barrier once for each edge that leaves it, and then sends all threads down
// the copy that the first one took. So branches that hold no barrier get one of their own where they join.
namespace tegel::compiler {
namespace {

using namespace llvm;

/// The blocks from a fork to the join that all its ways reach.
struct Branch {
  BasicBlock* fork;
  BasicBlock* join;
  BlockSet arms;

  bool holds(const BasicBlock* block) const { return block == fork || arms.contains(block); }
};

void return_in_one_place(Function& kernel) {
  BasicBlock* const last = BasicBlock::Create(kernel.getContext(), "", &kernel);
  for (BasicBlock& block : kernel) {
    if (&block != last && succ_empty(&block)) ReplaceInstWithInst(block.getTerminator(), BranchInst::Create(last));
  }
  ReturnInst::Create(kernel.getContext(), last);
}

/// Each comes before those that it holds.
std::vector<Branch> branches_without(const BlockSet& barriers, Function& kernel) {
  const PostDominatorTree joins(kernel);
  std::vector<Branch> found;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&kernel)) {
    BasicBlock* const join = join_of(*block, joins);
    if (succ_size(block) < 2 || join == nullptr) continue;
    Branch branch{block, join, arms_of(*block, join)};
    if (none_of(barriers, [&](const BasicBlock* other) { return branch.arms.contains(other); }))
      found.push_back(std::move(branch));
  }
  return found;
}

bool has_one_entry(const Branch& branch) {
  const auto is_entry = [&](const BasicBlock* block) {
    return block->isEntryBlock() || any_of(predecessors(block), [&](const auto* from) { return !branch.holds(from); });
  };
  return count_if(branch.arms, is_entry) + (!branch.arms.contains(branch.fork) && is_entry(branch.fork)) == 1;
}

}  // namespace

bool meet_at_joins(Function& kernel) {
  const Calls meetings = calls_in(kernel, "tegel_meet");
  if (meetings.empty()) return true;
  return_in_one_place(kernel);
  BlockSet barriers;
  for (const CallInst* call : meetings) barriers.insert(call->getParent());
  const std::vector<Branch> branches = branches_without(barriers, kernel);
  BlockSet inside, forks, done;
  for (const Branch& branch : branches) {
    inside.insert(branch.arms.begin(), branch.arms.end());
    forks.insert(branch.fork);
  }
  for (const Branch& branch : branches) {
    if (inside.contains(branch.join) || done.contains(branch.fork)) continue;
    if (!has_one_entry(branch)) return false;
    done.insert(branch.arms.begin(), branch.arms.end());
    SmallSetVector<BasicBlock*, 8> last;
    for (BasicBlock* from : predecessors(branch.join)) {
      if (branch.holds(from)) last.insert(from);
    }
    // A barrier that follows at once will do, and so will that of the next branch.
    const bool is_shared = any_of(predecessors(branch.join), [&](BasicBlock* from) { return !last.contains(from); });
    if (!is_shared && (barriers.contains(branch.join) || forks.contains(branch.join))) continue;
    BasicBlock* const join = SplitBlockPredecessors(branch.join, last.getArrayRef(), "");
    meetings.front()->clone()->insertBefore(join->getTerminator());
  }
  return stays_together(kernel);
}

}  // namespace tegel::compiler
