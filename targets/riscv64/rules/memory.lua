-- Addresses, loads, stores, atomic operations and the stack.
target "riscv64"
phase "select"

rule "riscv64-symbol" [[ @g when is_near(g) => $symbol_address(0, g) ]]
rule "riscv64-symbol-through-got" [[ @g when g.thread_model == 0 => $got_address(g) ]]
rule "riscv64-thread-local-exec" [[ @g when g.thread_model == 4 => $tls_local_exec(g) ]]
rule "riscv64-thread-initial-exec" [[ @g when g.thread_model == 3 => $tls_initial_exec(g) ]]
rule "riscv64-thread-dynamic" [[ @g => $tls_dynamic(g) ]]
rule "riscv64-slot" [[ s:frame_slot() => $frame_address(0, s) ]]
rule "riscv64-block" [[ b:block_address() => $symbol_address(0, b) ]]
rule "riscv64-pool" [[ p:pool_address(_) => $symbol_address(0, p) ]]

local modes = [[
  MODE           ADDRESS                  NEEDS            SUFFIX   AT
  symbol-offset  ptradd(@g, #d)           when is_near(g)  _symbol  signed(d), g
  symbol         @g                       when is_near(g)  _symbol  0, g
  offset         (ptradd | add)(p, #d)    -                -        signed(d), p
  plain          p                        -                -        0, p
]]
for _ in
  each(
    modes,
    [[
  NAME  LOAD                          BITS
  lb    sload                         8
  lh    sload                         16
  lw    (load | sload | xload)<i32 | i64>  32
  ld    load<i64>                     64
  lbu   (zload | xload)               8
  lhu   (zload | xload)               16
  lwu   zload<i64>                    32
  flw   load<float>                   32
  fld   load<double>                  64
]]
  )
do
  rule "riscv64-[NAME]-[MODE]" [[
    a:LOAD(ADDRESS) when a.bits == BITS NEEDS => $[NAME][SUFFIX]{from = a}(AT)
  ]]
end
for _ in
  each(
    modes,
    [[
  NAME     STORE  VALUE                 X      BITS
  sb-zero  sb     0                     undef  8
  sh-zero  sh     0                     undef  16
  sw-zero  sw     0                     undef  32
  sd-zero  sd     0                     undef  64
  sb       sb     trunc?(x<i32 | i64>)  x      8
  sh       sh     trunc?(x<i32 | i64>)  x      16
  sw       sw     trunc?(x<i32 | i64>)  x      32
  sd       sd     x<i64>                x      64
  fsw      fsw    x<float>              x      32
  fsd      fsd    x<double>             x      64
]]
  )
do
  rule "riscv64-[NAME]-[MODE]" [[
    a:store(VALUE, ADDRESS) when a.bits == BITS NEEDS => $[STORE][SUFFIX]{from = a}(X, AT)
  ]]
end

rule "riscv64-atomic-sub" [[ a:atomic_sub(p, x) => atomic_add{from = a}(p, sub(0, x)) ]]
local operations = [[
  OP    NAME
  xchg  swap
  add   add
  and   and
  or    or
  xor   xor
  smin  min
  smax  max
  umin  minu
  umax  maxu
]]
local narrow = { { BITS = 8, T = "i32" }, { BITS = 16, T = "i32" } }
local whole = { { BITS = 32, T = "i32", W = "w" }, { BITS = 64, T = "i64", W = "d" } }
for _ in each(operations, whole) do
  rule "riscv64-amo[NAME]-[W]" [[
    a:atomic_[OP]<T>(p, x) when a.bits == BITS => $amo[NAME].[W]{from = a}(x, p)
  ]]
end
for _ in each(operations, narrow) do
  rule "riscv64-atomic-[OP]-[BITS]" [[
    a:atomic_[OP]<T>(p, x) when a.bits == BITS => $atomic_[OP]_[BITS]{from = a}(p, x)
  ]]
end
for _ in each { narrow[1], narrow[2], { BITS = 32, T = "i32" }, { BITS = 64, T = "i64" } } do
  rule "riscv64-atomic-nand-[BITS]" [[
    a:atomic_nand<T>(p, x) when a.bits == BITS => $atomic_nand_[BITS]{from = a}(p, x)
  ]]
  rule "riscv64-cmpxchg-[BITS]" [[
    a:cmpxchg<T>(p, old, x) when a.bits == BITS => $cmpxchg_[BITS]{from = a}(p, old, x)
  ]]
end

for _ in
  each [[
  NAME            PATTERN               RESULT
  fence           fence()               $fence()
  barrier         barrier()             $barrier()
  prefetch        prefetch(_, _, _, _)  $barrier()
  asm-operand     asm_operand(x)        $asm_operand(x)
  trap            trap()                $unimp()
  debugtrap       debugtrap()           $ebreak()
  allocate-stack  dynamic_alloca(n)     $allocate_stack(n)
  save-stack      stacksave()           $save_stack()
  restore-stack   stackrestore(saved)   $restore_stack(saved)
  stack-guard     stack_guard()         $stack_guard()
  own-frame       frameaddress()        $own_frame()
  return-address  returnaddress()       $return_address()
]]
do
  rule "riscv64-[NAME]" [[ PATTERN => RESULT ]]
end

rule "riscv64-read-cycle-counter" [[ llvm.readcyclecounter() => $rdcycle() ]]
rule "riscv64-thread-pointer" [[ llvm.thread.pointer() | llvm.thread.pointer.p0() => $thread_pointer() ]]
rule "riscv64-unwind-init" [[ llvm.eh.unwind.init() => $save_registers() ]]
rule "riscv64-pause" [[ llvm.riscv.pause() => $pause() ]]
