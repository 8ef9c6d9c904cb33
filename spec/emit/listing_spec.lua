local toolchain = require "spec.support.toolchain"

local function quoted(name)
  return '"'
    .. name:gsub("[^%w]", function(byte)
      return ("\\%02X"):format(byte:byte())
    end)
    .. '"'
end

local function compile(target, ir, options)
  local output = toolchain.temporary(options and ".s" or ".o")
  local words = { "compile", toolchain.file(".ll", ir), "--target", target, options or {} }
  return toolchain.ldag { words, "-o", output }, output
end

local function assembled(target, ir)
  local result, listing = compile(target, ir, { "-S" })
  toolchain.output(result)
  local object = toolchain.temporary ".o"
  toolchain.run { toolchain.tool(target, "as"), "--fatal-warnings", listing, "-o", object }
  return object
end

-- The global symbols, each with its kind, section, offset and size.
local function symbols(target, object)
  local lines = {}
  for line in toolchain.run({ toolchain.tool(target, "objdump"), "-t", object }):gmatch "[^\n]+" do
    if line:match "^%x+ g" then table.insert(lines, line) end
  end
  table.sort(lines)
  return lines
end

local function section_bytes(target, object, name)
  local bytes = toolchain.temporary ".bin"
  local copy = toolchain.temporary ".o"
  toolchain.run {
    toolchain.tool(target, "objcopy"),
    "--dump-section",
    name .. "=" .. bytes,
    object,
    copy,
  }
  return toolchain.read(bytes)
end

-- Names that look like registers, numbers, operators, comments, statements and formats.
local awkward =
  { "a b", "rax", "r3", "1st", "x+1", "a#b", "%s%n", "$x", "a:b", "(x)", "größe", "/*" }
-- The assembler reads these wrongly even in quotes.
local impossible = { 'say "x"', "a\\b", "line\n\t.byte 1", "a@plt", "a;nop", "a,b", ".Lmine" }

-- For each name, a function that adds its number to a variable, and a table of them all.
local function module(names, linkage)
  local lines, entries = {}, {}
  for index, name in ipairs(names) do
    local fields = { F = quoted(name), V = quoted(name .. "v"), N = index, L = linkage }
    lines[index] = ([[
      @V = L global i32 100
      define L i32 @F() noinline {
        %old = load volatile i32, ptr @V
        %new = add i32 %old, N
        ret i32 %new
      }
      define i32 @call_N() {
        %result = call i32 @F()
        ret i32 %result
      }
    ]]):gsub("[FVNL]", fields)
    entries[index] = ("ptr @%s, ptr @call_%d"):format(fields.F, index)
  end
  local list = ("@entries = constant [%d x ptr] [%s, ptr null]\n"):format(
    2 * #names + 1,
    table.concat(entries, ", ")
  )
  return list .. table.concat(lines)
end

local driver = [[
  #include <stdio.h>
  extern int (*const entries[])(void);
  int main(void) { for (int i = 0; entries[i]; i++) printf("%d ", entries[i]() - 100); }
]]

local function assert_runs(target, object, names)
  local expected = {}
  for index = 1, #names do
    expected[index] = ("%d %d "):format(index, index)
  end
  local program = toolchain.link(target, { object, toolchain.file(".c", driver) })
  assert.are.equal(table.concat(expected), toolchain.output(toolchain.execute(target, program)))
end

for _, target in ipairs(toolchain.all_target_names) do
  describe("names on " .. target, function()
    it("stay text in a listing, which assembles to the object's symbols", function()
      for _, linkage in ipairs { "", "dso_local" } do
        local ir = module(awkward, linkage)
        local direct, listed = toolchain.compile(target, ir), assembled(target, ir)
        assert.same(symbols(target, direct), symbols(target, listed))
        assert_runs(target, direct, awkward)
        assert_runs(target, listed, awkward)
      end
    end)

    it("may be anything where no other file sees them", function()
      for _, linkage in ipairs { "internal", "private" } do
        local ir = module(impossible, linkage)
        assert_runs(target, toolchain.compile(target, ir), impossible)
        assert_runs(target, assembled(target, ir), impossible)
      end
    end)

    it("are refused in a listing where the assembler would misread them", function()
      for _, name in ipairs(impossible) do
        local result = compile(target, module({ name }, ""), { "-S" })
        assert.are_not.equal(0, result.status)
        assert.matches(
          "^[^\n]*:%d+:%d+: the assembler cannot read the symbol name[^\n]*\n$",
          result.errors
        )
      end
    end)

    it("of sections stay text too", function()
      local names, lines = { "my data", 'a"b', 'x,"ax"', "a;b#c", "line\n.byte 1" }, {}
      for index, name in ipairs(names) do
        lines[index] = ('@v%d = global [2 x i8] c"%02d", section %s\n'):format(
          index,
          index,
          quoted(name)
        )
      end
      local ir = table.concat(lines)
      for _, object in ipairs { toolchain.compile(target, ir), assembled(target, ir) } do
        for index, name in ipairs(names) do
          assert.are.equal(("%02d"):format(index), section_bytes(target, object, name))
        end
      end
    end)
  end)

  describe("a listing on " .. target, function()
    it("assembles to a program that does what the object does", function()
      local ir = toolchain.clang(target, require "spec.allocate.tangle"(9, 4))
      local outputs = {}
      for index, object in ipairs { toolchain.compile(target, ir), assembled(target, ir) } do
        outputs[index] =
          toolchain.output(toolchain.execute(target, toolchain.link(target, { object })))
      end
      assert.matches("^1 %x+\n", outputs[1])
      assert.are.equal(outputs[1], outputs[2])
    end)
  end)
end
