-- A pair at narrow widths, where every input can be tried. The prover's formula for it is compiled to
-- Lua, which says in microseconds whether given constants make the rule right.
local Case = require "ldag.prove.case"
local Refinement = require "ldag.prove.refinement"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

---@class ldag.learn.World
---@field widths table<integer, integer> by the pair's own
---@field points ldag.learn.Point[] those that the search tries
---@field inputs integer[][] every combination of values
---@field private evaluate fun(constants: integer[], inputs: integer[]): boolean, boolean
local World = {}
World.__index = World

local MAX_INPUT_BITS, MAX_TERM_BITS = 12, 62

-- In each, `A`, `B` and `C` are the operands, `M` is the result's mask and `S` the first operand's
-- sign bit. Values are unsigned.
local templates = {
  ["not"] = "not A",
  ["and"] = "A and B",
  ["or"] = "A or B",
  ["="] = "A == B",
  bvult = "A < B",
  bvslt = "A ~ S < B ~ S",
  bvnot = "A ~ M",
  bvand = "A & B",
  bvor = "A | B",
  bvxor = "A ~ B",
  bvadd = "A + B & M",
  bvsub = "A - B & M",
  bvmul = "A * B & M",
  bvudiv = "B == 0 and M or A // B",
  bvurem = "B == 0 and A or A % B",
  bvshl = "A << B & M",
  bvlshr = "A >> B",
  bvashr = "((A ~ S) - S) // (1 << math.min(B, 62)) & M",
  zero_extend = "A",
  sign_extend = "(A ~ S) - S & M",
}

---@param roots ldag.prove.Term[]
---@param places table<ldag.prove.Term, string> of the variables; the others are zero
---@return function? evaluate nil if a term is too wide
local function compile(roots, places)
  local lines, names, fits = {}, {}, true
  local function name_of(x)
    if x.value then return term.unsigned(x) or 0 end
    if not x[1] then return places[x] or x.name and (x.bits and "0" or "false") or x.op end
    if names[x] then return names[x] end
    local words = { M = x.bits and (1 << x.bits) - 1, S = x[1].bits and 1 << x[1].bits - 1 }
    words.A, words.B, words.C = name_of(x[1]), x[2] and name_of(x[2]), x[3] and name_of(x[3])
    local template = x.op == "extract" and ("A >> %d & M"):format(x.from)
      or x.op == "concat" and ("A << %d | B"):format(x[2].bits)
      or x.op == "ite" and "A and B or not A and C"
      or templates[x.op]
    fits = fits and template ~= nil and (x.bits or 0) <= MAX_TERM_BITS
    names[x] = ("t[%d]"):format(#lines + 1)
    lines[#lines + 1] = names[x] .. " = " .. (template or ""):gsub("%u", words)
    return names[x]
  end
  local results = {}
  for index, root in ipairs(roots) do
    results[index] = name_of(root)
  end
  local text = "local t = {} return function(c, x)\n%s\nreturn %s end"
  return fits
      and assert(load(text:format(table.concat(lines, "\n"), table.concat(results, ", "))))()
    or nil
end

---@param sizes integer[] in bits
---@return table[] combinations all, in order
function World.combinations(sizes)
  local list, total = {}, 0
  for _, bits in ipairs(sizes) do
    total = total + bits
  end
  for code = 0, (1 << total) - 1 do
    local values, rest = {}, code
    for index, bits in ipairs(sizes) do
      values[index], rest = rest & (1 << bits) - 1, rest >> bits
    end
    list[code + 1] = values
  end
  return list
end

---@param draft ldag.learn.Draft
---@param widths table<integer, integer>
---@param unknowns ldag.learn.Node[] the constants of the pattern that are open, then those of the result
---@param count integer of the former
---@return ldag.learn.World? world nil if it is too large, or the pair cannot be narrowed
function World.new(draft, widths, unknowns, count)
  local no_solver = {} ---@type any
  local case = Case.new({ types = {}, access_bits = {}, phases = { early = true } }, no_solver)
  local nodes, made, places, sizes, inputs, total = {}, {}, {}, {}, {}, 0
  for index, node in ipairs(unknowns) do
    local constant =
      Case.constant(types.integer(widths[node.bits]), case:variable(widths[node.bits]))
    places[constant.constant] = ("c[%d]"):format(index);
    (index <= count and nodes or made)[node] = constant
  end
  for _, node in ipairs(draft.pair.nodes) do
    local bits = widths[node.bits]
    local word = types.integer(bits)
    if node.field or node.op == "bswap" then return nil end
    if node.value then
      local signed = node.value - (node.value >> node.bits - 1 << node.bits)
      if not nodes[node] and node.is_old and signed >= 1 << bits then return nil end
      nodes[node] = nodes[node] or Case.constant(word, term.constant(signed, bits))
    elseif node.op == "input" then
      nodes[node], total = case:input(word), total + bits
      inputs[#inputs + 1], sizes[#sizes + 1] = nodes[node], bits
    else
      local op = node.op == "ptradd" and "add" or node.op
      local operation = node.is_old and case:input(word) or Case.node(op, word)
      operation.op, operation.is_new = op, not node.is_old
      for index, operand in ipairs(node) do
        operation[index] = not node.is_old and made[operand] or nodes[operand]
      end
      for _, flag in ipairs(op == node.op and draft:flags(node) or {}) do
        operation.flags[flag] = term.TRUE
      end
      nodes[node] = operation
    end
  end
  if total > MAX_INPUT_BITS then return nil end
  case.root = nodes[draft.pair.old]
  case.pairs[1] = { old = case.root, new = made[draft.pair.new] or nodes[draft.pair.new] }
  local refinement = Refinement.new(case)
  local evaluator, lane = refinement.evaluator, refinement.lanes[1]
  for index, input in ipairs(inputs) do
    places[evaluator:value(input)[1].bits] = ("x[%d]"):format(index)
  end
  local is_void = term.any(evaluator.old_undefined, lane.old.poison)
  local differs = term.any(lane.new.poison, term.no(term.equal(lane.old.bits, lane.new.bits)))
  local evaluate = compile({ is_void, term.any(refinement.broken, differs) }, places)
  local world = { widths = widths, inputs = World.combinations(sizes), evaluate = evaluate }
  return evaluate and setmetatable(world, World)
end

---@param constants integer[] a value for each unknown, as unsigned
---@return boolean? holds nil if the old code never has a value
function World:holds(constants)
  local inputs, evaluate, has_value = self.inputs, self.evaluate, nil
  for index, values in ipairs(inputs) do
    local is_void, is_wrong = evaluate(constants, values)
    if is_wrong and not is_void then
      -- What has shown one mistake is likely to show the next.
      inputs[index], inputs[index // 4 + 1] = inputs[index // 4 + 1], values
      return false
    end
    has_value = has_value or not is_void or nil
  end
  return has_value
end

return World
