-- Signatures with `long double`, `__float128` and `_Float16`, between ldag's code and its peers'.
local new_random = require "spec.support.random"
local toolchain = require "spec.support.toolchain"

local SIGNATURES = tonumber(os.getenv "LDAG_SIGNATURES") or 14

-- gcc 12 has no `_Float16` for riscv64, and no compiler has it for ppc64le.
local unusual = {
  aarch64 = { "long double", "_Float16" },
  ppc64le = { "long double", "__float128" },
  riscv64 = { "long double" },
  ["x86-64"] = { "long double", "__float128", "_Float16" },
}

-- Each kind of value is its declaration, and how to reach each scalar in it.
local function kinds_of(scalars)
  local kinds = { { "int", "#" }, { "double", "#" }, { "float", "#" }, { "long", "#" } }
  for _, scalar in ipairs(scalars) do
    for _, kind in ipairs {
      { "T", "#" },
      { "T", "#" },
      { "T", "#" },
      { "_Complex T", "__real__ #", "__imag__ #" },
      { "struct { T a; }", "#.a" },
      { "struct { T a[3]; }", "#.a[0]", "#.a[1]", "#.a[2]" },
      { "struct { T a; char b; }", "#.a", "#.b" },
    } do
      kind[1] = kind[1]:gsub("_Complex T", scalar == "__float128" and "T" or "%0"):gsub("T", scalar)
      kinds[#kinds + 1] = kind[1] == "__float128" and { scalar, "#" } or kind
    end
  end
  return kinds
end

-- Each side defines a callee and a caller for every signature. `OWN` and `OTHER` name the sides.
local function source_of(random, kinds)
  local lines, calls, serial = { "#include <stdarg.h>", "extern int faults;" }, {}, 0
  local function add(format, ...)
    lines[#lines + 1] = format:format(...)
  end
  for index, kind in ipairs(kinds) do
    add("typedef %s t%d;", kind[1], index)
    kind.name = "t" .. index
  end
  -- The statements that give a variable its value, and those that check it.
  local function value_of(kind, name)
    local set, check = ("%s %s;"):format(kind.name, name), ""
    for index = 2, #kind do
      serial = serial + 1
      local place = kind[index]:gsub("#", name)
      local number = ("(%d.25 + (__typeof__(%s))0x1p-55)"):format(serial % 113 + 9, place)
      set = ("%s %s = %s;"):format(set, place, number)
      check = ("%s faults += %s != (__typeof__(%s))%s;"):format(check, place, place, number)
    end
    return set, check
  end
  for number = 1, SIGNATURES do
    local result, count = random:pick(kinds), random:between(1, 20)
    local named = number % 3 == 0 and random:between(1, count) or count
    local parameters, names, setting, checking = {}, {}, "", ""
    for index = 1, count do
      local kind = random:pick(kinds)
      while index >= named and named < count and (kind[1] == "float" or kind[1]:find "_Float16") do
        kind = random:pick(kinds)
      end
      names[index] = "a" .. index
      local set, check = value_of(kind, names[index])
      if index > named then
        check = ("%s a%d = va_arg(list, %s); %s"):format(kind.name, index, kind.name, check)
      else
        parameters[index] = kind.name .. " " .. names[index]
      end
      setting, checking = setting .. set, checking .. check
    end
    if named < count then
      parameters[named + 1] = "..."
      checking = ("va_list list; va_start(list, a%d); %s va_end(list);"):format(named, checking)
    end
    local set, check = value_of(result, "r")
    local head = ("%s %%s(callee%d)(%s)"):format(
      result.name,
      number,
      table.concat(parameters, ", ")
    )
    local call = ("OTHER(callee%d)(%s)"):format(number, table.concat(names, ", "))
    add("%s; %s { %s %s return r; }", head:format "OTHER", head:format "OWN", checking, set)
    add(
      "__attribute__((noinline)) %s OWN(forward%d)(void) { %s return %s; }",
      result.name,
      number,
      setting,
      call
    )
    add("__attribute__((noinline)) void OWN(ignore%d)(void) { %s %s; }", number, setting, call)
    calls[number] = ([[{
      for (int i = 0; i < 9; i++) OWN(ignore%d)();
      %s r = OWN(forward%d)(); %s
      if (faults) return %d;
    }]]):format(number, result.name, number, check, number)
  end
  add("int OWN(run)(void) { %s return 0; }", table.concat(calls, "\n"))
  return table.concat(lines, "\n")
end

local function side(own, other)
  return ("#define OWN(name) %s_##name\n#define OTHER(name) %s_##name\n"):format(own, other)
end

local MAIN = [[
  #include <stdio.h>
  int faults, ours_run(void);
  int main(void) { int first = ours_run(); faults = 0; printf("%d %d", first, theirs_run()); }
]]

for _, target in ipairs(toolchain.all_target_names) do
  it(("unusual floats cross calls on %s as in gcc's code #slow"):format(target), function()
    local source =
      source_of(new_random(tonumber(os.getenv "LDAG_SEED") or 17), kinds_of(unusual[target]))
    local theirs = toolchain.temporary ".o"
    toolchain.run {
      { toolchain.tool(target, "gcc"), "-w", "-Wno-psabi", "-c", "-o", theirs },
      toolchain.file(".c", side("theirs", "ours") .. source .. "\n" .. MAIN),
    }
    for flavour, options in pairs { O2 = {}, naive = { "-O2", "-g" } } do
      local flags =
        { toolchain.flavours[flavour], target == "ppc64le" and "-mfloat128" or {}, options }
      local ir = toolchain.clang(target, side("ours", "theirs") .. source, flags)
      local program =
        toolchain.link(target, { theirs, toolchain.compile(target, ir, options[1] and { "-O2" }) })
      assert.are.equal("0 0", toolchain.output(toolchain.execute(target, program)), flavour)
    end
  end)
end

-- Only bits are moved, since llc's arithmetic on `half` needs a newer runtime library.
for _, target in ipairs(toolchain.all_target_names) do
  it(
    ("a half crosses calls on %s as in llc's code, in registers and beyond"):format(target),
    function()
      local parameters, arguments, body = {}, {}, { "%s0 = add i16 0, 0" }
      local expected = 0
      for index = 1, 20 do
        parameters[index], arguments[index] =
          "half %a" .. index, ("half 0xH%04X"):format(index * 3001)
        body[index + 1] = (
          ("%b# = bitcast half %a# to i16  %m# = mul i16 %s@, 3  %s# = add i16 %m#, %b#"):gsub(
            "[#@]",
            { ["#"] = index, ["@"] = index - 1 }
          )
        )
        expected = (expected * 3 + index * 3001) & 0xffff
      end
      local ir = ([[
      declare half @OTHER_sum(%s)
      define half @OWN_sum(%s) { %s  %%r = bitcast i16 %%s20 to half  ret half %%r }
      define i64 @OWN_run() {
        %%h = call half @OTHER_sum(%s)  %%b = bitcast half %%h to i16  %%r = zext i16 %%b to i64
        ret i64 %%r
      }
    ]]):format(
        table.concat(parameters, ", "),
        table.concat(parameters, ", "),
        table.concat(body, "\n"),
        table.concat(arguments, ", ")
      )
      local program = toolchain.link(target, {
        toolchain.compile(target, (ir:gsub("O%u+", { OWN = "ours", OTHER = "theirs" }))),
        toolchain.llc(target, (ir:gsub("O%u+", { OWN = "theirs", OTHER = "ours" }))),
        toolchain.file(
          ".c",
          'long ours_run(), theirs_run(); int main() { printf("%ld %ld", ours_run(), theirs_run()); }'
        ),
      })
      assert.are.equal(
        expected .. " " .. expected,
        toolchain.output(toolchain.execute(target, program))
      )
    end
  )
end
