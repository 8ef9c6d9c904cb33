local compare_with_llc = require "spec.targets.x86-64.compare_with_llc"
local new_cases = require "spec.targets.x86-64.cases"

local widths, predicates = "i8 i16 i32 i64", "eq ne ult ule ugt uge slt sle sgt sge"
local inputs = "%x = trunc i64 %a to $T; %y = trunc i64 %b to $T; %z = trunc i64 %c to $T; "
local output = "; %out = zext $T %r to i64; ret i64 %out"
local load = "%l = load $T, ptr %p; "
local operand_pairs = { "%x, %y", "%x, %l", "%l, %x", "%x, 100", "%l, 100", "%x, -2" }
-- The ways to use the condition %k.
local branch =
  "br i1 %k, label %yes, label %no; yes:; store i8 1, ptr %p; ret i64 1; no:; ret i64 %c"
local uses = {
  branch,
  "%r = select i1 %k, i64 %b, i64 %c; ret i64 %r",
  "%r = zext i1 %k to i64; ret i64 %r",
  "%t = trunc i64 %c to i1; %u = xor i1 %k, %t; %r = sext i1 %u to i64; ret i64 %r",
}

describe("x86-64 selection agrees with llc on", function()
  local cases, add

  before_each(function()
    cases, add = new_cases()
  end)

  local function check()
    assert.is_true(#cases > 20)
    assert.same({}, compare_with_llc(cases))
  end

  it("arithmetic with registers, memory and constants", function()
    local body = inputs .. load .. "%r = $OP $T $ARGS" .. output
    add(body, "OP", "add sub mul and or xor", "ARGS", operand_pairs, "T", widths)
    local constants =
      "0 1 -1 3 10 72 128 255 65535 2147483648 4294967295 -2147483648 1099511627776 -1099511627777"
    add(
      inputs .. "%r = $OP $T %x, $C" .. output,
      "OP",
      "add sub mul and or xor",
      "C",
      constants,
      "T",
      "i64"
    )
    add(
      inputs .. "%h = lshr $T %y, 1; %d = or $T %h, 2; %r = $OP $T %x, %d" .. output,
      "OP",
      "udiv sdiv urem srem",
      "T",
      widths
    )
    add(
      inputs .. "%r = $OP $T %x, $C" .. output,
      "OP",
      "udiv sdiv urem srem",
      "C",
      "7 16",
      "T",
      widths
    )
    add(
      inputs .. "%s = shl $T %y, $N; %t = add $T %s, $B; %r = add $T %t, -77" .. output,
      "N",
      "1 3 4",
      "B",
      "%x 0",
      "T",
      "i32 i64"
    )
    add(
      "%x = $E i64 %a to i128; %y = $E i64 %b to i128; %s = shl i128 %y, 40; %w = $OP i128 %x, %s; "
        .. "store i128 %w, ptr %p; ret i64 0",
      "E",
      "zext sext",
      "OP",
      "add sub mul"
    )
    check()
  end)

  it("shifts, rotates and counts of bits", function()
    add(
      inputs .. "%n = and $T %y, $M; %r = $OP $T %x, $N" .. output,
      "OP",
      "shl lshr ashr",
      "N",
      "%n 0 1 7",
      "M",
      "7",
      "T",
      widths
    )
    add(
      inputs .. "%n = and $T %y, 31; %r = $OP $T %x, %n" .. output,
      "OP",
      "shl lshr ashr",
      "T",
      "i32 i64"
    )
    add(
      inputs .. "%r = call $T @llvm.$OP.$T($T %x, $T $Y, $T $N)" .. output,
      "OP",
      "fshl fshr",
      "Y",
      "%x %y",
      "N",
      "%z 0 5",
      "T",
      widths
    )
    add(
      inputs .. "%r = call $T @llvm.$OP.$T($T %x, i1 false)" .. output,
      "OP",
      "ctlz cttz abs",
      "T",
      widths
    )
    add(
      inputs .. "%o = or $T %x, 16; %r = call $T @llvm.$OP.$T($T %o, i1 true)" .. output,
      "OP",
      "ctlz cttz",
      "T",
      widths
    )
    add(inputs .. "%r = call $T @llvm.bswap.$T($T %x)" .. output, "T", "i16 i32 i64")
    add(
      inputs .. "%n = and $T %y, 31; %s = shl $T 1, %n; %m = xor $T %s, -1; %r = $OP" .. output,
      "OP",
      { "or $T %x, %s", "and $T %x, %m" },
      "T",
      "i32 i64"
    )
    check()
  end)

  it("integer compares, for branches, selects and values", function()
    local compare = inputs .. load .. "%k = icmp $P $T $ARGS; $USE"
    add(compare, "P", predicates, "ARGS", operand_pairs, "USE", { branch }, "T", widths)
    add(
      compare,
      "P",
      predicates,
      "ARGS",
      { "%x, %y", "%x, 0" },
      "USE",
      { table.unpack(uses, 2) },
      "T",
      "i8 i32 i64"
    )
    add(compare, "P", "slt sgt", "ARGS", { "%x, 1", "%x, -1" }, "USE", { branch }, "T", widths)
    add(
      inputs .. load .. "%m = and $T $X, $M; %k = icmp $P $T %m, 0; " .. branch,
      "X",
      "%x %l",
      "M",
      "%y 4 -128",
      "P",
      "eq ne",
      "T",
      widths
    )
    add(
      "%m = and i64 %a, $M; %k = icmp eq i64 %m, 0; " .. branch,
      "M",
      "255 65535 4294967295 2147483648 4294967296 -4294967296"
    )
    add(
      inputs
        .. "%n = and $T %y, 31; %s = lshr $T %x, %n; %m = and $T %s, 1; %k = icmp $P $T %m, 0; "
        .. branch,
      "P",
      "eq ne",
      "T",
      "i32 i64"
    )
    -- The flags of the arithmetic stand for a test of its result.
    add(
      inputs .. "%v = $OP $T %x, $Y; store $T %v, ptr %p; %k = icmp $P $T %v, 0; " .. branch,
      "OP",
      "add sub and",
      "Y",
      "%y 1",
      "P",
      "eq slt sgt",
      "T",
      "i32 i64"
    )
    add(
      inputs
        .. "%w = call {$T, i1} @llvm.$OP.with.overflow.$T($T %x, $T %y); %k = extractvalue {$T, i1} %w, 1; $USE",
      "OP",
      "uadd sadd usub ssub umul smul",
      "USE",
      { branch, uses[4] },
      "T",
      "i32 i64"
    )
    add(
      inputs
        .. "%w = call {$T, i1} @llvm.$OP.with.overflow.$T($T %x, $T $RIGHT); %k = extractvalue {$T, i1} %w, 1; "
        .. "%v = extractvalue {$T, i1} %w, 0; br i1 %k, label %yes, label %no; "
        .. "yes:; store $T %x, ptr %p; ret i64 1; no:; store $T %v, ptr %p; ret i64 2",
      "OP",
      "uadd sadd usub ssub smul",
      "RIGHT",
      "%y 1 -1 1000 2147483647 -2147483648",
      "T",
      "i32 i64"
    )
    check()
  end)

  it("updates in place and atomic operations", function()
    add(
      inputs .. load .. "%v = $OP $T $ARGS; store $T %v, ptr %p; ret i64 0",
      "OP",
      "add sub and or xor",
      "ARGS",
      { "%l, %x", "%l, 1", "%l, -1", "%l, -100", "0, %l" },
      "T",
      widths
    )
    add(
      load .. "%v = $OP $T %l, 3; store $T %v, ptr %p; ret i64 0",
      "OP",
      "shl lshr ashr",
      "T",
      widths
    )
    add(
      inputs .. "%r = atomicrmw $OP ptr %p, $T %x seq_cst$END",
      "OP",
      "xchg add sub and or xor nand min max umin umax",
      "END",
      { output, "; ret i64 0" },
      "T",
      widths
    )
    add(
      inputs
        .. "%w = cmpxchg ptr %p, $T %x, $T %y seq_cst seq_cst; %r = extractvalue {$T, i1} %w, 0"
        .. output,
      "T",
      widths
    )
    add(
      inputs .. "store atomic $T $X, ptr %p $O, align 8; fence $O; ret i64 %a",
      "X",
      "%x -3",
      "O",
      "release seq_cst",
      "T",
      widths
    )
    check()
  end)

  it("addressing modes", function()
    add(
      "%i = and i64 %a, 3; %j = add i64 %i, $D; %q = getelementptr i8, ptr %p, i64 $E; "
        .. "%s = getelementptr $T, ptr %q, i64 %j; %t = getelementptr i8, ptr %s, i64 $F; "
        .. "%l = load $T, ptr %t, align 1; store i8 7, ptr %t; %r = $X $T %l to i64; ret i64 %r",
      "D",
      "0 1",
      "E",
      "0 136",
      "F",
      "0 3",
      "X",
      "sext",
      "T",
      widths
    )
    check()
  end)

  it("indexes with a constant part", function()
    add(
      "%i = trunc i64 %a to i32; %m = and i32 %i, 6; %j = $SUM; %w = $X i32 %j to i64; "
        .. "%base = getelementptr i8, ptr %p, i64 24; %s = getelementptr $T, ptr %base, i64 %w; "
        .. "%l = load i8, ptr %s; store i8 7, ptr %s; %r = zext i8 %l to i64; ret i64 %r",
      "SUM",
      { "add nsw nuw i32 %m, 1", "or disjoint i32 %m, 1", "add i32 %m, 3" },
      "X",
      "sext zext",
      "T",
      { "i8", "i32", "[3 x i32]", "[2 x i64]", "[5 x i32]" }
    )
    add(
      inputs
        .. "%s = lshr $T %x, $N; %m = and $T %s, 255; %w = zext $T %m to i64; "
        .. "%r = shl i64 %w, 4; ret i64 %r",
      "N",
      "3 4 7 28",
      "T",
      "i32 i64"
    )
    check()
  end)

  it("flags that serve twice", function()
    local first = inputs .. "%k = icmp $P $T %x, $Y; "
    for _, rest in ipairs {
      "%u = select i1 %k, i64 %a, i64 %b; %v = select i1 %k, i64 %c, i64 0; %r = xor i64 %u, %v; ret i64 %r",
      "%u = select i1 %k, $T %z, $T %x; %j = icmp sgt $T %u, $Y; %r = select i1 %j, $T %y, $T %u"
        .. output,
      "br i1 %k, label %yes, label %no; yes:; ret i64 1; no:; "
        .. "%j = icmp ugt $T %x, $Y; %r = zext i1 %j to i64; ret i64 %r",
      "%j = icmp slt $T %z, %y; %o = or i1 %k, %j; %r = select i1 %o, i64 %a, i64 %c; ret i64 %r",
      "%j = icmp slt $T %z, %y; %o = select i1 %k, i1 %j, i1 false; %r = select i1 %o, i64 %a, i64 7; ret i64 %r",
      "%e = zext i1 %k to $T; %r = add $T %z, %e" .. output,
      "%e = zext i1 %k to $T; %r = sub $T %z, %e" .. output,
    } do
      add(first .. rest, "P", "eq ult ugt slt", "Y", "%y 0", "T", "i32 i64")
    end
    add(
      inputs
        .. "%v = $OP $T %x, %y; store $T %v, ptr %p; store i8 0, ptr %p; %k = icmp $P $T %v, 0; "
        .. branch,
      "OP",
      "add sub and mul",
      "P",
      "eq slt sgt",
      "T",
      widths
    )
    check()
  end)

  it("a quotient with its remainder, and products by constants", function()
    local quotient, remainder = "%q = $Sdiv $T %x, %d; ", "%m = $Srem $T %x, %d; "
    for _, both in ipairs { quotient .. remainder, remainder .. quotient } do
      add(
        inputs
          .. "%h = and $T %y, 62; %d = or $T %h, 1; "
          .. both
          .. "store $T %q, ptr %p; %r = xor $T %m, 1"
          .. output,
        "S",
        "u s",
        "T",
        widths
      )
    end
    add(inputs .. "%r = mul $T %x, $C" .. output, "C", "6 15 24 25 27 45 72 81", "T", "i32 i64")
    add(
      inputs .. "%r = call $T @llvm.usub.sat.$T($T %x, $T $Y)" .. output,
      "Y",
      "%x %y 100",
      "T",
      widths
    )
    check()
  end)

  it("floating point", function()
    for _, row in ipairs { { "float", 64, "f32" }, { "double", 96, "f64" } } do
      local function floats(body, ...)
        local start = ("%%q = getelementptr i8, ptr %%p, i64 %d; "):format(row[2])
          .. "%x = load volatile $F, ptr %q; "
          .. "%q1 = getelementptr $F, ptr %q, i64 1; %y = load volatile $F, ptr %q1; "
          .. "%q2 = getelementptr $F, ptr %q, i64 2; %l = load $F, ptr %q2; "
        local arguments = { ... }
        table.move({ "F", row[1], "S", row[3] }, 1, 4, #arguments + 1, arguments)
        add(start .. body, table.unpack(arguments))
      end
      local store = "; store $F %r, ptr %p; ret i64 0"
      local operands = { "%x, %y", "%x, %l", "%l, %x", "%x, 1.5", "%x, 0.0", "%x, %x" }
      local compares = "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno"
      floats("%r = $OP $F $ARGS" .. store, "OP", "fadd fsub fmul fdiv", "ARGS", operands)
      floats("%k = fcmp $P $F $ARGS; " .. branch, "P", compares, "ARGS", operands)
      floats("%k = fcmp $P $F %x, %y; $USE", "P", compares, "USE", { table.unpack(uses, 2) })
      floats(
        "%k = fcmp $P $F %x, %y; %r = select i1 %k, $ARMS" .. store,
        "P",
        compares,
        "ARMS",
        { "$F %x, $F %y", "$F %y, $F %x", "$F %l, $F 0.0", "$F 0.0, $F %l" }
      )
      floats("%k = icmp slt i64 %a, %b; %r = select i1 %k, $F %x, $F %y" .. store)
      floats("%r = call $F @llvm.$OP.$S($F %x)" .. store, "OP", "fabs sqrt")
      floats("%r = call $F @llvm.copysign.$S($F %x, $F %y)" .. store)
      -- Adding zero hides which of two zeros was picked.
      floats(
        "%m = call $F @llvm.$OP.$S($F %x, $F %y); %r = fadd $F %m, 0.0" .. store,
        "OP",
        "minnum maxnum"
      )
      floats("%r = fneg $F %x" .. store)
      floats("store $F $C, ptr %p; ret i64 0", "C", "0.0 -0.0 1.5")
      floats(
        "%i = trunc i64 %a to $T; %r = $OP $T %i to $F" .. store,
        "OP",
        "sitofp uitofp",
        "T",
        widths
      )
      floats(
        "%r = call $T @llvm.$OP.sat.$T.$S($F %x)" .. output,
        "OP",
        "fptosi fptoui",
        "T",
        "i32 i64"
      )
    end
    check()
  end)
end)
