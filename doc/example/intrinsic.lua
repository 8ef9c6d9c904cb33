-- Adds `_mm_cvtps_ph`, which makes four floats into halves, to x86-64.
target "x86-64"

instruction "to_halves" {
  signature = "vector(x: vector, mode: u8)",
  assembly = "vcvtps2ph mode, x, result",
  encodings = { { "vcvtps2ph", "imm8, xmm, xmm/r", "vex 66 0f3a 1d /r" } },
  needs = "f16c",
}

phase "select"
rule "to-halves" [[ llvm.x86.vcvtps2ph.128(x, #mode) => $to_halves(x, mode) ]]
