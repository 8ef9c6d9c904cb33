-- What names mean while a rule is checked: captures, locals, defines, opcodes and instructions.
-- A rule's text is one scope, and each use of a define is another, which sees only its parameters.
local mistake = require "ldag.rules.mistake"
local opcodes = require "ldag.opcodes"

---@class ldag.rules.Define
---@field name string
---@field parameters string[]
---@field is_pattern boolean
---@field source ldag.Source
---@field serial integer it sees the defines before it
---@field shadowed? ldag.rules.Define an earlier one of the same name
---@field syntax? ldag.Syntax

---@class ldag.RuleContext the state of checking one rule
---@field defines table<string, ldag.rules.Define> the latest of each name
---@field target? string
---@field selects boolean all its phases have selected instructions
---@field only_early boolean all its phases come before types are legal
---@field pointer integer the kinds of type that a pointer may have
---@field bound table<ldag.rules.Variable, true|"partly">
---@field trail ldag.rules.Variable[] in the order of binding
---@field size integer
---@field branching integer how many `|` enclose the current pattern
---@field [string] any

---@class ldag.Scope
---@field rule ldag.RuleContext
---@field source ldag.Source
---@field serial integer how many defines it sees
---@field names table<string, any> variables, and arguments as `{ syntax, scope }`
---@field caller? ldag.Scope
---@field call_at? integer
---@field define? ldag.rules.Define

local scopes = {}

local MAX_SIZE = 20000

---A mistake inside another script's define is reported where this script uses it.
---@param scope ldag.Scope
---@param at integer
---@param format string
---@param ... any
---@return any never
function scopes.fail(scope, at, format, ...)
  local message, outermost = format:format(...), scope
  while outermost.caller do
    outermost = assert(outermost.caller)
  end
  while scope.source.file ~= outermost.source.file or not scope.source.script and scope.caller do
    message = ("in '%s': %s"):format(scope.define.name, message)
    scope, at = assert(scope.caller), assert(scope.call_at)
  end
  mistake.raise(scope.source, at, "%s", message)
end

---@param scope ldag.Scope
---@param at integer
---@param clash? string
function scopes.check_clash(scope, at, clash)
  if not clash or scope.rule.tolerates_clash then return end
  scopes.fail(scope, at, "type clash: %s", clash)
end

---Counts a node, since defines and `?` can make a short text large.
---@param scope ldag.Scope
---@param at integer
function scopes.grow(scope, at)
  local rule = scope.rule
  rule.size = rule.size + 1
  if rule.size > MAX_SIZE then
    scopes.fail(scope, at, "the rule is too large: over %d parts, defines included", MAX_SIZE)
  end
end

---@param scope ldag.Scope
---@param name string
---@return ldag.rules.Define?
function scopes.find_define(scope, name)
  local define = scope.rule.defines[name]
  while define and define.serial > scope.serial do
    define = define.shadowed
  end
  return define
end

---The scope of one use of a define. Its parameters stand for the arguments' syntax.
---@param scope ldag.Scope
---@param at integer
---@param define ldag.rules.Define
---@param arguments ldag.Syntax[]
---@return ldag.Scope
function scopes.enter(scope, at, define, arguments)
  if #arguments ~= #define.parameters then
    local message = "'%s' takes %d arguments, not %d"
    scopes.fail(scope, at, message, define.name, #define.parameters, #arguments)
  end
  define.syntax = define.syntax
    or require("ldag.rules.grammar").parse(
      define.source,
      define.is_pattern and "pattern" or "expression"
    )
  local names = {}
  for index, parameter in ipairs(define.parameters) do
    names[parameter] = { syntax = arguments[index], scope = scope }
  end
  return {
    rule = scope.rule,
    source = define.source,
    serial = define.serial - 1,
    names = names,
    caller = scope,
    call_at = at,
    define = define,
  }
end

---@param scope ldag.Scope
---@param variable ldag.rules.Variable
function scopes.mark_bound(scope, variable)
  local rule = scope.rule
  rule.bound[variable] = true
  rule.trail[#rule.trail + 1] = variable
end

---@param scope ldag.Scope
---@return ldag.TargetDescription
function scopes.target(scope)
  return scope.rule.description or require("ldag.targets." .. scope.rule.target)
end

---By description, its instructions in the form of opcodes, by their names with the `$`.
---@type table<ldag.TargetDescription, table<string, ldag.Opcode>>
local instruction_sets = setmetatable({}, { __mode = "k" })

---@param target string|ldag.TargetDescription
---@return table<string, ldag.Opcode>
function scopes.instructions(target)
  if type(target) == "string" then target = require("ldag.targets." .. target) end
  if instruction_sets[target] then return instruction_sets[target] end
  local set = {}
  for index, instruction in ipairs(target.instructions) do
    set["$" .. instruction.name] = {
      name = "$" .. instruction.name,
      code = #opcodes.list + index - 1,
      operands = #instruction.operands,
      typing = "selected",
      flags = {},
      commutative = instruction.commutative,
      instruction = instruction,
    }
  end
  instruction_sets[target] = set
  return set
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@return ldag.Opcode
function scopes.instruction(scope, syntax)
  local name, target = syntax.name, scope.rule.target
  if not target then
    scopes.fail(scope, syntax.at, "'%s' needs a target: put 'target \"NAME\"' before", name)
  end
  local set = scopes.instructions(scopes.target(scope))
  return set[name]
    or scopes.fail(
      scope,
      syntax.at,
      "unknown instruction '%s' of %s%s",
      name,
      target,
      mistake.suggest(name, set)
    )
end

---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param what string
---@param ... table<string, any> more names that would do
---@return any never
function scopes.fail_unknown(scope, syntax, what, ...)
  local name = syntax.name
  local hint = mistake.suggest(name, ...)
  return scopes.fail(scope, syntax.at, "unknown %s '%s'%s", what, name, hint)
end

---@param opcode ldag.Opcode
---@return boolean
function scopes.touches_memory(opcode)
  local typing, instruction = opcode.typing, opcode["instruction"]
  if instruction then return instruction.reads or instruction.writes or false end
  return typing == "load" or typing == "store" or typing == "atomic" or typing == "masked_load"
end

---@type table<string, integer>
scopes.flag_masks = {}
for index, flag in ipairs(opcodes.flags) do
  scopes.flag_masks[flag] = 1 << index - 1
end

---A flag is a mistake only if none of the opcodes has it.
---@param scope ldag.Scope
---@param syntax ldag.Syntax
---@param candidates ldag.Opcode[]|false|nil
function scopes.check_flag(scope, syntax, candidates)
  local name = syntax.name
  if not scopes.flag_masks[name] then
    local attributes = { bits = 1, from = 1, offset = 1, align = 1, swap = 1, flags = 1 }
    scopes.fail_unknown(scope, syntax, "flag", scopes.flag_masks, attributes)
  end
  if not candidates then return end
  for _, opcode in ipairs(candidates) do
    if opcode["instruction"] and (name == "volatile" or name == "atomic") then return end
    for _, flag in ipairs(opcode.flags) do
      if flag == name then return end
    end
  end
  scopes.fail(scope, syntax.at, "'%s' has no flag '%s'", candidates[1].name, name)
end

return scopes
