local support = require "spec.targets.ppc64le.support"

local widths = { i32 = 32, i64 = 64 }
local predicates = { "eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge" }
-- stylua: ignore
local constants = {
  0, 1, -1, 8, 0x7fff, 0x8000, -0x8000, -0x8001, 0xffff, 0x10000, 0x12345678, 0x7fff8000, 0x7fffffff,
  0x80000000, 0x87650123, 0xffff8765, 0xffffffff, -0x80000000, 1 << 32, 0x1234 << 40, -0x1234 << 40,
  0x00ffffffff000000, 0xff00000000ffffff, math.mininteger, 0x0123456789abcdef,
}

-- As LLVM wants it at this type.
local function literal(value, type)
  return type == "i32" and (value + 0x80000000) % 0x100000000 - 0x80000000 or value
end

local function collect(generate)
  local cases = {}
  for _, type in ipairs { "i32", "i64" } do
    generate(type, function(result, text, ...)
      table.insert(cases, { type, result, text:format(...) })
    end)
  end
  return cases
end

local function check(generate, attributes)
  assert.same({}, support.disagreements(collect(generate), support.integers, attributes))
end

local function arithmetic(type, add)
  local amount = ("%%n = and T %%b, %d\n"):format(widths[type] - 1)
  for op in ("add sub mul and or xor"):gmatch "%S+" do
    add("T", "%%r = %s T %%a, %%b", op)
    add("T", "%%n = xor T %%b, -1\n%%r = %s T %%a, %%n", op)
    add("T", "%%n = %s T %%a, %%b\n%%r = xor T %%n, -1", op)
  end
  add("T", "%%n = mul T %%a, %%b\n%%r = add T %%n, %%c")
  for op in ("shl lshr ashr"):gmatch "%S+" do
    add("T", "%s%%r = %s T %%a, %%n", amount, op)
  end
  for op in ("udiv sdiv urem srem"):gmatch "%S+" do
    add("T", "%%m = and T %%b, -4\n%%n = or T %%m, 2\n%%r = %s T %%a, %%n", op)
    for _, divisor in ipairs { 2, 7, 1 << 30 } do
      add("T", "%%r = %s T %%a, %d", op, divisor)
    end
  end
  add("T", "%%r = call T @llvm.fshl.T(T %%a, T %%a, T %%b)")
  add("T", "%%r = call T @llvm.fshr.T(T %%a, T %%a, T %%b)")
  add("T", "%%r = call T @llvm.ctlz.T(T %%a, i1 false)")
  add("T", "%%r = call T @llvm.cttz.T(T %%a, i1 false)")
  add("T", "%%r = call T @llvm.ctpop.T(T %%a)")
  add("T", "%%n = add T %%a, 1\n%%m = call T @llvm.bswap.T(T %%n)\n%%r = add T %%m, 1")
  add("T", "%%n = load T, ptr %%pa\n%%r = call T @llvm.bswap.T(T %%n)")
  add("i16", "%%n = load i16, ptr %%pa\n%%r = call i16 @llvm.bswap.i16(i16 %%n)")
  add("i16", "%%n = trunc T %%a to i16\n%%r = call i16 @llvm.bswap.i16(i16 %%n)")
  add("T", "%%r = call T @llvm.bswap.T(T %%a)")
  for extension in ("zext sext"):gmatch "%S+" do
    for narrow in ("i1 i8 i16 i31"):gmatch "%S+" do
      add("T", "%%n = trunc T %%a to %s\n%%r = %s %s %%n to T", narrow, extension, narrow)
    end
    if type == "i32" then add("i64", "%%n = %s i32 %%a to i64\n%%r = shl i64 %%n, 3", extension) end
  end
end

describe("ppc64le selection agrees with llc on", function()
  it("arithmetic and casts", function()
    check(arithmetic)
  end)

  it("arithmetic and casts for POWER9", function()
    check(arithmetic, '"target-cpu"="pwr9"')
  end)

  it("constants, alone and as operands", function()
    check(function(type, add)
      for _, constant in ipairs(constants) do
        local value = literal(constant, type)
        add("T", "%%r = sub T %d, %%a", value)
        for op in ("add mul and or xor"):gmatch "%S+" do
          add("T", "%%r = %s T %%a, %d", op, value)
        end
        add(
          "i8",
          "%%n = and T %%a, %d\n%%t = icmp eq T %%n, 0\n%%r = select i1 %%t, i8 3, i8 9",
          value
        )
        for predicate in ("eq slt sgt ult ugt"):gmatch "%S+" do
          add("T", "%%t = icmp %s T %%a, %d\n%%r = select i1 %%t, T %%b, T 0", predicate, value)
          add("T", "%%t = icmp %s T %%a, %d\n%%r = select i1 %%t, T %%b, T %%c", predicate, value)
        end
      end
    end)
  end)

  it("shifts with masks, and inserted fields", function()
    math.randomseed(64)
    check(function(type, add)
      local width = widths[type]
      for round = 1, 150 do
        local shift, start = math.random(width - 1), math.random(0, width - 1)
        if round % 3 == 0 then start = shift end
        local run = ~(-1 << math.random(width - start)) << start
        local mask = literal(round % 5 == 0 and ~run or run, type)
        local shifted = ({
          "shl T %s, %d",
          "lshr T %s, %d",
          "call T @llvm.fshl.T(T %s, T %%a, T %d)",
        })[math.random(3)]
        local text = round % 4 == 0
            and ("%%m = and T %%a, %d\n%%n = "):format(mask) .. shifted:format("%m", shift)
          or "%m = " .. shifted:format("%a", shift) .. ("\n%%n = and T %%m, %d"):format(mask)
        add("i64", "%s\n%%r = %s T %%n to i64", text, type == "i32" and "zext" or "bitcast")
        add("T", "%s\n%%k = and T %%b, %d\n%%r = or T %%k, %%n", text, literal(~mask, type))
      end
    end)
  end)

  it("compares as numbers, as conditions and in logic", function()
    check(function(_, add)
      for index, predicate in ipairs(predicates) do
        for right in ("%b 0 -1"):gmatch "%S+" do
          add("i64", "%%t = icmp %s T %%a, %s\n%%r = zext i1 %%t to i64", predicate, right)
          add("i64", "%%t = icmp %s T %%a, %s\n%%r = sext i1 %%t to i64", predicate, right)
        end
        local test = ("%%t = icmp %s T %%a, %%b\n"):format(predicate)
        add("T", "%s%%r = select i1 %%t, T %%c, T 0", test)
        add("T", "%s%%r = select i1 %%t, T 0, T %%c", test)
        test = test .. ("%%u = icmp %s T %%b, %%c\n"):format(predicates[index * 3 % 10 + 1])
        for _, logic in ipairs {
          "and i1 %t, %u",
          "or i1 %t, %u",
          "xor i1 %t, %u",
          "select i1 %w, i1 %t, i1 %u",
        } do
          add(
            "T",
            "%s%%w = icmp ult T %%a, %%c\n%%v = %s\n%%r = select i1 %%v, T %%a, T %%c",
            test,
            logic
          )
        end
      end
    end)
  end)

  it("carries between words", function()
    local cases = {}
    for op in ("add sub mul"):gmatch "%S+" do
      table.insert(cases, { "i128", "T", ("%%r = %s T %%a, %%b"):format(op) })
      local carry = "%%t = icmp ult T %%a, %%b\n%%n = zext i1 %%t to T\n%%r = %s T %%c, %%n"
      table.insert(cases, { "i64", "T", carry:format(op) })
    end
    assert.same({}, support.disagreements(cases, support.integers))
  end)

  it("floating point", function()
    local values, cases = {}, {}
    for _, number in ipairs { 0.0, -0.0, 1.0, -1.5, 2.5, 0.1, 1e9, -123456.75, 1 / 0, 0 / 0 } do
      table.insert(values, (string.unpack("i8", string.pack("d", number))))
      table.insert(values, (string.unpack("i8", string.pack("ff", number, 1.0))))
    end
    for type, suffix in pairs { float = "f32", double = "f64" } do
      local function add(result, text, ...)
        table.insert(cases, { type, result, text:format(...) })
      end
      -- Which NaN comes out is not specified.
      local function number(text, ...)
        add(
          "T",
          "%%n = %s\n%%t = fcmp uno T %%n, %%n\n%%r = select i1 %%t, T 7.0, T %%n",
          text:format(...)
        )
      end
      for op in ("fadd fsub fmul fdiv"):gmatch "%S+" do
        number("%s T %%a, %%b", op)
      end
      for op in ("sqrt fabs floor ceil trunc round rint"):gmatch "%S+" do
        number("call T @llvm.%s.%s(T %%a)", op, suffix)
      end
      number("call T @llvm.copysign.%s(T %%a, T %%b)", suffix)
      number("call T @llvm.fma.%s(T %%a, T %%b, T %%c)", suffix)
      for predicate in ("oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno"):gmatch "%S+" do
        add("i32", "%%t = fcmp %s T %%a, %%b\n%%r = zext i1 %%t to i32", predicate)
      end
      for predicate in ("oeq one olt ole ogt oge une ult ule ugt uge"):gmatch "%S+" do
        add("T", "%%t = fcmp %s T %%a, %%b\n%%r = select i1 %%t, T %%a, T %%c", predicate)
      end
      for integer in ("i32 i64"):gmatch "%S+" do
        for sign in ("su"):gmatch "." do
          add(
            integer,
            "%%r = call %s @llvm.fpto%si.sat.%s.%s(T %%a)",
            integer,
            sign,
            integer,
            suffix
          )
          add("T", "%%n = load %s, ptr %%pa\n%%r = %sitofp %s %%n to T", integer, sign, integer)
          table.insert(cases, { integer, type, ("%%r = %sitofp T %%a to %s"):format(sign, type) })
        end
      end
      local integer = "i" .. suffix:sub(2)
      add(integer, "%%n = bitcast T %%a to %s\n%%r = add %s %%n, 1", integer, integer)
      table.insert(
        cases,
        { integer, type, ("%%n = bitcast T %%a to %s\n%%r = fneg %s %%n"):format(type, type) }
      )
    end
    assert.same({}, support.disagreements(cases, values))
  end)

  it("atomic operations of each width", function()
    local cases = {}
    for type in ("i8 i16 i32 i64"):gmatch "%S+" do
      local start = "store T %a, ptr %out\n%high = getelementptr i8, ptr %out, i64 8\n"
      local finish = "\nstore T %old, ptr %high\n%r = load atomic T, ptr %out seq_cst, align 8"
      for op in ("xchg add sub and nand or xor min max umin umax"):gmatch "%S+" do
        local operation = ("%%old = atomicrmw %s ptr %%out, T %%b acq_rel"):format(op)
        table.insert(cases, { type, type, start .. operation .. finish })
      end
      local exchange =
        "%pair = cmpxchg ptr %out, T %b, T %c seq_cst seq_cst\n%old = extractvalue { T, i1 } %pair, 0"
      table.insert(cases, { type, type, start .. exchange .. finish })
    end
    assert.same({}, support.disagreements(cases, support.integers))
  end)
end)

describe("ppc64le selection", function()
  local function code(signature, body, options)
    return support.mnemonics(("define %s {\n%s\n}"):format(signature, body), options)
  end

  it("fences an atomic access by its ordering", function()
    for ordering, expected in pairs {
      monotonic = "ld",
      acquire = "ld lwsync",
      seq_cst = "sync ld lwsync",
    } do
      local body = ("%%r = load atomic i64, ptr %%p %s, align 8\nret i64 %%r"):format(ordering)
      assert.equal(expected .. " blr", code("i64 @f(ptr %p)", body))
    end
    for ordering, expected in pairs {
      monotonic = "std",
      release = "lwsync std",
      seq_cst = "sync std",
    } do
      local body = ("store atomic i64 %%x, ptr %%p %s, align 8\nret void"):format(ordering)
      assert.equal(expected .. " blr", code("void @f(ptr %p, i64 %x)", body))
    end
  end)

  it("keeps a displacement that is no multiple of 4 out of ld", function()
    local body =
      "%%q = getelementptr i8, ptr %%p, i64 %d\n%%r = load i64, ptr %%q, align 1\nret i64 %%r"
    assert.equal("ld blr", code("i64 @f(ptr %p)", body:format(8)))
    assert.equal("li ldx blr", code("i64 @f(ptr %p)", body:format(6)))
  end)

  it("keeps a prefetch", function()
    local call = "call void @llvm.prefetch.p0(ptr %%p, i32 %d, i32 3, i32 1)\n"
    local ir =
      "declare void @llvm.prefetch.p0(ptr, i32, i32, i32)\ndefine void @f(ptr %%p) {\n%s%sret void\n}"
    assert.matches(
      "dcbt 0, 3%s+dcbtst 0, 3",
      support.assembly(ir:format(call:format(0), call:format(1)))
    )
  end)

  it("feeds a compare to isel with no move between them", function()
    local body = "%t = icmp sge i64 %a, %b\n%r = select i1 %t, i64 %b, i64 %c\nret i64 %r"
    assert.equal("cmpd isel blr", code("i64 @f(i64 %a, i64 %b, i64 %c)", body))
  end)
end)
