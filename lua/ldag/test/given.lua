-- Cases for the functions that a spec gives, as LLVM IR or as an expression.
local cases = require "ldag.test.cases"
local ldag = require "ldag"
local new_random = require "ldag.test.random"
local types = require "ldag.builder.types"

local given = {}

local INPUTS = 200

---@param backend ldag.Backend
---@param input string
---@return ldag.Module
local function module_of(backend, input)
  if require("ldag.spec.subject").is_ir(input) then return assert(backend:parse(input, "input")) end
  return (require "ldag.spec.expression"(backend, input))
end

local float_bits = { half = 16, float = 32, double = 64 }

---@param name string of a type
---@return ldag.test.Term? term nil for what is neither a number, a pointer nor a vector of numbers
local function term_of(name)
  local count, lane = name:match "^<(%d+) x (%w+)>$"
  lane = lane or name
  local bits = math.tointeger(lane:match "^i(%d+)$")
  local kind = bits and "integer" or float_bits[lane] and "float" or name == "ptr" and "pointer"
  if not kind then return nil end
  local term = { op = "parameter", flags = {}, shape = { count = math.tointeger(count) or 0 } }
  term.lane, term.is_address = { kind = kind, bits = bits or float_bits[lane] or 64 }, name == "ptr"
  term.offsets = {}
  return term
end

---@param text string a parameter or a result, as it is printed
---@param name string of the function
---@return ldag.test.Term
local function term_in_signature(text, name)
  local spelling = text:match "<.->" or text:match "%f[%w]i%d+%f[%W]"
  for word in text:gmatch "%a+" do
    spelling = spelling or (float_bits[word] or word == "ptr") and word or nil
  end
  local term = not text:find "[{[(]" and term_of(spelling or "")
  if not term or term.lane.bits > 128 or term.lane.bits * term.shape.count > 256 then
    error(("no values can be drawn for '%s' of @%s"):format(text:match "^%s*(.-)%s*$", name), 0)
  end
  local unsigned = text:find "zeroext" and "u" .. term.lane.bits
  term.passed_as = unsigned and types.find(unsigned) and unsigned or nil
  return term
end

---@param graph ldag.Graph
---@return ldag.test.Term[] terms as far as the judging of outcomes looks at them
local function terms_of(graph)
  local list, made = {}, {}
  local function visit(node)
    if made[node] then return made[node] end
    local term = term_of(node.type) or { lane = { kind = "void" }, shape = { count = 0 } }
    made[node], term.op, term.flags, term.is_address = term, node.op, {}, nil
    term.value = node.op == "const" and node:unsigned() or nil
    for _, flag in ipairs(require("ldag.opcodes").by_name[node.op].flags) do
      term.flags[flag] = node[flag] or nil
    end
    for index = 1, #node do
      term[index] = visit(node[index])
    end
    if term[2] and node.op:find "^[sla]s?h[lr]$" then term[2].is_amount = true end
    list[#list + 1] = term
    return term
  end
  for _, node in ipairs(graph:nodes()) do
    if node.op ~= "ret" then visit(node) end
  end
  for index, node in ipairs(graph:parameters()) do
    if made[node] then made[node].position = index end
  end
  return list
end

---@param case ldag.test.Case
---@param arguments table
local function set_arguments(case, arguments)
  case.known_input = { poisoned = false }
  for index, term in ipairs(case.parameters) do
    local value = arguments[index]
    case.known_input[term] = type(value) == "table" and value
      or math.type(value) and { value }
      or nil
    if value == "poison" then case.known_input.poisoned = term end
  end
end

---@param backend ldag.Backend
---@param input string
---@param options { only?: string, arguments?: table, seed?: integer }
---@return ldag.test.Case[]
function given.cases(backend, input, options)
  local plain = module_of(assert(ldag.new { target = backend.target, optimize = 0 }), input)
  local printed, list = assert(plain:combine()), {}
  assert(plain:visit("read", function(graph)
    local header = '\ndefine ([^\n]-)@"?' .. graph.name:gsub("%p", "%%%0") .. '"?(%b())'
    local result, parameters = printed:match(header)
    if (options.only or graph.name) ~= graph.name or result:find "internal " then return end
    local case = { name = graph.name, terms = terms_of(graph), parameters = {}, alignment = 16 }
    case.random, case.input_count = new_random(options.seed or 1), INPUTS
    case.rule, case.owner, case.signature = { name = "" }, case, { result, parameters }
    function case.make(other)
      return module_of(other, input)
    end
    list[#list + 1] = case
  end))
  for _, case in ipairs(list) do
    local result, parameters = table.unpack(case.signature)
    for parameter in parameters:sub(2, -2):gmatch "[^,]+" do
      table.insert(case.parameters, term_in_signature(parameter:gsub("%%%w+", ""), case.name))
    end
    case.result = not result:find "void $" and term_in_signature(result, case.name) or nil
    if case.result and case.result.is_address then
      error(("@%s returns a pointer, which differs from run to run"):format(case.name), 0)
    end
    for _, term in
      pairs(input:find '"target%-[cf]' and { case.result, table.unpack(case.parameters) } or {})
    do
      if term.lane.bits * term.shape.count > 128 then
        error(
          ("how @%s takes a wide vector depends on its attributes: use the option cpu"):format(
            case.name
          ),
          0
        )
      end
    end
    cases.find_traits(case)
    for _, term in ipairs(case.parameters) do
      case.has_memory = case.has_memory or term.is_address
    end
    if options.arguments then set_arguments(case, options.arguments) end
  end
  return list
end

return given
