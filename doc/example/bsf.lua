-- Adds an instruction to x86-64, and selects it. The word is its four bytes, the first lowest: REX.W,
-- 0F BC, and a ModRM byte for two registers. Bit 3 of each register's number goes into REX.
target "x86-64"

local names = {}
for name in ("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15"):gmatch "%S+" do
  names[#names + 1] = "%" .. name
end

instruction "bsfq SOURCE,DESTINATION" {
  name = "lowest_one",
  word = 0xc0bc0f48,
  fields = {
    SOURCE = { bits = "26:24 0=3", class = "gpr", spellings = names },
    DESTINATION = { bits = "29:27 2=3", class = "gpr", spellings = names },
  },
  result = "DESTINATION",
  clobbers_flags = true,
  meaning = "cttz{zero_poison}(source)",
}

phase "select"
rule "lowest-one" [[ cttz{zero_poison}<i64>(x) => $lowest_one(x) ]]
