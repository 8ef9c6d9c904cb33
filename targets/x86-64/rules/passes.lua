-- Choices among encodings, which wait until registers and the order of the blocks are known.
target "x86-64"

-- `lea` in place of a move and an add, and `inc` or `dec` for a step of one. 0 turns either off.
pass "x86-lea-and-inc" { before = "emit", builtin = "x86_shorten_sums", with = { lea = 1, inc = 1 } }

-- Leaves out a compare if one of the last few instructions has set the flags as it would.
pass "x86-reuse-flags" { before = "emit", builtin = "x86_reuse_flags", with = { look_back = 8 } }

-- Code for SSE is slow until the upper halves of the YMM registers are cleared.
pass "x86-zero-upper" { before = "emit", builtin = "x86_zero_upper", level = 0 }

-- `xor` makes a zero, and clears the register of a `setcc` before its compare.
pass "x86-clear-by-xor" { before = "emit", builtin = "x86_clear_by_xor" }
