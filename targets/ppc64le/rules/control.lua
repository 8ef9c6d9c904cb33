-- Jumps, fences, traps and the stack.
target "ppc64le"
phase "select"

rule "ppc64le-jump-table" [[ jump_table(index) => $jump_table(shl(index, 2)) ]]
rule "ppc64le-jump-indirect" [[ indirectbr(address) => $jump_indirect(address) ]]
rule "ppc64le-set-count" [[ set_count(rounds) => $set_count(rounds) ]]
rule "ppc64le-count-down" [[ br_count() => $count_down() ]]
rule "ppc64le-trap" [[ (trap | debugtrap)() => $trap() ]]

-- Only a sequentially consistent fence must keep a store before a later load.
rule "ppc64le-sync" [[ f:fence() when f.ordering == 6 => $sync() ]]
rule "ppc64le-lwsync" [[ fence() => $lwsync() ]]
rule "ppc64le-barrier" [[ barrier() => $barrier() ]]
rule "ppc64le-asm-operand" [[ asm_operand(x) => $asm_operand(x) ]]
rule "ppc64le-prefetch-for-store" [[ prefetch(p, 1, _, _) => $touch_for_store(p) ]]
rule "ppc64le-prefetch" [[ prefetch(p, _, _, _) => $touch(p) ]]

rule "ppc64le-allocate-stack" [[ dynamic_alloca(bytes) => $allocate_stack(bytes) ]]
rule "ppc64le-save-stack" [[ stacksave() => $save_stack() ]]
rule "ppc64le-restore-stack" [[ stackrestore(saved) => $restore_stack(saved) ]]
rule "ppc64le-stack-guard" [[ stack_guard() => $stack_guard() ]]
rule "ppc64le-own-frame" [[ frameaddress() => $own_frame() ]]
rule "ppc64le-return-address" [[ returnaddress() => $return_address() ]]

rule "ppc64le-read-cycle-counter" [[ llvm.readcyclecounter() => $read_counter() ]]
rule "ppc64le-thread-pointer" [[ llvm.thread.pointer() | llvm.thread.pointer.p0() => $thread_pointer() ]]
rule "ppc64le-unwind-init" [[ llvm.eh.unwind.init() => $save_registers() ]]
rule "ppc64le-setjmp" [[ llvm.eh.sjlj.setjmp(p) => $setjmp(p) ]]
rule "ppc64le-longjmp" [[ llvm.eh.sjlj.longjmp(p) => $longjmp(p) ]]
for _ in each "NAME in sync lwsync" do
  rule "ppc64le-intrinsic-[NAME]" [[ llvm.ppc.[NAME]() => $[NAME]() ]]
end
