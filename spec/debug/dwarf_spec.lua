-- The debug information of objects and listings, on each target.
local ldag = require "ldag"
local support = require "spec.debug.support"
local toolchain = require "spec.support.toolchain"

local function without_debug_information(ir)
  return toolchain.run({ "opt-22", "-S", "--strip-debug" }, ir)
end

-- The entries, and the rows that name a line, without what depends on who encoded them.
local function described(object)
  local text = toolchain.run { "llvm-dwarfdump-22", "--debug-info", "--debug-line", object }
  local rows = {}
  for row, line in text:gmatch "\n(0x%x+ +(%d+) +%d+ +%d+)[^\n]*is_stmt[ %w]*%f[\n]" do
    if line ~= "0" then table.insert(rows, row) end
  end
  return { entries = text:match "Compile Unit(.*)%.debug_line contents", rows = rows }
end

-- Prints how far each address that it is given lies from its caller's frame.
local observer = [[
  #include <stdio.h>
  #include <stdlib.h>
  #include <unwind.h>
  static int depth, calls;
  static _Unwind_Reason_Code step(struct _Unwind_Context *context, void *place) {
    if (++depth == 3) printf("%ld\n", (long)place - (long)_Unwind_GetCFA(context));
    return _URC_NO_REASON;
  }
  void look(void *place) {
    depth = 0;
    _Unwind_Backtrace(step, place);
    if (++calls == 7) exit(0);
  }]]

for _, target in ipairs(toolchain.all_target_names) do
  describe("debug information on " .. target, function()
    local ir = toolchain.clang_file(target, support.sample, { "-O2", "-g" })
    local object = toolchain.compile(target, ir)

    it("is well formed, and leaves the code as it is", function()
      support.assert_verifies(object)
      assert.equal(
        support.code_of(toolchain.compile(target, without_debug_information(ir))),
        support.code_of(object)
      )
    end)

    it("is the same from the listing", function()
      local listing, assembled = toolchain.temporary ".s", toolchain.temporary ".o"
      local source = toolchain.file(".ll", ir)
      toolchain.output(
        toolchain.ldag { "compile", source, "--target", target, "-S", "-o", listing }
      )
      toolchain.run { toolchain.tool(target, "gcc"), "-c", listing, "-o", assembled }
      local expected = described(object)
      assert.is_true(#expected.rows > 10)
      assert.same(expected, described(assembled))
    end)

    it("says where in its frame each variable lies", function()
      local program =
        toolchain.link(target, { object, "-funwind-tables", toolchain.file(".c", observer) })
      local entries = toolchain.run { "llvm-dwarfdump-22", object }
      local stated = {}
      for name, rest in entries:gmatch 'DW_AT_name\t%("(%w+)"%)\n(.-)\n\n' do
        local offset = tonumber(rest:match "DW_OP_fbreg ([-+]%d+)")
        stated[stated[name] and "inner " .. name or name] = offset
      end
      local expected = ""
      for name in ("record,record,record,given,count,inner count,pair"):gmatch "[^,]+" do
        expected = ("%s%s\n"):format(expected, stated[name])
      end
      local observed = toolchain.output(toolchain.execute(target, program))
      -- Where the convention passes a large struct by its address, the callee has no slot for it.
      local is_by_address = ir:find "@middle%(ptr" and not ir:find "byval"
      if is_by_address then observed = observed:gsub("^(.-\n.-\n.-\n)[-%d]+", "%1nil") end
      assert.equal(expected, observed)
    end)

    it("covers a real program, and leaves its code as it is #slow", function()
      local real = toolchain.clang_file(target, "spec/programs/real/sprintf.c", "O3g")
      local compiled = toolchain.compile(target, real)
      support.assert_verifies(compiled)
      local plain = toolchain.compile(target, without_debug_information(real))
      assert(support.code_of(plain) == support.code_of(compiled), "the code differs")
    end)
  end)
end

describe("debug information in IR", function()
  local base = [[
define i32 @f(ptr %p) !dbg !2 {
  %v = load i32, ptr %p, align 4, !dbg !3
  ret i32 %v, !dbg !4
}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/src")
!2 = distinct !DISubprogram(name: "f", scope: !1, file: !1, line: 10, unit: !0)
!3 = !DILocation(line: 11, column: 3, scope: !2)
!4 = !DILocation(line: 12, column: 5, scope: !2)
]]

  local function changed(old, new)
    local start, finish = assert(base:find(old, 1, true))
    return base:sub(1, start - 1) .. new .. base:sub(finish + 1)
  end

  local function compile(ir, method)
    local warnings = {}
    local backend = assert(ldag.new {
      warn = function(line)
        table.insert(warnings, line)
      end,
    })
    local module = assert(backend:parse(ir, "in.ll"))
    return assert(module[method or "object"](module)), warnings
  end

  it("gives the same object however it is spelt", function()
    local expected = compile(base)
    assert.matches("f.c", expected, 1, true)
    for _, ir in ipairs {
      base .. ("\n"):rep(300),
      (base:gsub("\n", "\r\n")),
      (base:gsub(", ", " ,\t")),
      (base:gsub("!(%d)", "!%100")),
      base:match "\n(!0.*)" .. base:match "(.-\n)!0",
      changed("!dbg !3", "!range !{i32 0, i32 9}, !dbg !3"),
      changed("!dbg !3", "!dbg !DILocation(line: 11, column: 3, scope: !2)"),
      changed("line: 11, column: 3, scope: !2", "scope: !2, ; why\n  column: 3, line: 11"),
      changed('"f.c"', '"\\66.c"'),
    } do
      assert(compile(ir) == expected, ir)
    end
  end)

  it("is dropped with a warning that has a place, if it is faulty", function()
    local plain = compile((base:gsub(",? !dbg !%d", "")))
    for reason, ir in pairs {
      ["!9 is undefined"] = changed("!dbg !3", "!dbg !9"),
      ["a location with a scope is due"] = changed("!dbg !3", "!dbg !1"),
      ["a scope is due"] = changed("3, scope: !2", "3, scope: !1"),
      ["a function is due"] = changed("!dbg !2", "!dbg !0"),
      ["inlined at itself"] = changed("3, scope: !2", "3, scope: !2, inlinedAt: !3"),
      ["lies within itself"] = changed("scope: !1", "scope: !2"),
      ["lies in no function"] = changed("3, scope: !2", "3, scope: !DILexicalBlock(scope: !1)"),
      ["name of a field"] = changed("line: 10", "10"),
    } do
      local object, warnings = compile(ir)
      assert(object == plain, reason)
      assert.equal(1, #warnings)
      assert.matches("^in%.ll:%d+:%d+: warning: .*" .. reason, warnings[1])
    end
  end)

  it("is not written where the unit asks for none", function()
    assert.is_nil(compile(changed("FullDebug", "NoDebug")):find(".debug", 1, true))
  end)

  it("may nest scopes, calls and types to any depth", function()
    local parts = { changed("11, column: 3, scope: !2", "11, scope: !10, inlinedAt: !11") }
    parts[1] = parts[1]:gsub("unit: !0", "%0, type: !DISubroutineType(types: !{!12})")
    local last = 30010
    for number = 10, last, 3 do
      local function next_or(offset, final)
        return number < last and "!" .. number + 3 + offset or final
      end
      table.insert(
        parts,
        ([[
!%d = distinct !DILexicalBlock(scope: %s, file: !1)
!%d = distinct !DILocation(line: 1, scope: !2, inlinedAt: %s)
!%d = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: %s)
]]):format(
          number,
          next_or(0, "!2"),
          number + 1,
          next_or(1, "null"),
          number + 2,
          next_or(2, "null")
        )
      )
    end
    local object, warnings = compile(table.concat(parts))
    assert.same({}, warnings)
    assert.is_true(#object > last * 8)
  end)

  it("keeps an odd file name as text in the listing", function()
    local listing = compile(changed('"f.c"', '"a\\22\\0A.abort %s.c"'), "assembly")
    local object = toolchain.temporary ".o"
    toolchain.run { "gcc", "-c", toolchain.file(".s", listing), "-o", object }
    assert.matches('a"\n.abort %s.c', toolchain.read(object), 1, true)
  end)
end)
