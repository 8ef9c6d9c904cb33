local compare_with_llc = require "spec.targets.x86-64.compare_with_llc"
local new_cases = require "spec.targets.x86-64.cases"

local types = {
  { count = 16, lane = "i8", bits = 8, offset = 0 },
  { count = 8, lane = "i16", bits = 16, offset = 0 },
  { count = 4, lane = "i32", bits = 32, offset = 0 },
  { count = 2, lane = "i64", bits = 64, offset = 0 },
  { count = 4, lane = "float", bits = 32, offset = 64 },
  { count = 2, lane = "double", bits = 64, offset = 96 },
}
local integers, floats = { table.unpack(types, 1, 4) }, { table.unpack(types, 5, 6) }

describe("x86-64 vector selection agrees with llc on", function()
  local cases, add

  before_each(function()
    cases, add = new_cases()
  end)

  -- The body has the vectors %x and %y, and gives %r. $V is their type, $L a lane, $N the lane
  -- count, $B the bits of a lane and $S an intrinsic's suffix.
  local function vectors(rows, body, ...)
    for _, row in ipairs(rows) do
      local start = ("%%q = getelementptr i8, ptr %%p, i64 %d; "):format(row.offset)
        .. "%x = load $V, ptr %q, align 1; %q1 = getelementptr $V, ptr %q, i64 1; %y = load $V, ptr %q1; "
      local letter = row.offset == 0 and "i" or "f"
      local arguments = { ... }
      table.move({
        "V",
        { "<$N x $L>" },
        "S",
        "v$N" .. letter .. "$B",
        "L",
        row.lane,
        "N",
        { row.count },
        "B",
        { row.bits },
      }, 1, 10, #arguments + 1, arguments)
      add(start .. body .. "; store $V %r, ptr %q; ret i64 0", table.unpack(arguments))
    end
  end

  local function check()
    assert.is_true(#cases > 20)
    assert.same({}, compare_with_llc(cases))
  end

  local splat = "%s = trunc i64 %a to $L; %t = and $L %s, 7; %u = insertelement $V poison, $L %t, i32 0; "
    .. "%n = shufflevector $V %u, $V poison, <$N x i32> zeroinitializer; "

  it("arithmetic and shifts", function()
    vectors(
      integers,
      "%r = $OP $V %x, $Y",
      "OP",
      "add sub mul and or xor",
      "Y",
      { "%y", "splat ($L 77)", "splat ($L -1)" }
    )
    vectors(
      integers,
      "%r = call $V @llvm.$OP.$S($V %x, $V %y)",
      "OP",
      "smin smax umin umax sadd.sat ssub.sat uadd.sat usub.sat"
    )
    vectors(integers, "%r = call $V @llvm.abs.$S($V %x, i1 false)")
    vectors(
      integers,
      splat .. "%m = and $V %y, splat ($L 7); %r = $OP $V %x, $Y",
      "OP",
      "shl lshr ashr",
      "Y",
      { "%n", "%m", "splat ($L 3)" }
    )
    vectors(
      { types[4] },
      "%h = lshr $V %y, splat ($L 32); %l = and $V %x, splat ($L 4294967295); %r = mul $V $X, %h",
      "X",
      "%l %x"
    )
    vectors(
      floats,
      "%r = $OP $V %x, $Y",
      "OP",
      "fadd fsub fmul fdiv",
      "Y",
      { "%y", "splat ($L 1.5)" }
    )
    vectors(floats, "%r = call $V @llvm.$OP.$S($V %x)", "OP", "sqrt fabs")
    vectors(floats, "%r = fneg $V %x")
    vectors(
      floats,
      "%i = load <$N x i$B>, ptr %p; %r = $OP <$N x i$B> %i to $V",
      "OP",
      "sitofp uitofp"
    )
    check()
  end)

  it("compares and selects", function()
    local choose = "; %r = select <$N x i1> %k, $V %y, $V $OTHER"
    vectors(
      integers,
      "%k = icmp $P $V %x, %y" .. choose,
      "P",
      "eq ne ult ule ugt uge slt sle sgt sge",
      "OTHER",
      { "splat ($L 5)" }
    )
    vectors(
      floats,
      "%k = fcmp $P $V %x, %y" .. choose,
      "P",
      "oeq one olt ole ogt oge ord ueq une ult ule ugt uge uno",
      "OTHER",
      { "%x", "splat ($L 7.0)" }
    )
    vectors(types, "%k = icmp ult i64 %a, %b; %r = select i1 %k, $V %y, $V %x")
    check()
  end)

  it("masks as bits, and changes of width", function()
    local mask = "%k = icmp slt $V %x, %y; "
    local keep = "; %i = zext $B1 %v to $L; %r = insertelement $V %x, $L %i, i32 0"
    vectors(
      integers,
      (mask .. "%v = call i1 @llvm.vector.reduce.$OP.v$Ni1(<$N x i1> %k)" .. keep):gsub("$B1", "i1")
        .. "",
      "OP",
      "or and xor smin umin"
    )
    vectors(
      integers,
      mask .. "%v = bitcast <$N x i1> %k to i$N; store i$N %v, ptr %q1; %r = freeze $V %x"
    )
    vectors(
      { table.unpack(types, 1, 3) },
      "%w = $X $V %x to <$N x i$W>; %m = mul <$N x i$W> %w, splat (i$W $C); "
        .. "%s = lshr <$N x i$W> %m, splat (i$W 3); %r = trunc <$N x i$W> %s to $V",
      "X",
      "zext sext",
      "C",
      "3 7 -300 1000",
      "W",
      "64"
    )
    vectors(
      { table.unpack(types, 1, 2) },
      "%w = $X $V %x to <$N x i32>; %m = mul <$N x i32> %w, splat (i32 $C); "
        .. "%s = ashr <$N x i32> %m, splat (i32 17); %r = trunc <$N x i32> %s to $V",
      "X",
      "zext sext",
      "C",
      "-300 1000 40000"
    )
    check()
  end)

  it("division by constants, counts of bits and conversions", function()
    vectors(
      integers,
      "%r = $OP $V %x, splat ($L $C)",
      "OP",
      "udiv sdiv urem srem",
      "C",
      "2 7 10 -3 100"
    )
    vectors(integers, "%r = call $V @llvm.ctpop.$S($V %x)")
    vectors({ table.unpack(types, 2, 4) }, "%r = call $V @llvm.bswap.$S($V %x)")
    vectors(
      { types[3] },
      "%u = call $V @llvm.smax.$S($V %x, $V splat ($L $LOW)); %v = call $V @llvm.$OP.$S($V %u, $V splat ($L $HIGH)); "
        .. "%t = trunc $V %v to <4 x i16>; store <4 x i16> %t, ptr %q1; %r = freeze $V %y",
      "OP",
      "smin umin",
      "LOW",
      "0 -100",
      "HIGH",
      "255 40000"
    )
    vectors(
      { table.unpack(types, 1, 2) },
      "%u = zext $V %x to <$N x i32>; %v = zext $V %y to <$N x i32>; $BODY; %r = trunc <$N x i32> %w to $V",
      "BODY",
      {
        "%s = add <$N x i32> %u, splat (i32 1); %t = add <$N x i32> %s, %v; %w = lshr <$N x i32> %t, splat (i32 1)",
        "%s = sub <$N x i32> %u, %v; %w = call <$N x i32> @llvm.abs.v$Ni32(<$N x i32> %s, i1 true)",
      }
    )
    vectors(
      { types[6] },
      "%f = getelementptr i8, ptr %p, i64 64; %n = load <4 x $T>, ptr %f; %w = $OP <4 x $T> %n to <4 x double>; "
        .. "%s = shufflevector <4 x double> %w, <4 x double> poison, <2 x i32> <i32 $I>; %r = fadd $V %s, %x",
      "I",
      { "0, i32 1", "2, i32 3" },
      "OP",
      { "fpext" },
      "T",
      "float"
    )
    vectors(
      { types[6] },
      "%n = fptrunc $V %x to <2 x float>; store <2 x float> %n, ptr %p; %r = freeze $V %y"
    )
    vectors(
      { types[6] },
      "%n = load <2 x i32>, ptr %p; %r = sitofp <2 x i32> %n to $V; %h = fmul $V %r, splat (double 0.5); "
        .. "%i = fptosi $V %h to <2 x i32>; store <2 x i32> %i, ptr %p"
    )
    check()
  end)

  it("single lanes", function()
    for _, row in ipairs(types) do
      for lane = 0, math.min(row.count - 1, 4) do
        vectors(
          { row },
          "%e = extractelement $V %y, i32 $I; %r = insertelement $V %x, $L %e, i32 $J",
          "I",
          { lane },
          "J",
          { row.count - 1 - lane }
        )
      end
      local chain, last = "", "poison"
      for lane = 0, row.count - 1 do
        chain = chain
          .. (
            "%%e# = extractelement $V %%y, i32 %d; %%f# = freeze $L %%e#; "
            .. "%%v# = insertelement $V %s, $L %%f#, i32 #; "
          ):format(row.count - 1 - lane, last):gsub("#", lane)
        last = "%v" .. lane
      end
      vectors({ row }, chain .. "%r = freeze $V " .. last)
    end
    check()
  end)

  it("shuffles, regular and random", function()
    math.randomseed(1)
    for _, row in ipairs(types) do
      local count, half = row.count, row.count // 2
      local orders = {
        function(i)
          return i // 2 + i % 2 * count
        end,
        function(i)
          return half + i // 2 + (1 - i % 2) * count
        end,
        function(i)
          return i // 2
        end,
        function(i)
          return i * 2
        end,
        function(i)
          return i * 2 + 1
        end,
        function(i)
          return i + 1
        end,
        function(i)
          return (i + 3) % count
        end,
        function(i)
          return count - 1 - i
        end,
        function(i)
          return i ~ 1
        end,
        function(i)
          return i == 0 and count or i
        end,
        function(i)
          return i < half and i ~ 1 or i
        end,
        function()
          return count + 1
        end,
        function(i)
          return i + math.random(0, 1) * count
        end,
        function()
          return math.random(0, count - 1)
        end,
      }
      for _ = 1, 6 do
        orders[#orders + 1] = function()
          return math.random(0, count * 2 - 1)
        end
      end
      for _, order in ipairs(orders) do
        -- The second time, the upper lanes are undefined and then cleared.
        for _, defined in ipairs { count, half } do
          local mask, kept = {}, {}
          for lane = 0, count - 1 do
            mask[lane + 1] = "i32 " .. (lane < defined and order(lane) or "undef")
            kept[lane + 1] = "i32 " .. (lane < defined and lane or count)
          end
          vectors(
            { row },
            (
              "%%s = shufflevector $V %%x, $V %%y, <$N x i32> <%s>; %%t = freeze $V %%s; "
              .. "%%r = shufflevector $V %%t, $V zeroinitializer, <$N x i32> <%s>"
            ):format(table.concat(mask, ", "), table.concat(kept, ", "))
          )
        end
      end
    end
    check()
  end)
end)
