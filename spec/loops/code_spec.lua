-- What the passes and combines for loops, words and long arithmetic leave in the code.
-- random_spec.lua runs such code.
local ldag = require "ldag"

local function assembly(target, ir, disable)
  local backend = assert(ldag.new { target = target, verify = true, disable = disable })
  return assert(assert(backend:parse(ir:gsub("; ", "\n"), "code.ll")):assembly())
end

local function count(text, pattern)
  return select(2, text:gsub(pattern, ""))
end

-- The mnemonics from the label of the last branch to that branch.
local function round(text)
  local names, label = {}, text:match ".*[ \t](%.LB[%d_]+)\n"
  for name in text:match(("\n%s:(.*)%s"):format(label, label)):gmatch "\n\t(%a[%a.]*)" do
    names[#names + 1] = name
  end
  return table.concat(names, " ")
end

local function loop(body, test)
  return ([[
    declare void @other()
    declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
    @own = external thread_local global i32
    define i32 @f(ptr %%p, i64 %%n, i64 %%width) {
    entry:
      %%few = and i64 %%n, 3
      br label %%loop
    loop:
      %%i = phi i64 [0, %%entry], [%%next, %%loop]
      %%sum = phi i32 [0, %%entry], [%%total, %%loop]
      %s
      %%total = add i32 %%sum, %%x
      %%next = add i64 %%i, 1
      %s
      br i1 %%more, label %%loop, label %%done
    done:
      ret i32 %%total
    }]]):format(body, test or "%more = icmp ne i64 %next, %n")
end

local column = "%q = getelementptr [59 x i32], ptr %p, i64 %i; %x = load i32, ptr %q"

describe("reduce-strength", function()
  it("steps a pointer down a column, and tests that in place of the counter", function()
    assert.equal("addl addq cmpq jne", round(assembly("x86-64", loop(column))))
    assert.equal("lwzu add bdnz", round(assembly("ppc64le", loop(column))))
    assert.equal("ldr add cmp b.ne", round(assembly("aarch64", loop(column))))
    assert.equal("lw addw addi bne", round(assembly("riscv64", loop(column))))
    assert.matches("imul", round(assembly("x86-64", loop(column), "*reduce-strength")))
  end)

  it("takes a row's width from a register", function()
    local body =
      "%k = mul i64 %i, %width; %q = getelementptr i32, ptr %p, i64 %k; %x = load i32, ptr %q"
    assert.equal("addl incq leaq cmpq jne", round(assembly("x86-64", loop(body))))
  end)

  it("steps the address of a prefetch with those beside it", function()
    local body = column .. "; %ahead = getelementptr i8, ptr %q, i64 320"
    body = body .. "; call void @llvm.prefetch.p0(ptr %ahead, i32 0, i32 3, i32 1)"
    assert.matches("prefetcht0\t320%(", assembly("x86-64", loop(body)))
    assert.not_matches("imul", round(assembly("x86-64", loop(body))))
  end)

  it("does not take a lagging counter from a start that may be poison", function()
    local ir = [[define i64 @f(i64 %a, ptr %p, i64 %n) {
    entry:
      %start = OPERATION i64 %a, 1; br label %loop
    loop:
      %i = phi i64 [%start, %entry], [%next, %loop]; %lag = phi i64 [%a, %entry], [%i, %loop]
      %left = phi i64 [%n, %entry], [%less, %loop]
      %q = getelementptr [59 x i32], ptr %p, i64 %lag; store i32 0, ptr %q
      %next = add i64 %i, 1; %less = lshr i64 %left, 1
      %more = icmp ne i64 %less, 0; br i1 %more, label %loop, label %done
    done:
      ret i64 0
    }]]
    assert.not_matches("imul", round(assembly("x86-64", (ir:gsub("OPERATION", "add")))))
    assert.matches("imul", round(assembly("x86-64", (ir:gsub("OPERATION", "or disjoint")))))
  end)

  it("finds a counter's old value again after the loop, so that no round copies it", function()
    local ir = loop("%x = load volatile i32, ptr %p", "%more = icmp ult i64 %next, %n")
    ir = ir:gsub("ret i32", "store i64 %%i, ptr %%p; ret i32")
    assert.equal("movl addl incq cmpq jb", round(assembly("x86-64", ir)))
    assert.matches("movq", assembly("x86-64", ir, "*reduce-strength"):match "(.*)\tjb")
  end)

  it("reaches a row further on from the same pointer", function()
    local body = column:gsub("%%x", "%%y")
      .. "; %far = getelementptr i8, ptr %q, i64 944; %z = load i32, ptr %far; %x = xor i32 %y, %z"
    assert.matches("#944]", assembly("aarch64", loop(body)))
  end)

  it("leaves an index that the access scales for nothing", function()
    local ir = loop "%q = getelementptr i32, ptr %p, i64 %i; %x = load i32, ptr %q"
    assert.equal(assembly("x86-64", ir, "*reduce-strength"), assembly("x86-64", ir))
  end)

  it("leaves a loop of a few rounds", function()
    local ir = loop(column, "%more = icmp ne i64 %next, %few")
    assert.equal(assembly("x86-64", ir, "*reduce-strength"), assembly("x86-64", ir))
  end)
end)

describe("count-loops", function()
  it("counts up to a bound that the counter may start beyond", function()
    assert.matches("bdnz", assembly("ppc64le", loop(column, "%more = icmp slt i64 %next, %n")))
  end)

  it("leaves the count register to a loop that may call", function()
    for _, body in ipairs { column .. "; call void @other()", "%x = load volatile i32, ptr @own" } do
      assert.not_matches("bdnz", assembly("ppc64le", loop(body)))
    end
  end)

  it("does so where the address of a thread-local is made for a phi after the loop", function()
    local ir = loop(column)
      :gsub(
        "br label %%loop",
        "%%none = icmp eq i64 %%n, 0; br i1 %%none, label %%done, label %%loop"
      )
      :gsub(
        "ret i32 %%total",
        "%%r = phi ptr [%%p, %%entry], [PLACE, %%loop]; %%v = load i32, ptr %%r; ret i32 %%v"
      )
    assert.matches("bdnz", assembly("ppc64le", (ir:gsub("PLACE", "@other"))))
    assert.not_matches("bdnz", assembly("ppc64le", (ir:gsub("PLACE", "@own"))))
  end)
end)

describe("the address of a variable", function()
  it("is made in front of a loop", function()
    local ir = "@near = dso_local global i32 0\n" .. loop "%x = load volatile i32, ptr @near"
    assert.equal("lwz add bdnz", round(assembly("ppc64le", ir)))
  end)
end)

local multiply_add = [[
  define i128 @f(i64 %a, i64 %b, i128 %sum) {
    %x = zext i64 %a to i128; %y = zext i64 %b to i128
    %product = mul i128 %x, %y; %r = add i128 %product, %sum
    ret i128 %r
  }]]

describe("join-results", function()
  it("multiplies once for both halves, and adds once for a sum and its carry", function()
    local text = assembly("x86-64", multiply_add)
    assert.same({ 1, 1, 0 }, { count(text, "mulq"), count(text, "addq"), count(text, "cmp") })
    assert.equal(2, count(assembly("x86-64", multiply_add, "join-results"), "mulq"))
    assert.matches("addc [^\n]*\n\tadde", assembly("ppc64le", multiply_add))
    assert.equal(0, count(assembly("ppc64le", multiply_add), "\tadd "))
  end)

  it("adds a lone carry without a compare", function()
    local ir = [[define i128 @f(i128 %sum, i64 %a) {
      %x = zext i64 %a to i128; %r = add i128 %sum, %x; ret i128 %r
    }]]
    for target, sum in pairs { ["x86-64"] = "adcq", ppc64le = "addze", aarch64 = "adds" } do
      assert.matches(sum, assembly(target, ir))
      assert.not_matches("cmp", assembly(target, ir))
    end
  end)

  it("divides once for a quotient and its remainder", function()
    local ir = [[define i32 @f(i32 %a, i32 %b) {
      %q = sdiv i32 %a, %b; %m = srem i32 %a, %b; %r = xor i32 %q, %m; ret i32 %r
    }]]
    assert.equal(1, count(assembly("x86-64", ir), "idiv"))
  end)

  it("takes an overflow from the sum itself", function()
    local ir = [[define i64 @f(i64 %a, i64 %b) {
      %both = call {i64, i1} @llvm.sadd.with.overflow.i64(i64 %a, i64 %b)
      %sum = extractvalue {i64, i1} %both, 0; %o = extractvalue {i64, i1} %both, 1
      %r = select i1 %o, i64 %a, i64 %sum; ret i64 %r
    }]]
    assert.equal(1, count(assembly("x86-64", ir), "addq"))
    assert.equal(0, count(assembly("aarch64", ir), "cmn"))
    local module = assert(ldag.new { target = "x86-64" }:parse(ir:gsub("; ", "\n"), "code.ll"))
    assert.matches("abi_incoming<flags>", module:dump "join-results")
    assert.equal(1, count(assembly("x86-64", (ir:gsub("sadd", "smul"))), "imulq"))
    local by_constant = ir:gsub("i64 %%b%)\n", "i64 7)\n"):gsub("sadd", "ssub")
    assert.equal(1, count(assembly("x86-64", by_constant), "%-?7"))
  end)
end)

describe("sink-values", function()
  it("spills nothing where products come long before their sums", function()
    local lines = { "define i64 @f(i64 %a, i64 %s0) {" }
    for index = 1, 40 do
      lines[index + 1] = ("%%p%d = mul i64 %%a, %d"):format(index, 1001 + 2 * index)
      lines[index + 41] = ("%%s%d = xor i64 %%s%d, %%p%d"):format(index, index - 1, index)
    end
    local ir = table.concat(lines, "\n") .. "\nret i64 %s40\n}"
    assert.not_matches("%(%%rsp%)", assembly("x86-64", ir))
    assert.matches("%(%%rsp%)", assembly("x86-64", ir, "sink-values"))
  end)
end)

describe("a word of bytes", function()
  local function bytewise(order, each_byte, ending)
    local lines = { "define i32 @f(ptr %p, i32 %x) {", "%w0 = add i32 0, 0" }
    for index, offset in ipairs(order) do
      local words = { AT = offset, SHIFT = 24 - 8 * offset, OLD = index - 1, NEW = index }
      lines[#lines + 1] = ("%pAT = getelementptr i8, ptr %p, i64 AT; " .. each_byte):gsub(
        "%u+",
        words
      )
    end
    return ("%s\nret i32 %s\n}"):format(table.concat(lines, "\n"), ending)
  end
  local load = "%bAT = load i8, ptr %pAT; %zAT = zext i8 %bAT to i32; %sAT = shl i32 %zAT, SHIFT; "
    .. "%wNEW = or i32 %wOLD, %sAT"
  local store = "%sAT = lshr i32 %x, SHIFT; %bAT = trunc i32 %sAT to i8; store i8 %bAT, ptr %pAT"

  it("is loaded at once, in whatever order its bytes are joined", function()
    for _, order in ipairs { { 0, 1, 2, 3 }, { 3, 2, 1, 0 }, { 1, 3, 0, 2 } } do
      local ir = bytewise(order, load, "%w4")
      assert.matches("movl\t%(%%rdi%), %%eax\n\tbswapl\t%%eax\n\tret", assembly("x86-64", ir))
      assert.matches("lwbrx", assembly("ppc64le", ir))
      assert.equal(4, count(assembly("riscv64", ir), "lbu"))
    end
  end)

  it("is stored at once", function()
    for _, order in ipairs { { 0, 1, 2, 3 }, { 3, 2, 1, 0 } } do
      local text = assembly("ppc64le", bytewise(order, store, "0"))
      assert.same({ 1, 1 }, { count(text, "stwbrx"), count(text, "\tst") })
    end
  end)

  it("has whole bytes replaced without a load", function()
    for _, case in ipairs {
      { 8, 8, "movb" },
      { 16, 0, "movw" },
      { 32, 32, "movl" },
      { 32, 0, "movl" },
    } do
      local bits, start, move = table.unpack(case)
      local ir = ([[define void @f(ptr %%p, i%d %%v) {
        %%old = load i64, ptr %%p; %%kept = and i64 %%old, %d; %%wide = zext i%d %%v to i64
        %%field = shl i64 %%wide, %d; %%new = or i64 %%kept, %%field; store i64 %%new, ptr %%p; ret void
      }]]):format(bits, ~((1 << bits) - 1 << start), bits, start)
      local text = assembly("x86-64", ir)
      assert.matches(move .. "\t%%e?sil?, %d?%(%%rdi%)\n\tret", text)
      assert.equal(1, count(text, "%(%%rdi%)"))
    end
  end)
end)
