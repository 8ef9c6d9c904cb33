-- Jumps, fences, traps and the stack.
target "aarch64"
phase "select"

-- The hint has the kind of access, the level of the cache, and whether the data is used only once.
rule "aarch64-prefetch" [[
  prefetch(p, #writes, #locality, #is_data)
  => $prfm((is_data == 0 and 8 or 16 * writes) + (locality == 0 and 1 or 2 * (3 - locality)), p)
]]
rule "aarch64-acquire-fence" [[ f:fence() when f.ordering == 3 => $dmb_loads() ]]

for _ in
  each [[
  NAME            PATTERN              RESULT
  jump-table      jump_table(index)    $jump_table(index)
  jump-indirect   indirectbr(p)        $br(p)
  fence           fence()              $dmb()
  barrier         barrier()            $barrier()
  asm-operand     asm_operand(x)       $asm_operand(x)
  trap            trap()               $brk(1)
  debugtrap       debugtrap()          $brk(0xf000)
  allocate-stack  dynamic_alloca(n)    $allocate_stack(n)
  save-stack      stacksave()          $save_stack()
  restore-stack   stackrestore(saved)  $restore_stack(saved)
  stack-guard     stack_guard()        $stack_guard()
  own-frame       frameaddress()       $own_frame()
  return-address  returnaddress()      $return_address()
]]
do
  rule "aarch64-[NAME]" [[ PATTERN => RESULT ]]
end
