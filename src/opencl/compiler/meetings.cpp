#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

#include "stages.hpp"

// Gives `tegel_meet` one of its bodies from arch/opencl/meet.hpp.
namespace tegel::compiler {
namespace {

using namespace llvm;

CallInst* call_helper(IRBuilder<>& builder, StringRef name, ArrayRef<Value*> arguments) {
  Function* const helper = builder.GetInsertBlock()->getModule()->getFunction(name);
  SmallVector<Value*> converted(arguments);
  for (const Argument& parameter : helper->args()) {
    Value*& value = converted[parameter.getArgNo()];
    if (value->getType() != parameter.getType()) value = builder.CreateAddrSpaceCast(value, parameter.getType());
  }
  CallInst* const call = builder.CreateCall(helper, converted);
  call->setCallingConv(helper->getCallingConv());
  return call;
}

/// Adds a poll to each loop that meets on some of its trips only. Resuming inside it would give it a second entry, and
/// drivers need not take such a loop.
void meet_on_every_trip(Function& kernel) {
  Calls meetings = calls_in(kernel, "tegel_meet");
  const DominatorTree dominators(kernel);
  const LoopInfo loops(dominators);
  const SmallVector<Loop*, 4> outer_first = loops.getLoopsInPreorder();
  for (const Loop* loop : reverse(outer_first)) {
    SmallVector<BasicBlock*> latches;
    loop->getLoopLatches(latches);
    const auto is_inside = [&](const CallInst* call) { return loop->contains(call); };
    const auto is_on_every_trip = [&](const CallInst* call) {
      return is_inside(call) &&
             all_of(latches, [&](const BasicBlock* latch) { return dominators.dominates(call->getParent(), latch); });
    };
    if (none_of(meetings, is_inside) || any_of(meetings, is_on_every_trip)) continue;
    IRBuilder<> builder(&*loop->getHeader()->getFirstInsertionPt());
    Value* const poll = builder.getInt32(static_cast<int>(Meeting::poll));
    meetings.push_back(call_helper(builder, "tegel_meet", {poll, builder.getInt64(0), builder.getInt32(0)}));
  }
}

/// Passes through memory each value that a thread needs after a meeting. The loads are volatile: otherwise a driver
/// makes a phi of every value at every meeting, and takes minutes to compile them.
void keep_in_memory(Function& kernel) {
  const DominatorTree dominators(kernel);
  std::vector<Instruction*> values;
  for (Instruction& instruction : instructions(kernel)) values.push_back(&instruction);
  for (Instruction* value : values) {
    SmallVector<Use*> later;
    for (Use& use : value->uses()) {
      if (!dominators.dominates(value, use)) later.push_back(&use);
    }
    if (later.empty()) continue;
    // SPIR-V's bool has no size.
    const bool is_bool = value->getType()->isIntegerTy(1);
    IRBuilder<> builder(&kernel.getEntryBlock().front());
    Type* const type = is_bool ? builder.getInt8Ty() : value->getType();
    AllocaInst* const slot = builder.CreateAlloca(type);
    builder.SetInsertPoint(*value->getInsertionPointAfterDef());
    builder.CreateStore(is_bool ? builder.CreateZExt(value, type) : value, slot);
    SmallDenseMap<Instruction*, Value*> loaded;
    for (Use* use : later) {
      auto* place = cast<Instruction>(use->getUser());
      if (const auto* phi = dyn_cast<PHINode>(place)) place = phi->getIncomingBlock(*use)->getTerminator();
      Value*& copy = loaded[place];
      builder.SetInsertPoint(place);
      if (copy == nullptr) {
        copy = builder.CreateLoad(type, slot, true);
        if (is_bool) copy = builder.CreateIsNotNull(copy);
      }
      use->set(copy);
    }
  }
}

/// Zeroes the start of each local ahead of the first barrier. PoCL lets all threads share one that is used only between
/// the same two barriers, even where a loop leads back there.
void start_locals(BasicBlock& entry) {
  for (Instruction& instruction : entry) {
    auto* const local = dyn_cast<AllocaInst>(&instruction);
    if (local == nullptr) continue;
    IRBuilder<> builder(&*entry.getFirstNonPHIOrDbgOrAlloca());
    Type* const type = local->getAllocatedType();
    builder.CreateStore(type->isAggregateType() ? builder.getInt8(0) : Constant::getNullValue(type), local);
  }
}

/// The loop of rounds, around a kernel's own code. Each round begins with a switch to where the thread left off.
class Rounds {
 public:
  explicit Rounds(Function& kernel) : builder_(kernel.getContext()) {
    BasicBlock* const body = &kernel.getEntryBlock();
    const auto new_block = [&](BasicBlock* before) {
      return BasicBlock::Create(kernel.getContext(), "", &kernel, before);
    };
    BasicBlock* const entry = new_block(body);
    BasicBlock* const top = new_block(body);
    arrive_ = new_block(nullptr);
    BasicBlock* const depart = new_block(nullptr);
    BasicBlock* const done = new_block(nullptr);
    for (Instruction& instruction : make_early_inc_range(*body)) {
      if (isa<AllocaInst>(instruction)) instruction.moveBefore(*entry, entry->end());
    }

    builder_.SetInsertPoint(entry);
    for (AllocaInst** slot : {&round_, &paused_at_, &next_, &meeting_, &source_})
      *slot = builder_.CreateAlloca(builder_.getInt32Ty());
    for (AllocaInst** slot : {&word_, &result_}) *slot = builder_.CreateAlloca(builder_.getInt64Ty());
    call_helper(builder_, "tegel_begin_rounds", {});
    builder_.CreateBr(top);

    builder_.SetInsertPoint(top);
    resume_ = builder_.CreateSwitch(load(next_), arrive_);
    resume_->addCase(builder_.getInt32(0), body);

    builder_.SetInsertPoint(arrive_);
    builder_.CreateStore(builder_.CreateAdd(load(round_), builder_.getInt32(1)), round_);
    builder_.CreateCondBr(call_helper(builder_, "tegel_arrive", {load(round_), load(meeting_), load(word_)}), depart,
                          done);

    builder_.SetInsertPoint(depart);
    Value* const goes = call_helper(builder_, "tegel_depart", {load(round_), load(meeting_), load(source_), result_});
    builder_.CreateStore(builder_.CreateSelect(goes, load(paused_at_), builder_.getInt32(~0U)), next_);
    builder_.CreateBr(top);

    builder_.SetInsertPoint(done);
    builder_.CreateRetVoid();
  }

  void pause_at(CallInst& meeting) {
    BasicBlock* const before = meeting.getParent();
    BasicBlock* const after = before->splitBasicBlock(&meeting);
    ConstantInt* const number = builder_.getInt32(resume_->getNumCases());
    resume_->addCase(number, after);
    leave(*before, {number, meeting.getArgOperand(0), meeting.getArgOperand(1), meeting.getArgOperand(2)});
    builder_.SetInsertPoint(&meeting);
    meeting.replaceAllUsesWith(load(result_));
    meeting.eraseFromParent();
  }

  void end_at(BasicBlock& block) {
    Value* const zero = builder_.getInt32(0);
    leave(block, {zero, builder_.getInt32(static_cast<int>(Meeting::end)), builder_.getInt64(0), zero});
  }

 private:
  Value* load(AllocaInst* slot) { return builder_.CreateLoad(slot->getAllocatedType(), slot); }

  void leave(BasicBlock& block, const std::array<Value*, 4>& values) {
    block.getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(&block);
    for (const auto& [value, slot] : zip(values, std::array{paused_at_, meeting_, word_, source_}))
      builder_.CreateStore(value, slot);
    builder_.CreateBr(arrive_);
  }

  IRBuilder<> builder_;
  BasicBlock* arrive_;
  SwitchInst* resume_;
  AllocaInst *round_, *paused_at_, *next_, *meeting_, *source_, *word_, *result_;
};

}  // namespace

void meet_natively(Function& kernel) {
  Function* const body = kernel.getParent()->getFunction("tegel_meet_natively");
  for (CallInst* call : calls_in(kernel, "tegel_meet")) call->setCalledFunction(body);
}

void meet_in_rounds(Function& kernel) {
  meet_on_every_trip(kernel);
  std::vector<Instruction*> returns;
  for (BasicBlock& block : kernel) {
    block.getTerminator()->setMetadata(LLVMContext::MD_loop, nullptr);  // a loop that holds a meeting is one no more
    if (isa<ReturnInst, UnreachableInst>(block.getTerminator())) returns.push_back(block.getTerminator());
  }
  Rounds rounds(kernel);
  for (Instruction* end : returns) rounds.end_at(*end->getParent());
  for (CallInst* call : calls_in(kernel, "tegel_meet")) rounds.pause_at(*call);
  keep_in_memory(kernel);
  start_locals(kernel.getEntryBlock());
}

}  // namespace tegel::compiler
