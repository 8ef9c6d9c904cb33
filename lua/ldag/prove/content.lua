-- All that a rule's verdict depends on, but for the prover and the settings, as text. It has no number
-- that changes when another rule, define or instruction is added.
local check = require "ldag.rules.check"
local schedule = require "ldag.prove.schedule"
local survey = require "ldag.prove.survey"
local types = require "ldag.prove.types"

local INSTRUCTION_FIELDS = { "name", "meaning", "result", "reads", "writes", "commutative" }
local OPERAND_FIELDS = { "name", "kind", "class", "minimum", "maximum", "multiple", "absent" }

---@param rule_set ldag.RuleSet
---@param definition ldag.Definition
---@return ldag.RuleTree
---@return ldag.rules.Define[] defines that it may have used, in the order of their declarations
local function check_with_defines(rule_set, definition)
  local all, used, seen = rule_set:all_defines(), {}, {}
  local function look_up(_, name)
    local define = all[name]
    while define and not seen[define] do
      seen[define], used[#used + 1] = true, define.serial <= definition.serial and define or nil
      define = define.shadowed
    end
    return all[name]
  end
  local tree = check.rule(definition, setmetatable({}, { __index = look_up }))
  table.sort(used, function(first, second)
    return first.serial < second.serial
  end)
  return tree, used
end

---@param rule_set ldag.RuleSet
---@param id integer
---@return string
return function(rule_set, id)
  local definition, parts = rule_set:definition(id), {}
  local function add(value)
    local text = tostring(value or "")
    parts[#parts + 1] = #text .. ":" .. text
  end
  local function add_fields(record, fields)
    for _, field in ipairs(fields) do
      add(record[field])
    end
  end
  local tree, defines = check_with_defines(rule_set, definition)
  local found = survey.of(tree, definition.target)
  local legal = schedule.legal_universe(definition, found)
  add(definition.source.text)
  add(table.concat(definition.phases, " "))
  add(definition.target)
  add(legal and table.concat(legal.types, " "))
  for _, define in ipairs(defines) do
    add(define.name)
    add(table.concat(define.parameters, " "))
    add(define.source.text)
  end
  for _, part in ipairs(found.parts) do
    if found.intrinsics[part] then add(found.intrinsics[part].text) end
  end
  for _, instruction in ipairs(found.instructions) do
    add_fields(instruction, INSTRUCTION_FIELDS)
    for _, operand in ipairs(instruction.operands) do
      add_fields(operand, OPERAND_FIELDS)
    end
  end
  if definition.target then
    local description = require("ldag.targets." .. definition.target)
    add(description.big_endian)
    for _, class in types.each_class(description) do
      if not legal then break end
      add_fields(class, { "name", "singles" })
      add(table.concat(class.types, " "))
      if class.extended then add_fields(class.extended, { "i1", "i32" }) end
    end
  end
  return table.concat(parts)
end
