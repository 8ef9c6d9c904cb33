-- Checks the table of a `pass`, or of its `override`, and puts the pass in its place.
local image = require "ldag.rules.image"
local keys = require "ldag.keys"
local mistake = require "ldag.rules.mistake"
local pipeline = require "ldag.rules.pipeline"

local declare = {}

local MOST_PHASES = 32

---What an override may say. The place of a pass stays.
local job_keys = {
  run = "function",
  on = "string",
  builtin = "string",
  with = "table",
  rules = "table",
  scope = "string",
  level = "number",
  code_only = "boolean",
}
local all_keys =
  { after = "string", before = "string", required = "boolean", if_changed_since = "string" }
for key, kind in pairs(job_keys) do
  all_keys[key] = kind
end

---@alias ldag.rules.Refuse fun(format: string, ...: any): any

---@param header ldag.Source
---@param body any
---@param known table<string, string>
---@return ldag.rules.Refuse
local function check_keys(header, body, known)
  local function refuse(format, ...)
    return mistake.raise(header, 1, "the pass '%s' %s", header.text, format:format(...))
  end
  if type(body) ~= "table" then refuse("needs a table, not a %s", type(body)) end
  local unknown = keys.unknown(body, known, "key")
  if unknown then refuse("has an %s", unknown) end
  for key, value in keys.sorted(body) do
    if type(value) ~= known[key] then
      refuse("needs a %s for '%s', not a %s", known[key], key, type(value))
    end
  end
  return refuse
end

---@param pass ldag.Pass
---@param given table
---@param refuse ldag.rules.Refuse
local function set_builtin(pass, given, refuse)
  local builtins = pipeline.builtins()
  local builtin = builtins[pass.builtin]
  if not builtin then
    refuse("names an unknown builtin '%s'%s", pass.builtin, keys.suggest(pass.builtin, builtins))
  end
  local needs = pipeline.forms[builtin.needs + 1]
  if needs ~= pass.form then
    refuse("comes where code is %s, but '%s' takes it %s", pass.form, pass.builtin, needs)
  end
  local known, with = {}, {}
  for _, setting in ipairs(builtin.settings) do
    known[setting.name] = true
  end
  local unknown = keys.unknown(given, known, "setting")
  if unknown then refuse("has an %s", unknown) end
  for _, setting in ipairs(builtin.settings) do
    local value = given[setting.name] or pass.with and pass.with[setting.name]
    if type(value) ~= "number" or not (value >= setting.least and value <= setting.most) then
      refuse("needs a number from %g to %g for '%s'", setting.least, setting.most, setting.name)
    end
    with[setting.name] = value
  end
  pass.with, pass.scope = with, builtin.takes_module and "module" or "function"
end

---@param passes ldag.Pipeline
---@param pass ldag.Pass
---@param others string[] the phases whose rules it runs beside its own
---@param refuse ldag.rules.Refuse
local function set_phases(passes, pass, others, refuse)
  local bits, used = passes:phase_bits(), 0
  for _, bit in pairs(bits) do
    used = used | bit
  end
  pass.phase = pass.phase or used + 1
  if pass.phase >> MOST_PHASES ~= 0 then refuse("is past the limit of %d phases", MOST_PHASES) end
  pass.phases = pass.phase
  local stray = keys.stray(others, "phases")
  if stray then refuse("has an %s", stray) end
  for _, name in ipairs(others) do
    if not bits[name] then
      refuse("names an unknown phase '%s'%s", name, keys.suggest(tostring(name), bits))
    end
    local _, constraints = passes:phases_of(bits[name])
    if constraints[1] ~= pipeline.phase_of_form[pass.form] then
      refuse("comes where code is %s, so it cannot run the rules of '%s'", pass.form, name)
    end
    pass.phases = pass.phases | bits[name]
  end
end

---@param pass ldag.Pass
---@param body table
---@param refuse ldag.rules.Refuse
local function check_job(pass, body, refuse)
  if body.run and body.builtin then refuse "has both 'run' and 'builtin'" end
  for key, kind in keys.sorted { on = "script", with = "builtin", rules = "phase" } do
    if body[key] and pass.kind ~= kind then
      refuse("is a %s, and only a %s has '%s'", pass.kind, kind, key)
    end
  end
  if pass.scope ~= "function" and pass.scope ~= "module" then
    refuse("has the scope '%s', which is neither 'function' nor 'module'", pass.scope)
  elseif pass.scope == "module" and (pass.kind == "phase" or pass.on) then
    refuse "is over the module, so it needs 'run' and has no 'on'"
  elseif pass.scope == "module" and pass.form ~= "generic" then
    refuse "is over the module, so it must come before 'legalize'"
  elseif pass.kind ~= "builtin" and not pipeline.phase_of_form[pass.form] then
    refuse "must come after 'read' and before 'allocate', where there is a graph"
  elseif pass.required and pass.level ~= 0 then
    refuse "is required, so it runs at every level"
  elseif pass.level ~= 0 and pass.level ~= 1 and pass.level ~= 2 then
    refuse "has a level that is not 0, 1 or 2"
  end
end

---What the body leaves out stays as it is.
---@param script ldag.rules.Script
---@param header ldag.Source
---@param pass ldag.Pass
---@param body table
---@param refuse ldag.rules.Refuse
local function set_job(script, header, pass, body, refuse)
  pass.file, pass.line, pass.script = header.file, header.line, header.script
  if body.run or body.builtin then
    if body.builtin ~= pass.builtin then pass.with = nil end
    pass.kind, pass.run, pass.builtin = body.run and "script" or "builtin", body.run, body.builtin
    pass.on, pass.pattern, pass.chunk, pass.stock = nil, nil, script.chunk, false
  end
  pass.scope, pass.level = body.scope or pass.scope, math.tointeger(body.level or pass.level) or -1
  if body.code_only ~= nil then pass.code_only = body.code_only end
  if pass.kind == "builtin" then set_builtin(pass, body.with or {}, refuse) end
  pass.on = body.on or pass.on
  check_job(pass, body, refuse)
  if pass.kind == "phase" and (body.rules or not pass.phases) then
    set_phases(script:pipeline(), pass, body.rules or {}, refuse)
  end
  if body.on then
    local source = script:source(body.on, "a pass's 'on'", header.line)
    local phases = { pipeline.phase_of_form[pass.form] }
    pass.pattern = image.write { script:pattern(source, phases, pass.target) }
  end
end

---Passes that are put after the same one run in the order in which they are declared.
---@param passes ldag.Pipeline
---@param body table
---@param refuse ldag.rules.Refuse
---@return integer
local function find_place(passes, body, refuse)
  local name, last = body.after or body.before, passes[#passes]
  if body.after and body.before then refuse "has both 'after' and 'before'" end
  if not name then
    if last and pipeline.leaves(last) == "emitted" then refuse "needs 'after' or 'before'" end
    return #passes + 1
  end
  local _, index = passes:find(name)
  if not index then
    return refuse("names an unknown pass '%s'%s", name, keys.suggest(name, passes:by_name()))
  end
  if body.before then return index end
  local followed = { [name] = true }
  repeat
    followed[passes[index].name], index = true, index + 1
  until not passes[index] or passes[index].stock or not followed[passes[index].after]
  return index
end

---@param script ldag.rules.Script
---@param header ldag.Source
---@param body any
function declare.new(script, header, body)
  local refuse, passes = check_keys(header, body, all_keys), script:pipeline()
  local index = find_place(passes, body, refuse)
  local pass = {
    name = header.text,
    kind = "phase",
    form = index > 1 and pipeline.leaves(passes[index - 1]) or "packed",
    scope = "function",
    level = (body.required or not (body.run or body.builtin)) and 0 or 1,
    target = script.target,
    required = body.required,
    after = body.after,
    if_changed_since = body.if_changed_since,
    phase = image.phase_bits[header.text],
  }
  if pass.name == "build" then refuse "has the name of the phase inside the node constructor" end
  set_job(script, header, pass, body, refuse)
  if pass.if_changed_since then
    local _, cause = passes:find(pass.if_changed_since)
    if not cause or cause >= index then
      refuse("needs an earlier pass for 'if_changed_since', not '%s'", pass.if_changed_since)
    elseif pass.required or pass.scope == "module" then
      refuse "is required or over the module, so it has no 'if_changed_since'"
    end
  end
  if passes[index] and pipeline.leaves(pass) ~= pass.form then
    refuse("would make code %s a second time", pipeline.leaves(pass))
  end
  table.insert(passes, index, pass)
end

---@param script ldag.rules.Script
---@param header ldag.Source
---@param body any
function declare.override(script, header, body)
  local refuse = check_keys(header, body, job_keys)
  local pass = script:pipeline():find(header.text) --[[@as ldag.Pass]]
  local changes_job = body.run or body.builtin and body.builtin ~= pass.builtin
  if pass.required and pass.builtin and (changes_job or body.level or body.code_only) then
    refuse "is one that compilation needs, so only its settings can change; add a pass before it"
  end
  local leaves = pipeline.leaves(pass)
  set_job(script, header, pass, body, refuse)
  if pipeline.leaves(pass) ~= leaves then
    refuse("would make code %s a second time", pipeline.leaves(pass))
  end
end

return declare
