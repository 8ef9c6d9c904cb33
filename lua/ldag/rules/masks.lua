-- The mask of a shuffle in a pattern, such as `[0, 4, _, k]`, as clauses that ask `source_lane`.
local expressions = require "ldag.rules.expressions"
local nodes = require "ldag.rules.nodes"
local opcodes = require "ldag.opcodes"
local scopes = require "ldag.rules.scopes"

local call, compare, literal = nodes.call, nodes.compare, nodes.literal

local masks = {}

---@param syntax? ldag.Syntax the last operand of a shuffle
---@return { at: integer, items: ldag.Syntax[], types?: ldag.Syntax[] }?
function masks.find(syntax)
  local list = syntax and (syntax.kind == "marked" and syntax.pattern or syntax)
  if not (syntax and list and list.kind == "lanes") then return nil end
  return { at = list.at, stop = syntax.stop, items = list.items, types = syntax.types }
end

---@param kind "and"|"or"
---@param left ldag.Expression
---@param right? ldag.Expression
---@return ldag.Expression
local function joined(kind, left, right)
  return right and { kind = kind, sort = "boolean", left = left, right = right } or left
end

---`source_lane` takes a lane of `undef` for undefined. Until registers hold the values, what a rule
---puts there might be poison, which is worse.
---@param shuffle ldag.Expression
---@return ldag.Expression
local function has_no_undef(shuffle)
  local tests = {}
  for index = 1, 2 do
    local source = call("operand", "value", shuffle, literal("number", index - 1))
    tests[index] =
      compare("~=", call("opcode", "opcode", source), nodes.opcode(opcodes.by_name.undef))
  end
  return joined("and", tests[1], tests[2])
end

---@param scope ldag.Scope
---@param mask table from `masks.find`
---@param node ldag.rules.Variable the shuffle
---@param bind fun(scope: ldag.Scope, at: integer, name: string, value: ldag.Expression): ldag.Clause
---@return ldag.Clause[]
function masks.check(scope, mask, node, bind)
  local shuffle, items, clauses = nodes.reference(node), expressions.spread(scope, mask.items), {}
  local view = mask.types and expressions.check(scope, mask.types[1], "type")
  if not items[1] or view and (mask.types[2] or view.kind ~= "literal" or not view.lane) then
    scopes.fail(
      scope,
      mask.at,
      "a mask has lanes, and at most one type of lane, as in '[1, 0]<i64>'"
    )
  end
  local function require_that(condition)
    clauses[#clauses + 1] =
      { kind = "when", condition = expressions.spanned(scope, mask, condition) }
  end
  local bits = view and literal("number", view.value & 0x3fff) or nodes.width_of(shuffle)
  local lanes = call("lanes", "number", nodes.type_of(shuffle))
  local is_safe = not scope.rule.selects and has_no_undef(shuffle) or nil
  if not view then require_that(compare("==", lanes, literal("number", #items))) end
  for index, item in ipairs(items) do
    local source = call("source_lane", "number", shuffle, bits, literal("number", index - 1))
    local name = item.kind == "name" and item.name
    if
      name
      and name ~= "_"
      and not scope.rule.bound[scope.names[name]]
      and not (scope.names[name] or {}).syntax
    then
      clauses[#clauses + 1] = bind(scope, item.at, name, source)
      require_that(compare(">=", nodes.reference(clauses[#clauses].variable), nodes.ZERO))
    elseif name ~= "_" then
      local variable = { name = "lane", sort = "number" }
      clauses[#clauses + 1] = { kind = "let", variable = variable, value = source }
      local found = nodes.reference(variable)
      local is_undefined = joined("and", compare("==", found, literal("number", -1)), is_safe)
      require_that(
        joined("or", compare("==", found, expressions.check(scope, item, "number")), is_undefined)
      )
    end
  end
  if view then
    local total = call("multiply", "number", lanes, nodes.width_of(shuffle))
    require_that(
      joined("and", compare("==", total, literal("number", #items * bits.value)), is_safe)
    )
  end
  return clauses
end

return masks
