-- The list of passes of one back end, and its form in an image: see core/pipeline/pipeline.h.
local core = require "ldag.core"
local image = require "ldag.rules.image"

---@alias ldag.Form "packed"|"generic"|"legal"|"lowered"|"selected"|"allocated"|"emitted"

---@class ldag.Pass
---@field name string
---@field kind "builtin"|"script"|"phase"
---@field form ldag.Form that of the functions that it gets
---@field scope "function"|"module"
---@field level integer
---@field file string
---@field line integer
---@field target? string
---@field required? boolean
---@field disabled? boolean
---@field code_only? boolean
---@field stock? boolean
---@field after? string the pass that it was put after
---@field if_changed_since? string
---@field builtin? string
---@field with? table<string, number>
---@field phase? integer the bit of the rules that are declared for it
---@field phases? integer the bits of all the rules that it runs
---@field on? string
---@field pattern? string that, compiled
---@field run? function nil for a stock one, until its script has run again
---@field script? string the text of a user's script
---@field chunk? function
---@field chunk_offset? integer of a stock script, in the image's appendix

---@class ldag.Pipeline
---@field [integer] ldag.Pass
local Pipeline = {}
Pipeline.__index = Pipeline

local pipeline = {
  ---In the order of `Form` in core/graph/builtin.h.
  forms = { "packed", "generic", "legal", "lowered", "selected", "allocated", "emitted" },
  ---The stock phase whose constraints hold for rules in each form.
  phase_of_form = { generic = "early", legal = "late", lowered = "late", selected = "peephole" },
}

---@type table<string, integer>
local form_numbers = {}
for index, form in ipairs(pipeline.forms) do
  form_numbers[form] = index - 1
end

local RECORD, SOURCE = "=I4I4I4I4I4I4BBBxI4", "=s4I4s4s4BI4I4"
local SETTINGS = ("d"):rep(core.most_settings)
local DISABLED, CODE_ONLY, MODULE, SCRIPT, STOCK = 1, 2, 4, 8, 16

---@type table<string, ldag.core.Builtin>?
local builtins

---@return table<string, ldag.core.Builtin>
function pipeline.builtins()
  builtins = builtins or core.builtins()
  return builtins
end

---@param pass ldag.Pass
---@return ldag.Form
function pipeline.leaves(pass)
  return pass.builtin and pipeline.forms[pipeline.builtins()[pass.builtin].leaves + 1] or pass.form
end

---@param passes? ldag.Pipeline
---@return ldag.Pipeline copy whose passes can be changed too
function pipeline.new(passes)
  local copy = setmetatable({}, Pipeline)
  for index, pass in ipairs(passes or {}) do
    copy[index] = {} --[[@as any]]
    for key, value in pairs(pass) do
      copy[index][key] = value
    end
  end
  return copy
end

---@param name string
---@return ldag.Pass?, integer? index
function Pipeline:find(name)
  for index, pass in ipairs(self) do
    if pass.name == name then return pass, index end
  end
end

---@return table<string, ldag.Pass>
function Pipeline:by_name()
  local names = {}
  for _, pass in ipairs(self) do
    names[pass.name] = pass
  end
  return names
end

---@return table<string, integer> bits of the phases that rules can be declared for
function Pipeline:phase_bits()
  local bits = {}
  for name, bit in pairs(image.phase_bits) do
    bits[name] = bit
  end
  for _, pass in ipairs(self) do
    bits[pass.name] = pass.phase
  end
  return bits
end

---@param mask integer
---@return string[] names of those phases
---@return string[] constraints the stock phases whose constraints they have
function Pipeline:phases_of(mask)
  local names, constraints, seen = {}, {}, {}
  ---@param name string
  ---@param constraint string
  local function add(name, constraint)
    names[#names + 1] = name
    if not seen[constraint] then constraints[#constraints + 1] = constraint end
    seen[constraint] = true
  end
  for _, name in ipairs(image.phases) do
    if mask & image.phase_bits[name] ~= 0 then add(name, name) end
  end
  for _, pass in ipairs(self) do
    if mask & (pass.phase or 0) ~= 0 and not image.phase_bits[pass.name] then
      add(pass.name, pipeline.phase_of_form[pass.form])
    end
  end
  return names, constraints
end

---The passes that disabling `glob` applies to. A wildcard spares those of level 0, which the
---required ones are, and by default the phases, since a later script may have rules for them.
---@param glob string
---@return ldag.Pass[]?
---@return string? problem
function Pipeline:select(glob)
  local named = self:find(glob)
  if named and named.required then
    return nil, ("compilation needs the pass '%s', so it cannot be disabled"):format(glob)
  end
  local selected = { named }
  for _, pass in ipairs(named and {} or self) do
    if pass.level > 0 and core.rules_glob(glob, pass.name) then selected[#selected + 1] = pass end
  end
  return selected
end

---@param pass ldag.Pass
---@return integer
local function flags_of(pass)
  return (pass.disabled and DISABLED or 0)
    | (pass.code_only and CODE_ONLY or 0)
    | (pass.scope == "module" and MODULE or 0)
    | (pass.kind == "script" and SCRIPT or 0)
    | (pass.stock and STOCK or 0)
end

---@return string
function Pipeline:encode()
  local pool, records = image.pool(8 + #self * (RECORD .. SETTINGS):packsize()), {}
  for index, pass in ipairs(self) do
    local settings = {}
    for place = 1, core.most_settings do
      local setting = pass.builtin and pipeline.builtins()[pass.builtin].settings[place]
      settings[place] = setting and pass.with[setting.name] or 0
    end
    local source = SOURCE:pack(
      pass.file,
      pass.line,
      pass.on or "",
      pass.after or "",
      pass.required and 1 or 0,
      pass.phase or 0,
      pass.chunk_offset or 0
    )
    records[index] = RECORD:pack(
      pool:name(pass.name),
      pool:name(pass.target),
      pool:name(pass.builtin),
      pass.pattern and pool:store(pass.pattern, 4) or 0,
      pool:store(source, 1),
      pass.phases or 0,
      form_numbers[pass.form],
      pass.level,
      flags_of(pass),
      pass.if_changed_since and select(2, self:find(pass.if_changed_since)) - 1 or 0
    ) .. SETTINGS:pack(table.unpack(settings))
  end
  return ("=I4I4"):pack(pool.size, #self) .. table.concat(records) .. table.concat(pool.parts)
end

---@param bytes string
---@param position integer
---@param earlier ldag.Pass[]
---@return ldag.Pass
local function decode_pass(bytes, position, earlier)
  local name, target, builtin, pattern, source, phases, form, level, flags, since, after =
    RECORD:unpack(bytes, position)
  ---@param offset integer
  ---@return string?
  local function text(offset)
    return offset ~= 0 and ("z"):unpack(bytes, offset + 1) or nil
  end
  local file, line, on, anchor, required, phase, chunk_offset = SOURCE:unpack(bytes, source + 1)
  local pass = {
    name = text(name),
    kind = builtin ~= 0 and "builtin" or flags & SCRIPT ~= 0 and "script" or "phase",
    form = pipeline.forms[form + 1],
    scope = flags & MODULE ~= 0 and "module" or "function",
    level = level,
    file = file,
    line = line,
    target = text(target),
    required = required == 1,
    disabled = flags & DISABLED ~= 0,
    code_only = flags & CODE_ONLY ~= 0,
    stock = flags & STOCK ~= 0,
    after = anchor,
    if_changed_since = since ~= 0 and earlier[since + 1].name or nil,
    builtin = text(builtin),
    phase = phase ~= 0 and phase or nil,
    phases = phases,
    chunk_offset = chunk_offset,
  }
  if pattern ~= 0 then
    pass.on, pass.pattern = on, bytes:sub(pattern + 1, pattern + image.size(bytes, pattern + 1))
  end
  if pass.builtin then
    local values = { SETTINGS:unpack(bytes, after) }
    pass.with = {}
    for place, setting in ipairs(pipeline.builtins()[pass.builtin].settings) do
      pass.with[setting.name] = math.tointeger(values[place]) or values[place]
    end
  end
  return pass
end

---@param index integer
---@return integer
local function position_of(index)
  return 9 + (index - 1) * (RECORD .. SETTINGS):packsize()
end

---Enough of one pass to find its function.
---@param bytes string
---@param index integer
---@return { name: string, chunk_offset: integer }
function pipeline.decode_script(bytes, index)
  local name, _, _, _, source = RECORD:unpack(bytes, position_of(index))
  return {
    name = ("z"):unpack(bytes, name + 1),
    chunk_offset = select(7, SOURCE:unpack(bytes, source + 1)),
  }
end

---@param bytes string
---@return ldag.Pipeline
function pipeline.decode(bytes)
  local passes, _, count = pipeline.new(), ("=I4I4"):unpack(bytes)
  for index = 1, count do
    passes[index] = decode_pass(bytes, position_of(index), passes)
  end
  return passes
end

return pipeline
