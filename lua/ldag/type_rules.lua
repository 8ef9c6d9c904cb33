-- Reads the type rules of opcodes.lua, which describes their notation. The rule compiler, the prover,
-- the assertions and the tables of core/graph/check.c all work from what this module gives.
local opcodes = require "ldag.opcodes"

---What a rule says of one place. Place 0 is the result, and place `n` is operand `n`.
---@class ldag.TypeForm
---@field fixed? string the type of a lane, if there is only one
---@field lane? string else its variable
---@field kinds? table<string, true> of that variable; nil if any will do
---@field usual? string the lane, where nothing else decides
---@field carried? boolean
---@field shape? string the variable of the lane count; nil for a scalar
---@field vector? boolean
---@field or_scalar? boolean

---@alias ldag.TypeSize { bits: integer, lanes: integer, is_pointer: boolean }

---@class ldag.TypeRule
---@field [integer] ldag.TypeForm equal forms are one table
---@field relation? string its name in `opcodes.relations`

local type_rules = {
  ---The words of the floats that are wider than a double: see core/graph/type.h.
  long_floats = {
    x86_fp80 = 2 << 28 | 80,
    fp128 = 2 << 28 | 128,
    ppc_fp128 = 2 << 28 | 1 << 13 | 128,
  },
}

local kinds = {
  Int = { integer = true },
  Truth = { integer = true },
  Float = { float = true },
  Ordinal = { integer = true, pointer = true },
  Value = { integer = true, float = true, pointer = true },
}

---@param text string such as "n x Int2=i64"
---@return ldag.TypeForm
local function parse_form(text)
  local shape, or_scalar, rest = text:match "^(%l)(%??) x (.*)"
  local word, carried, usual = (rest or text):match "^(%w+)(%+?)=?(%w*)$"
  local is_variable = word:find "^%u"
  return {
    fixed = not is_variable and word or nil,
    lane = is_variable and word or nil,
    kinds = kinds[word:match "%a+"],
    usual = word == "Truth" and "i1" or usual ~= "" and usual or nil,
    carried = carried ~= "",
    shape = shape,
    vector = shape == "v" or shape == "w",
    or_scalar = or_scalar == "?",
  }
end

---@type table<string, ldag.TypeRule>, table<string, ldag.TypeForm>
local rules, forms = {}, {}

---@param opcode ldag.Opcode
---@return ldag.TypeRule? rule nil for an instruction, and where a signature or a convention decides
function type_rules.of(opcode)
  local text = opcode.types
  if not text or rules[text] then return rules[text] end
  local operands, result, relation = text:match "^(.*)%-> ([^;]*);? ?(.*)$"
  local rule, place = { relation = relation ~= "" and relation or nil }, 0
  for form in (result .. "," .. operands):gmatch " *([^,]*[^, ])" do
    forms[form] = forms[form] or parse_form(form)
    rule[place], place = forms[form], place + 1
  end
  rules[text] = rule
  return rule
end

---@param rule ldag.TypeRule
---@param place integer
---@return ldag.TypeForm
function type_rules.form(rule, place)
  return rule[math.min(place, #rule)]
end

---Whether the type of `other` tells the lane of `form`.
---@param form ldag.TypeForm
---@param other ldag.TypeForm
---@return boolean
function type_rules.gives_lane(form, other)
  return form.lane ~= nil and form.lane == other.lane and not other.carried
end

---Whether the type of `other` tells the lane count of `form`.
---@param form ldag.TypeForm
---@param other ldag.TypeForm
---@return boolean
function type_rules.gives_shape(form, other)
  return form.shape ~= nil and form.shape == other.shape and not other.or_scalar
end

---The first place whose form stands in a relation to that of `place`; else `place` itself.
---@param rule ldag.TypeRule
---@param place integer
---@param relates fun(form: ldag.TypeForm, other: ldag.TypeForm): boolean
---@return integer
function type_rules.model(rule, place, relates)
  for other = 0, #rule do
    if relates(type_rules.form(rule, place), rule[other]) then return other end
  end
  return place
end

---The first known type among the places whose form stands in a relation to `form`.
---@generic T
---@param rule ldag.TypeRule
---@param form ldag.TypeForm
---@param relates fun(form: ldag.TypeForm, other: ldag.TypeForm): boolean
---@param count integer of operands
---@param known fun(place: integer): T?
---@return T?
function type_rules.find(rule, form, relates, count, known)
  for place = 0, count do
    local found = relates(form, rule[place] or rule[#rule]) and known(place)
    if found then return found end
  end
  return nil
end

---The type of a place, from those that are known. Each caller has types of its own sort.
---@generic T
---@param rule ldag.TypeRule
---@param place integer
---@param count integer of operands
---@param known fun(place: integer): T?
---@param compose fun(lane: T|string, shape: T?): T the lanes of one type, or a named type, in the lane count of another
---@param guesses? boolean where the rule leaves a choice, take the usual one
---@return T?
function type_rules.infer(rule, place, count, known, compose, guesses)
  local form, find = type_rules.form(rule, place), type_rules.find
  local whole = (form.lane or form.shape) and find(rule, form, rawequal, count, known)
  if whole or not guesses and (form.carried or form.or_scalar) then return whole end
  local lane = form.fixed
    or find(rule, form, type_rules.gives_lane, count, known)
    or guesses and form.usual
  local shape = lane and find(rule, form, type_rules.gives_shape, count, known) or nil
  return lane and (shape or not form.shape) and compose(lane, shape) or nil
end

---@type table<string, fun(to: ldag.TypeSize, from: ldag.TypeSize?, count: integer): boolean>
local tests = {}

---Whether the relation of a rule holds between its result and its first operand.
---@param rule ldag.TypeRule
---@param to ldag.TypeSize
---@param from? ldag.TypeSize
---@param count integer of operands
---@return boolean
function type_rules.relates(rule, to, from, count)
  local name = rule.relation
  if not name then return true end
  tests[name] = tests[name]
    or assert(load("local to, from, count = ...; return " .. opcodes.relations[name].test))
  return tests[name](to, from, count)
end

return type_rules
