-- Calls between Lua and compiled code, with seeded random signatures. The code adds one to each number
-- on its way from Lua to a Lua callback, and to each on the way back, so a value that is in the wrong
-- register or in the wrong form cannot pass unseen. It needs no busted, and so runs under QEMU too.
local ldag = require "ldag"
local types = require "ldag.builder.types"
local words = require "ldag.words"

local scalars = words "i8 u8 i16 u16 i32 u32 i64 float double float double"

local function pick(list)
  return list[math.random(#list)]
end

local function random_type()
  if math.random(2) == 1 then return types.check(pick(scalars)) end
  local fields, common = {}, math.random(2) == 1 and pick { "float", "double", "i64" }
  for index = 1, pick { 1, 2, 2, 2, 3, 4, 5, 8, 9 } do
    fields[index] = common or pick(scalars)
  end
  return ldag.struct(fields)
end

-- An unsigned one has its highest bit set.
local function random_value(layout)
  if layout.kind == "float" then return math.random(-1000, 1000) + 0.5 end
  if layout.unsigned then return (1 << layout.bits) - math.random(3, 100) end
  if layout.bits then return math.random(-100, 100) << layout.bits - 8 end
  local value = {}
  for index, field in ipairs(layout.fields) do
    value[index] = random_value(field)
  end
  return value
end

local function show(value, increment)
  if type(value) ~= "table" then return tostring(value + increment) end
  local texts = {}
  for index, item in ipairs(value) do
    texts[index] = show(item, increment)
  end
  return "{" .. table.concat(texts, " ") .. "}"
end

local function add_one(f, layout, value)
  if layout.kind == "float" then return f:fadd(value, 1.0) end
  if layout.bits then return f:add(value, 1) end
  for index, field in ipairs(layout.fields) do
    local address = f:field(layout, value, index)
    f:store(add_one(f, field, f:load(field, address)), address)
  end
  return value
end

local function check_signature(backend, result, parameters)
  local module, arguments, seen = backend:module(), {}, nil
  local values = { module:func("relay", result, parameters) }
  local f = table.remove(values, 1)
  for index, layout in ipairs(parameters) do
    values[index], arguments[index] = add_one(f, layout, values[index]), random_value(layout)
  end
  f:ret(
    add_one(f, result, f:call(module:external("back", result, parameters), table.unpack(values)))
  )

  local answer = random_value(result)
  local function back(...)
    seen = { ... }
    return answer
  end
  local code <close> = assert(module:jit { symbols = { back = back } })
  local returned = code.relay(table.unpack(arguments))
  local got, wanted = show({ returned, seen }, 0), show({ answer, arguments }, 1)
  if got ~= wanted then
    error(("%s\ngot    %s\nwanted %s"):format(f.signature.shape, got, wanted))
  end
end

-- What only IR can say.
local function check_ir(backend)
  local code <close> = assert(assert(backend:parse [[
    define i64 @spoil(ptr byval(i64) %copy) {
      %old = load volatile i64, ptr %copy
      store volatile i64 0, ptr %copy
      ret i64 %old
    }
    define void @fill(ptr sret(i64) %result, i64 %x) {
      store i64 %x, ptr %result
      ret void
    }
    define [2 x float] @turn([2 x float] %pair, i64 %n) {
      %first = extractvalue [2 x float] %pair, 0
      %second = extractvalue [2 x float] %pair, 1
      %real = sitofp i64 %n to float
      %sum = fadd float %second, %real
      %half = insertvalue [2 x float] poison, float %sum, 0
      %turned = insertvalue [2 x float] %half, float %first, 1
      ret [2 x float] %turned
    }
    declare i32 @snprintf(ptr, i64, ptr, ...)
    @print = constant ptr @snprintf]]):jit())
  local buffer = ldag.buffer(32)
  code.fill(buffer, 7)
  assert(code.spoil(buffer) == 7 and buffer:read "i64" == 7)
  assert(show({ code.turn({ 1.5, 2.5 }, 4) }, 0) == "{6.5 1.5}")
  ldag.callable(code.print:read "ptr", "i32", { "ptr", "i64", "ptr", "..." })(
    buffer,
    32,
    "%g %ld",
    0.5,
    9
  )
  assert(buffer:string() == "0.5 9")
end

-- Raises an error, or gives how many signatures it has tried.
return function(count)
  local backend = assert(ldag.new())
  check_ir(backend)
  math.randomseed(1)
  for _ = 1, count do
    local parameters = {}
    for index = 1, pick { 0, 1, 2, 3, 5, 8, 12, 20 } do
      parameters[index] = random_type()
    end
    check_signature(backend, random_type(), parameters)
  end
  return count
end
