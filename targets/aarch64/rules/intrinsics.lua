-- The intrinsics of <arm_acle.h>, and the builtins of the compiler that are instructions.
target "aarch64"
phase "select"

rule "aarch64-read-cycle-counter" [[ llvm.readcyclecounter() => $read_counter() ]]
rule "aarch64-thread-pointer" [[
  llvm.thread.pointer() | llvm.thread.pointer.p0() => $read_thread_pointer()
]]
rule "aarch64-unwind-init" [[ llvm.eh.unwind.init() => $save_registers() ]]
rule "aarch64-strip-signature" [[ llvm.ptrauth.strip(x, 0) => $strip_signature(x) ]]

-- `yield`, `wfe`, `sev` and their like.
rule "aarch64-hint" [[ llvm.aarch64.hint(#n) => $hint(n) ]]
for _ in each "NAME in dmb dsb isb" do
  rule "aarch64-[NAME]" [[ llvm.aarch64.[NAME](#n) => $[NAME]_option(n) ]]
end
for _ in each("NAME in crc32 crc32c", "SIZE in b h w x") do
  rule "aarch64-[NAME][SIZE]" [[ llvm.aarch64.[NAME][SIZE](x, y) => $[NAME][SIZE](x, y) ]]
end
