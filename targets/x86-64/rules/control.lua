-- Indirect jumps, the stack, traps and fences.
target "x86-64"
phase "select"

rule "x86-jump-table" [[ jump_table(i) => $jmp_table(i) ]]
rule "x86-indirect-jump" [[ indirectbr(p) => $jmp_indirect(p) ]]
rule "x86-trap" [[ trap() => $ud2() ]]
rule "x86-debug-trap" [[ debugtrap() => $int3() ]]

-- The processor reorders only a store with a later load, which only sequential consistency forbids.
rule "x86-fence" [[ f:fence() when f.ordering == 6 => $mfence() ]]
rule "x86-barrier" [[ fence() | barrier() => $compiler_barrier() ]]
rule "x86-asm-operand" [[ asm_operand(x) => $asm_operand(x) ]]

for _ in
  each [[
  LOCALITY  LEVEL
  0         nta
  1         t2
  2         t1
]]
do
  rule "x86-prefetch-[LEVEL]" [[ prefetch(p, _, LOCALITY, _) => $prefetch[LEVEL](as_address(p)) ]]
end
rule "x86-prefetch" [[ prefetch(p, _, _, _) => $prefetcht0(as_address(p)) ]]

rule "x86-dynamic-alloca" [[ a:dynamic_alloca(size) => $grow_stack(size, a.align) ]]
rule "x86-stack-save" [[ stacksave() => $save_stack() ]]
rule "x86-stack-restore" [[ stackrestore(p) => $restore_stack(p) ]]
rule "x86-frame-address" [[ frameaddress() => $frame_address() ]]
rule "x86-return-address" [[ returnaddress() => $return_address() ]]
rule "x86-stack-guard" [[ stack_guard() => $load_stack_guard() ]]
