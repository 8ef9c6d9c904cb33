local support = require "spec.targets.ppc64le.support"

local lane_bits = { i8 = 8, i16 = 16, i32 = 32, i64 = 64, float = 32, double = 64 }
local integers, lanes =
  { "i8", "i16", "i32", "i64" }, { "i8", "i16", "i32", "i64", "float", "double" }
-- stylua: ignore
local patterns = {
  0, -1, 1, 0x0123456789abcdef, 0xfedcba9876543210, 0x7f80ff017fff8000, math.mininteger,
  0x80000000ffffffff, 0x0807060504030201,
}

-- `generate` gets a function that adds a case, the lane count and the lane type.
local function collect(types, generate)
  local cases = {}
  for _, lane in ipairs(types) do
    local count = 128 // lane_bits[lane]
    generate(function(result, text, ...)
      local words = { L = lane, N = count, M = ("<%d x i1>"):format(count) }
      words.I = ("<%d x i%d>"):format(count, lane_bits[lane])
      local body = text:format(...):gsub("%f[%w]%u%f[%W]", words)
      table.insert(cases, { ("<%d x %s>"):format(count, lane), words[result] or result, body })
    end, count, lane)
  end
  return cases
end

local function check(types, generate, attributes)
  assert.same({}, support.disagreements(collect(types, generate), patterns, attributes))
end

local function list(count, item)
  local items = {}
  for index = 1, count do
    items[index] = item(index - 1)
  end
  return "<" .. table.concat(items, ", ") .. ">"
end

describe("ppc64le vectors agree with llc on", function()
  it("integer arithmetic, shifts and compares", function()
    check(integers, function(add, _, lane)
      local bits = lane_bits[lane]
      for op in ("add sub mul and or xor"):gmatch "%S+" do
        add("T", "%%r = %s T %%a, %%b", op)
        add("T", "%%n = xor T %%b, splat (L -1)\n%%r = %s T %%a, %%n", op)
        add("T", "%%n = %s T %%a, %%b\n%%r = xor T %%n, splat (L -1)", op)
      end
      add("T", "%%n = mul T %%a, %%b\n%%r = add T %%n, %%c")
      local half = bits // 2
      local low = ("%%n = and T %%a, splat (L %d)\n"):format((1 << half) - 1)
      add("T", "%s%%m = lshr T %%b, splat (L %d)\n%%r = mul T %%n, %%m", low, half)
      add("T", "%s%%r = mul T %%n, %%b", low)
      for op in ("shl lshr ashr"):gmatch "%S+" do
        add("T", "%%n = and T %%b, splat (L %d)\n%%r = %s T %%a, %%n", bits - 1, op)
        for _, amount in ipairs { 1, half - 1, half, half + 1, bits - 1 } do
          add("T", "%%r = %s T %%a, splat (L %d)", op, amount)
        end
      end
      for op in ("smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat"):gmatch "%S+" do
        add("T", "%%r = call T @llvm.%s(T %%a, T %%b)", op)
      end
      add("T", "%%r = call T @llvm.fshl(T %%a, T %%a, T %%b)")
      add("T", "%%r = call T @llvm.ctlz(T %%a, i1 false)")
      add("T", "%%r = call T @llvm.abs(T %%a, i1 false)")
      add("T", "%%r = call T @llvm.ctpop(T %%a)")
      add("T", "%%n = sub T splat (L 77), %%a\n%%m = xor T %%b, %%n\n%%r = sub T %%m, %%a")
      add(
        "T",
        "%%n = shufflevector T %%a, T poison, <N x i32> zeroinitializer\n%%r = sub T %%b, %%n"
      )
      add("i" .. 128 // bits, "%%t = icmp slt T %%a, %%b\n%%r = bitcast M %%t to i%d", 128 // bits)
      add("T", "%%r = udiv T %%a, splat (L 7)")
      add("L", "%%r = call L @llvm.vector.reduce.add(T %%a)")
      for predicate in ("eq ne slt sle sgt sge ult ule ugt uge"):gmatch "%S+" do
        add("T", "%%t = icmp %s T %%a, %%b\n%%r = select M %%t, T %%b, T %%c", predicate)
      end
    end)
  end)

  it("floating point", function()
    check({ "float", "double" }, function(add)
      -- Finite numbers with fractions, since the payload of a NaN is not specified.
      local inputs = ""
      for old, new in pairs { a = "x", b = "y", c = "z" } do
        local text = "%NEW.i = bitcast T %OLD to I\n%NEW.f = sitofp I %NEW.i to T\n"
          .. "%NEW = fdiv T %NEW.f, splat (L 1048577.0)\n"
        inputs = inputs .. text:gsub("%u%u%u", { OLD = old, NEW = new })
      end
      for op in ("fadd fsub fmul"):gmatch "%S+" do
        add("T", "%s%%r = %s T %%x, %%y", inputs, op)
      end
      for op in ("fabs floor ceil trunc round rint"):gmatch "%S+" do
        add("T", "%s%%r = call T @llvm.%s(T %%x)", inputs, op)
      end
      for op in ("minnum maxnum copysign"):gmatch "%S+" do
        add("T", "%s%%r = call T @llvm.%s(T %%x, T %%y)", inputs, op)
      end
      add("T", "%s%%r = call T @llvm.fma(T %%x, T %%y, T %%z)", inputs)
      add("T", "%s%%r = fneg T %%x", inputs)
      add("I", "%s%%r = fptosi T %%x to I", inputs)
      add("I", "%s%%n = call T @llvm.fabs(T %%x)\n%%r = fptoui T %%n to I", inputs)
      add("T", "%%n = bitcast T %%a to I\n%%m = uitofp I %%n to T\n%%r = call T @llvm.sqrt(T %%m)")
      for predicate in ("oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno"):gmatch "%S+" do
        add("T", "%%t = fcmp %s T %%a, %%b\n%%r = select M %%t, T %%b, T %%c", predicate)
      end
      add(
        "T",
        "%%n = load i8, ptr %%pc\n%%t = icmp eq i8 %%n, 0\n%%r = select i1 %%t, T %%a, T %%b"
      )
    end)
  end)

  local function accesses(add, count, lane)
    for _, index in ipairs { 0, 1, count // 2, count - 1 } do
      add("L", "%%r = extractelement T %%a, i32 %d", index)
      add("T", "%%n = extractelement T %%b, i32 0\n%%r = insertelement T %%a, L %%n, i32 %d", index)
    end
    local splat = "%%m = insertelement T poison, L %%n, i32 0\n%%r = shufflevector T %%m, T poison, "
      .. "<N x i32> zeroinitializer"
    add("T", "%%n = load L, ptr %%pb\n" .. splat)
    add("T", "%%n = load volatile L, ptr %%pb\n" .. splat)
    add("T", "%%r = load T, ptr %%pa, align 16")
    local built = "%v0 = freeze T zeroinitializer\n"
    for index = 1, count do
      local text = "%%q@ = getelementptr L, ptr %%pb, i64 %d\n%%e@ = load volatile L, ptr %%q@\n"
        .. "%%v@ = insertelement T %%v%d, L %%e@, i32 %d\n"
      built = built .. text:format(count - index, index - 1, index - 1):gsub("@", index)
    end
    add("I", "%s%%n = bitcast T %%v%d to I\n%%r = add I %%n, %%n", built, count)
    for _, short in ipairs(lane:find "^i" and count > 2 and { 2, 3, count // 2 } or {}) do
      local type = ("<%d x %s>"):format(short, lane)
      add(type, "%%n = load %s, ptr %%pa, align 1\n%%r = add %s %%n, %%n", type, type)
    end
  end

  it("lane access, loads and stores", function()
    check(lanes, accesses)
  end)

  it("lane access, loads and stores for POWER9", function()
    check(lanes, accesses, '"target-cpu"="pwr9"')
  end)

  it("shuffles", function()
    math.randomseed(16)
    check(integers, function(add, count)
      local function shuffle(source)
        for _, period in ipairs { count, 2 * count } do
          local mask = list(count, function(index)
            return "i32 " .. source(index) % period
          end)
          add("T", "%%r = shufflevector T %%a, T %%b, <N x i32> %s", mask)
        end
      end
      -- stylua: ignore
      for _, start in ipairs { 0, 1, count // 2, count - 1, count + 1 } do
        shuffle(function() return start end)
        shuffle(function(index) return start + index end)
        shuffle(function(index) return start + 2 * index end)
        shuffle(function(index) return start + index // 2 + index % 2 * count end)
        shuffle(function(index) return start + index + index % 2 * (count - 1) end)
        shuffle(function() return math.random(2 * count) end)
      end
    end)
  end)

  it("constants", function()
    check(integers, function(add, count, lane)
      local bits = lane_bits[lane]
      for i = -33, 33 do
        local k, lane_value = i % bits, i & ~(-1 << bits)
        local rotated = lane_value << k | lane_value >> (bits - k)
        local bytes = lane_value << 8 | lane_value >> (bits - 8)
        local values = math.abs(i) <= 16 and { i, i << k, lane_value >> k, rotated, bytes } or { i }
        for _, value in ipairs(values) do
          add("T", "%%r = xor T %%a, splat (L %d)", (value << 64 - bits) // (1 << 64 - bits))
        end
      end
      add(
        "T",
        "%%r = add T %%a, %s",
        list(count, function(index)
          return "L " .. index * 5
        end)
      )
    end)
  end)
end)

it("ppc64le swaps no halves between unaligned accesses and lane-wise arithmetic", function()
  local ir = [[
    define void @f(ptr %p, ptr %q) {
      %a = load <4 x i32>, ptr %p, align 4
      %b = load <4 x i32>, ptr %q, align 4
      %sum = add <4 x i32> %a, %b
      %r = sub <4 x i32> splat (i32 3), %sum
      store <4 x i32> %r, ptr %p, align 4
      ret void
    }]]
  assert.equal("lxvd2x lxvd2x vadduwm vspltisw vsubuwm stxvd2x blr", support.mnemonics(ir))
end)
