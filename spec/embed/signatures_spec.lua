-- Each random signature gives four functions: a caller and a callee from gcc, and the same two from
-- the builder. A callee hashes every scalar that it gets and fills its result from the hash; a caller
-- hashes that result. Both mixed pairs must give what gcc's own pair gives.
local ldag = require "ldag"
local new_random = require "spec.support.random"
local toolchain = require "spec.support.toolchain"

local signature_count = 500
local c_names = {
  i8 = "signed char",
  u8 = "unsigned char",
  i16 = "short",
  u16 = "unsigned short",
  i32 = "int",
  u32 = "unsigned",
  i64 = "long",
  ptr = "void *",
  float = "float",
  double = "double",
}
local scalars =
  { "i8", "u8", "i16", "u16", "i32", "u32", "i64", "ptr", "float", "double", "double" }
local promoted = { "i32", "u32", "i64", "ptr", "double", "double" }

-- A shape has its C name, its builder type, and its scalars as { type, C path, offset }.
local function scalar_shape(name)
  return { c = c_names[name], type = name, leaves = { { name, "", 0 } } }
end

local function struct_shape(random, world, palette, nested)
  local members, fields, lines = {}, {}, {}
  for index = 1, random:pick(nested and { 1, 2 } or { 1, 1, 2, 2, 2, 3, 3, 4, 5, 8 }) do
    local member = not nested and random:chance(12) and struct_shape(random, world, palette, true)
      or scalar_shape(random:pick(palette))
    local count = random:chance(12) and random:between(1, 4) or nil
    members[index] = { shape = member, count = count }
    fields[index] = count and ldag.array(member.type, count) or member.type
    lines[index] = ("%s m%d%s;"):format(member.c, index, count and "[" .. count .. "]" or "")
  end
  local keyword, packed = random:chance(20) and "union" or "struct", random:chance(15)
  local layout = ldag[keyword](fields, { packed = packed })
  local shape = { c = keyword .. " s" .. #world, type = layout, leaves = {}, is_struct = true }
  local attribute = packed and "__attribute__((packed))" or ""
  world[#world + 1] = ("%s { %s } %s;"):format(shape.c, table.concat(lines, " "), attribute)
  -- A union holds one of its members, though all have a say in how it is passed.
  local held = layout.is_union and random:between(1, #members)
  for index, member in ipairs(members) do
    local size = ldag.array(member.shape.type, 1).size
    for element = 0, (held or index) == index and (member.count or 1) - 1 or -1 do
      local path = (".m%d%s"):format(index, member.count and "[" .. element .. "]" or "")
      for _, leaf in ipairs(member.shape.leaves) do
        local offset = shape.type.offsets[index] + element * size + leaf[3]
        table.insert(shape.leaves, { leaf[1], path .. leaf[2], offset })
      end
    end
  end
  return shape
end

local function random_signatures(world)
  local random, structs, signatures = new_random(1), {}, {}
  local palettes =
    { scalars, scalars, { "float" }, { "double" }, { "float", "i32" }, { "u8", "i16" } }
  for index = 1, 150 do
    structs[index] = struct_shape(random, world, random:pick(palettes))
  end
  local function shape(names, percent)
    return random:chance(percent) and random:pick(structs) or scalar_shape(random:pick(names))
  end
  for index = 1, signature_count do
    local count, percent = random:pick { 1, 2, 3, 4, 6, 9, 12, 18 }, random:pick { 0, 30, 70 }
    local signature = { arguments = {}, result = shape(scalars, 60) }
    signature.fixed = random:chance(30) and random:between(1, count) or nil
    local names = random:pick { scalars, scalars, { "float", "double" } }
    for place = 1, count do
      local is_promoted = signature.fixed and place >= signature.fixed
      signature.arguments[place] = shape(is_promoted and promoted or names, percent)
    end
    signatures[index] = signature
  end
  return signatures
end

-- In C. `next` steps the hash `h`, and a scalar takes as many of its bits as it can hold.
local prelude = [[
#include <stdarg.h>
#include <stdio.h>
typedef unsigned long H;
H take(H h, const void *base, const short *leaves);
H fill(H h, void *base, const short *leaves);
]]

-- The helpers that walk a list of (kind, offset) keep gcc's share of the work small.
local function c_helpers()
  local takes, fills = {}, {}
  for kind, name in ipairs(scalars) do
    local place = ("*(%s *)((char *)base + leaves[1])"):format(c_names[name])
    local is_float = name == "float" or name == "double"
    takes[kind] = ("case %d: h = h * 31 + (long)%s; break;"):format(kind, place)
    local bits = is_float and "(short)h" or "h"
    fills[kind] = ("case %d: %s = (%s)%s; break;"):format(kind, place, c_names[name], bits)
  end
  return ([[
H take(H h, const void *base, const short *leaves) {
  for (; *leaves; leaves += 2) switch (*leaves) { %s }
  return h;
}
H fill(H h, void *base, const short *leaves) {
  for (; *leaves; leaves += 2) { h = h * 6364136223846793005 + 1; h ^= h >> 29; switch (*leaves) { %s } }
  return h;
}]]):format(table.concat(takes), table.concat(fills))
end

local kinds = {}
for kind, name in ipairs(scalars) do
  kinds[name] = kind
end

local function c_program(world, signatures)
  local lines, tables, rows = { prelude, c_helpers(), table.concat(world, "\n") }, {}, {}
  local function leaves_of(shape)
    if not tables[shape.c] then
      local numbers = {}
      for index, leaf in ipairs(shape.leaves) do
        local offset = shape.is_struct
          and ("__builtin_offsetof(%s, %s)"):format(shape.c, leaf[2]:sub(2))
        numbers[index] = kinds[leaf[1]] .. ", " .. (offset or 0)
      end
      tables[shape.c] = "leaves" .. #lines
      lines[#lines + 1] = ("const short %s[] = {%s, 0};"):format(
        tables[shape.c],
        table.concat(numbers, ", ")
      )
    end
    return tables[shape.c]
  end
  for index, signature in ipairs(signatures) do
    local parameters, names, takes, fills, fixed = {}, {}, {}, {}, signature.fixed
    for place, shape in ipairs(signature.arguments) do
      local declaration = shape.c .. " a" .. place
      names[place] = "a" .. place
      fills[place] = ("%s; h = fill(h, &a%d, %s);"):format(declaration, place, leaves_of(shape))
      takes[place] = ("h = take(h, &a%d, %s);"):format(place, leaves_of(shape))
      if fixed and place > fixed then
        takes[place] = ("%s = va_arg(list, %s); %s"):format(declaration, shape.c, takes[place])
      else
        parameters[place] = declaration
      end
    end
    local holes = {
      N = index,
      RESULT = signature.result.c,
      LEAVES = leaves_of(signature.result),
      PARAMETERS = table.concat(parameters, ", ") .. (fixed and ", ..." or ""),
      START = fixed and ("va_list list; va_start(list, a%d);"):format(fixed) or "",
      TAKES = table.concat(takes),
      FILLS = table.concat(fills),
      NAMES = table.concat(names, ", "),
    }
    lines[#lines + 1] = ([[
$RESULT c_callee$N($PARAMETERS) { H h = 0; $START $TAKES $RESULT r; fill(h, &r, $LEAVES); return r; }
H c_caller$N($RESULT (*f)($PARAMETERS), H h) { $FILLS $RESULT r = f($NAMES); return take(0, &r, $LEAVES); }
void callee$N(void); H caller$N(void *, H);]]):gsub("%$(%u+)", holes)
    rows[index] = ("{c_caller$N, caller$N, c_callee$N, callee$N},"):gsub("%$N", index)
  end
  lines[#lines + 1] = ([[
struct { void *c_caller, *caller, *c_callee, *callee; } rows[] = {%s};
H run(void *caller, void *callee, H seed) { return ((H(*)(void *, H))caller)(callee, seed); }
int main(void) {
  int count = sizeof rows / sizeof *rows;
  for (int i = 0; i < count; i++) {
    H expected = run(rows[i].c_caller, rows[i].c_callee, i);
    if (run(rows[i].c_caller, rows[i].callee, i) != expected) printf("callee%%d differs\n", i + 1);
    if (run(rows[i].caller, rows[i].c_callee, i) != expected) printf("caller%%d differs\n", i + 1);
  }
  printf("%%d ran\n", count);
}]]):format(table.concat(rows))
  return table.concat(lines, "\n")
end

-- The same through the builder. Scalars stay values, so that their extension in calls is tested.
local function take(f, hash, shape, value)
  for _, leaf in ipairs(shape.leaves) do
    local name = leaf[1]
    local scalar = shape.is_struct and f:load(name, f:ptradd(value, leaf[3]), { align = 1 })
      or value
    local cast = name == "ptr" and "ptrtoint"
      or ({ i = "sext", u = "zext" })[name:sub(1, 1)]
      or "fptosi"
    hash = f:add(f:mul(hash, 31), f[cast](f, "i64", scalar))
  end
  return hash
end

local function fill(f, hash, shape)
  local value = shape.is_struct and f:slot(shape.type)
  for _, leaf in ipairs(shape.leaves) do
    hash = f:add(f:mul(hash, 6364136223846793005), 1)
    hash = f:bxor(hash, f:lshr(hash, 29))
    local name = leaf[1]
    local scalar = name == "ptr" and f:inttoptr(hash)
      or name:find "^[iu]" and f:trunc(name, hash)
      or f:sitofp(name, f:trunc("i16", hash))
    if shape.is_struct then f:store(scalar, f:ptradd(value, leaf[3]), { align = 1 }) end
    value = value or scalar
  end
  return hash, value
end

local function build(module, index, signature)
  local parameters, fixed = {}, signature.fixed or #signature.arguments
  for place = 1, fixed do
    parameters[place] = signature.arguments[place].type
  end
  parameters[fixed + 1] = signature.fixed and "..."

  local made = { module:func("callee" .. index, signature.result.type, parameters) }
  local f, hash = made[1], 0
  local list = signature.fixed and f:va_start()
  for place, shape in ipairs(signature.arguments) do
    hash = take(f, hash, shape, made[place + 1] or f:va_arg(shape.type, list))
  end
  f:ret(select(2, fill(f, hash, signature.result)))

  local callee
  f, callee, hash = module:func("caller" .. index, "i64", { "ptr", "i64" })
  local values = {}
  for place, shape in ipairs(signature.arguments) do
    hash, values[place] = fill(f, hash, shape)
    if shape.is_struct and place > fixed then values[place] = { shape.type, values[place] } end
  end
  local result = f:call_indirect(signature.result.type, parameters, callee, table.unpack(values))
  f:ret(take(f, 0, signature.result, result))
end

describe("the builder's calling conventions #slow", function()
  local world = {}
  local signatures = random_signatures(world)
  local source = c_program(world, signatures)

  for _, target in ipairs(toolchain.all_target_names) do
    it(
      ("agree with gcc on %d random signatures, both ways, on %s"):format(signature_count, target),
      function()
        local module = ldag.new({ target = target, verify = true }):module "signatures"
        for index, signature in ipairs(signatures) do
          build(module, index, signature)
        end
        local inputs =
          { toolchain.file(".c", source), toolchain.file(".o", assert(module:object())) }
        local output = toolchain.output(toolchain.execute(target, toolchain.link(target, inputs)))
        assert.equal(signature_count .. " ran\n", output)
      end
    )
  end
end)
