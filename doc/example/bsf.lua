-- Adds an instruction to x86-64, and selects it.
target "x86-64"

instruction "lowest_one" {
  signature = "gpr(x: gpr memory)",
  assembly = "bsfq x, result",
  encodings = { { "bsfq", "rm64, r64", "rex.w 0f bc /r" } },
  clobbers_flags = true,
  meaning = "cttz{zero_poison}(x)",
}

phase "select"
rule "lowest-one" [[ cttz{zero_poison}<i64>(x) => $lowest_one(x) ]]
