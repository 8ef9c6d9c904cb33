-- Builds one side of a case as a function. Its nodes become operations; so do the terms of its guard
-- and of its computed constants.
local Case = require "ldag.prove.case"
local ldag = require "ldag"
local number = require "ldag.prove.number"
local smt = require "ldag.prove.smt"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local resolve = Case.resolve

-- The reader and the builder drop `llvm.assume`, so it has another name until it is printed.
local ASSUME = "ldag.assume"

---@class ldag.export.Function
---@field f any the builder
---@field refinement ldag.prove.Refinement
---@field values table<ldag.prove.Term, ldag.prove.Term> of the variables that are pinned
---@field built table<ldag.prove.Node|ldag.prove.Term, any>
---@field owners table<ldag.prove.Term, ldag.prove.Node> old scalars, by their bits
---@field operations integer how many the terms have needed
local Function = {}
Function.__index = Function

---@param case ldag.prove.Case
---@param node ldag.prove.Node an input
---@return boolean
function Function.must_be_constant(case, node)
  for _, user in ipairs(case.nodes) do
    if user.op == "shufflevector" and resolve(user[3]) == node then return true end
  end
  return (case.unknowns[node] or {}).is_constant ~= nil
end

---@param x ldag.prove.Term
---@return ldag.prove.Term
function Function:fixed(x)
  local fixed, variables = term.substitute(x, self.values), {}
  if not fixed.floats then return fixed end
  -- Arithmetic on floats does not fold, so Z3 does it.
  smt.text(fixed, variables)
  return variables[1] and fixed or term.of_value(self.refinement.case.process:value(fixed), x.bits)
end

---@param op string
---@param value any
---@param from integer its type
---@param to integer
---@return any
function Function:cast(op, value, from, to)
  return from == to and value or self.f[op](self.f, types.name(to), value)
end

---@param x ldag.prove.Term
---@return any
function Function:literal(x)
  local fixed = self:fixed(x)
  if fixed == term.TRUE or fixed == term.FALSE then return fixed == term.TRUE end
  return fixed.value or error("it needs a concrete constant", 0)
end

-- stylua: ignore
local opcode_names = {
  ["and"] = "band", ["or"] = "bor", ["not"] = "bnot", ["="] = "eq", ite = "select", bvnot = "bnot",
  bvand = "band", bvor = "bor", bvxor = "bxor", bvadd = "add", bvsub = "sub", bvmul = "mul",
  bvult = "ult", bvslt = "slt", zero_extend = "zext", sign_extend = "sext",
}
local shift_names = { bvshl = "shl", bvlshr = "lshr", bvashr = "ashr" }
local division_names = { bvudiv = "udiv", bvurem = "urem", bvsdiv = "sdiv", bvsrem = "srem" }

---A shift by the width or more is poison in LLVM, and shifts everything out in SMT-LIB.
---@param x ldag.prove.Term
---@param value any
---@param amount any
---@return any
function Function:shift(x, value, amount)
  local f, word = self.f, "i" .. x.bits
  local resize = x[2].bits > x.bits and "trunc" or "zext"
  local by = self:cast(resize, amount, types.integer(x[2].bits), types.integer(x.bits))
  local shifted = f[shift_names[x.op]](f, value, by)
  if term.below(x[2], x.bits) == term.TRUE then return shifted end
  local emptied = x.op == "bvashr" and f:ashr(value, x.bits - 1) or f:const(word, 0)
  return f:select(f:ult(amount, x.bits), shifted, emptied)
end

local is_extension = { zero_extend = true, sign_extend = true }
-- The low bits of these depend only on the low bits of their operands.
local keeps_low_bits =
  { bvand = true, bvor = true, bvxor = true, bvadd = true, bvsub = true, bvmul = true }

---@param x ldag.prove.Term
---@return integer count of the low bits, above which it is surely zero
local function significant_bits(x)
  if x.value then return x.value < 0 and x.bits or math.min(#("%x"):format(x.value) * 4, x.bits) end
  if x.op == "zero_extend" then return significant_bits(x[1]) end
  if x.op == "extract" then
    return math.min(math.max(significant_bits(x[1]) - x.from, 1), x.bits)
  end
  if x.op == "bvlshr" then return significant_bits(x[1]) end
  local choose = x.op == "bvand" and math.min or (x.op == "bvor" or x.op == "bvxor") and math.max
  return choose and choose(significant_bits(x[1]), significant_bits(x[2])) or x.bits
end

---Guards count in numbers that are as wide as they need, such as 17 bits. A reader wants 16.
---@param x ldag.prove.Term
---@param bits integer no more than it has
---@return any value of its low bits
function Function:low(x, bits)
  local f, word = self.f, "i" .. bits
  if x.value then return f:const(word, bits < 64 and x.value & (1 << bits) - 1 or x.value) end
  if self.owners[x] or self.built[x] or x.bits == bits and x.op ~= "extract" then
    return self:cast("trunc", self:term(x), types.integer(x.bits), types.integer(bits))
  elseif x.op == "extract" and x.from == 0 or is_extension[x.op] and x[1].bits >= bits then
    return self:low(x[1], bits)
  elseif is_extension[x.op] then
    return f[opcode_names[x.op]](f, word, self:term(x[1]))
  elseif keeps_low_bits[x.op] then
    return f[opcode_names[x.op]](f, self:low(x[1], bits), self:low(x[2], bits))
  elseif x.op == "bvnot" then
    return f:bxor(self:low(x[1], bits), f:const(word, -1))
  end
  return self:cast("trunc", self:term(x), types.integer(x.bits), types.integer(bits))
end

---@param x ldag.prove.Term a compare
---@return any? value nil if it cannot be done in fewer bits
function Function:narrow_compare(x)
  local needed, bits = math.max(significant_bits(x[1]), significant_bits(x[2])), 8
  while bits < needed do
    bits = bits * 2
  end
  bits = bits < x[1].bits and bits or needed
  if bits >= x[1].bits then return nil end
  return self.f[x.op == "=" and "eq" or "ult"](self.f, self:low(x[1], bits), self:low(x[2], bits))
end

---@param x ldag.prove.Term without pinned variables
---@return any
function Function:compute(x)
  local f, word, op, operands = self.f, "i" .. (x.bits or 1), x.op, {}
  self.operations = self.operations + 1
  if op == "extract" and x.from == 0 then return self:low(x[1], x.bits) end
  local is_compare = (op == "=" or op == "bvult" or op == "bvslt") and x[1].bits
  local narrow = is_compare and self:narrow_compare(x)
  if narrow then return narrow end
  for index, operand in ipairs(x) do
    operands[index] = self:term(operand)
  end
  local first, second = operands[1], operands[2]
  if op == "extract" then
    return f:trunc(word, f:lshr(first, x.from))
  elseif op == "concat" then
    return f:bor(f:shl(f:zext(word, first), x[2].bits), f:zext(word, second))
  elseif shift_names[op] then
    return self:shift(x, first, second)
  elseif division_names[op] and (x[2].value or 0) > 0 then
    return f[division_names[op]](f, first, second)
  elseif op == "not" or op == "bvnot" then
    return f:bxor(first, f:const(word, -1))
  end
  return f[opcode_names[op] or error("it needs a concrete constant", 0)](
    f,
    word,
    table.unpack(operands)
  )
end

---@param x ldag.prove.Term without pinned variables
---@return any
function Function:term(x)
  local f, owner = self.f, self.owners[x]
  if x.value or x == term.TRUE or x == term.FALSE then
    return f:const("i" .. (x.bits or 1), x.value or x == term.TRUE and 1 or 0)
  end
  if not self.built[x] and owner then
    self.owners[x] = nil
    local cast = types.is_pointer(owner.type) and "ptrtoint" or "bitcast"
    self.built[x] = self:cast(cast, self:node(owner), owner.type, types.integer(x.bits))
  end
  self.built[x] = self.built[x] or self:compute(x)
  return self.built[x]
end

---@param node ldag.prove.Node
---@param lanes ldag.prove.Lane[]
---@return any
function Function:constant(node, lanes)
  local f, word, values = self.f, types.as_integers(node.type), {}
  for index, lane in ipairs(node.constant and { lanes[1] } or lanes) do
    values[index] = self:term(self:fixed(lane.bits))
  end
  local value = values[1]
  if types.is_vector(word) then
    value = values[2] and f:build_vector(types.name(word), table.unpack(values))
      or f:splat(types.name(word), value)
  end
  local cast = types.is_pointer(node.type) and "inttoptr" or "bitcast"
  return self:cast(cast, value, word, node.type)
end

---@param node ldag.prove.Node
---@return any
function Function:operation(node)
  local f, operands, options = self.f, {}, {}
  for index, operand in ipairs(node) do
    operands[index] = self:node(operand)
  end
  for name, flag in pairs(node.flags) do
    options[name] = self:literal(flag) or nil
  end
  options.bits = node.field and self:literal(number.at(node.field, 16)) or node.bits
  if node.bits then
    options.align = node.align and math.min(self:literal(node.align) + 1, 1 << 12) or 1
  end
  if node.op == "shufflevector" then
    operands[3] = {}
    for index, lane in ipairs(self.refinement.evaluator:value(node[3])) do
      local pick = self:literal(lane.bits)
      local is_lane = pick >= 0 and pick < 2 * types.lanes(resolve(node[1]).type)
      operands[3][index] = is_lane and pick or ldag.poison
    end
  end
  -- Once types are legal an address is an i64, which LLVM does not allow.
  local place = node.op == "store" and 2 or 1
  if node.bits and resolve(node[place]).type == types.I64 then
    operands[place] = f:inttoptr("ptr", operands[place])
  elseif node.op == "ptradd" and node.type == types.I64 then
    return f:add(operands[1], operands[2])
  end
  table.insert(operands, options)
  if node.op == "store" then return f:store(table.unpack(operands)) or true end
  return f[node.op](f, types.name(node.type), table.unpack(operands))
end

---@param node ldag.prove.Node
---@return any
function Function:node(node)
  node = resolve(node)
  if self.built[node] then return self.built[node] end
  local value
  if node.op == "undef" or node.op == "poison" then
    value = self.f[node.op](self.f, types.name(node.type))
  elseif node.op == "const" or node.op == "input" then
    value = self:constant(node, self.refinement.evaluator:value(node))
  else
    value = self:operation(node)
  end
  self.built[node] = value
  return value
end

---@class ldag.export.Parameter
---@field name string
---@field type integer
---@field node? ldag.prove.Node
---@field is_fixed? boolean it is not `undef`
---@field whole? ldag.prove.Term a constant of which `variable` is the low bits
---@field variable? ldag.prove.Term a constant, or what an analysis finds

---@param refinement ldag.prove.Refinement
---@param values table<ldag.prove.Term, ldag.prove.Term>
---@return ldag.export.Parameter[]
local function parameters_of(refinement, values)
  local case, list, taken, named = refinement.case, {}, {}, {}
  local uses = {}
  for _, node in ipairs(case.nodes) do
    uses[node] = 0
  end
  for _, node in ipairs(refinement.evaluator.new_nodes) do
    for _, operand in ipairs(node) do
      uses[resolve(operand)] = (uses[resolve(operand)] or 0) + 1
    end
  end
  local function is_defined(node)
    local answer = (case.unknowns[node] or {}).well_defined
    return answer ~= nil and values[answer] == term.TRUE
  end
  local function add(name, parameter)
    local owner = parameter.variable or parameter.node
    if taken[owner] then return end
    -- In LLVM each use of `undef` may differ, where a rule may use a capture twice.
    parameter.is_fixed = parameter.variable ~= nil or uses[owner] > 1 or is_defined(owner)
    name = (name or "x"):gsub("^%a?%d", "x%0")
    parameter.name = named[name] and ("%s.%d"):format(name, #list) or name
    list[#list + 1], taken[owner], named[name] = parameter, true, true
  end
  for _, node in ipairs(case.nodes) do
    local lane = node.constant
      and (node.constant.op == "zero_extend" and node.constant[1] or node.constant)
    if lane and lane.name and not values[lane] then
      add(
        node.name or "c",
        { type = types.integer(node.constant.bits), variable = lane, whole = node.constant }
      )
    elseif
      node.op == "input"
      and not node.forward
      and not Function.must_be_constant(case, node)
    then
      add(node.name, { type = node.type, node = node })
    end
  end
  table.sort(list, function(first, second)
    if (first.node == nil) ~= (second.node == nil) then return first.node ~= nil end
    return first.name < second.name
  end)
  for _, variable in ipairs(case.analysed) do
    if not values[variable] then
      add(case.analysed[variable], { type = types.integer(variable.bits), variable = variable })
    end
  end
  return list
end

---@param module any
---@param side "old"|"new"
---@param parameters ldag.export.Parameter[]
---@param refinement ldag.prove.Refinement
---@param values table<ldag.prove.Term, ldag.prove.Term>
---@return integer operations that terms have needed
local function build(module, side, parameters, refinement, values)
  local case, words = refinement.case, {}
  for index, parameter in ipairs(parameters) do
    words[index] = types.name(parameter.type)
  end
  local store = case.root.op == "store" and (side == "old" and case.root or case.stores[1])
  local result = not store and types.name(case.pairs[1].old.type) or nil
  local made = { module:func(side == "old" and "src" or "tgt", result, words) }
  local f = made[1]
  local self = { f = f, refinement = refinement, values = values, built = {}, owners = {} }
  self.operations = 0
  setmetatable(self, Function)
  for _, node in ipairs(case.nodes) do
    local lane = not types.is_vector(node.type)
      and not node.constant
      and refinement.evaluator:value(node)[1]
    local bits = lane and self:fixed(lane.bits)
    local is_own = bits and side == "old" and not node.is_new and not bits.value
    if bits and is_own then self.owners[bits] = self.owners[bits] or node end
  end
  local amounts = {}
  for index, parameter in ipairs(parameters) do
    local argument, variable, whole = made[index + 1], parameter.variable, parameter.whole
    self.built[whole or variable or parameter.node] = argument
    if whole and variable and whole ~= variable then
      self.built[variable] = f:trunc("i" .. variable.bits, argument)
      table.insert(amounts, { argument, variable.bits })
    end
  end
  if side == "old" then
    local function assume(condition)
      f:call(module:external(ASSUME, nil, { "i1" }), condition)
    end
    for _, amount in ipairs(amounts) do
      assume(f:ult(amount[1], 1 << amount[2]))
    end
    local function assume_each(x)
      if x.op == "and" then
        assume_each(x[1])
        assume_each(x[2])
      elseif x ~= term.TRUE then
        assume(self:term(x))
      end
    end
    assume_each(self:fixed(refinement.matches))
  end
  -- A constant of the result must not be taken from a node that happens to equal it.
  self.owners = {}
  local value = self:node(store or case.pairs[1][side])
  f:ret(not store and value or nil)
  return self.operations
end

---@param module ldag.Module
---@return table<string, true> flags such as `add{nuw}`
local function flags_of_source(module)
  local found = {}
  assert(module:visit("read", function(graph)
    for _, node in ipairs(graph.name == "src" and graph:nodes() or {}) do
      for _, flag in ipairs(require("ldag.opcodes").by_name[node.op].flags) do
        found[("%s{%s}"):format(node.op, flag)] = node[flag] or nil
      end
    end
  end))
  return found
end

---@param refinement ldag.prove.Refinement
---@param values table<ldag.prove.Term, ldag.prove.Term> of the variables that are pinned
---@return string? text a module with `@src` and `@tgt`
---@return any operations that the guard and the constants have needed, or else why there is no text
function Function.print_pair(refinement, values)
  local backend = assert(ldag.new { target = ldag.targets[1], disable = "*", optimize = 0 })
  local module, parameters = backend:module "export", parameters_of(refinement, values)
  local finished, operations = pcall(function()
    return build(module, "old", parameters, refinement, values)
      + build(module, "new", parameters, refinement, values)
  end)
  if not finished then return nil, (tostring(operations):gsub("^[^ ]*:%d+: ", "")) end
  local text, problem = module:combine()
  if not text then return nil, problem end
  local printed = flags_of_source(assert(backend:parse(text)))
  for flag in require("ldag.keys").sorted(flags_of_source(module)) do
    if not printed[flag] then return nil, "LLVM IR has no " .. flag end
  end
  text = text:gsub(" signext", ""):gsub(" zeroext", "")
  -- With concrete constants, what is assumed has been folded.
  text = text:gsub("  call void @" .. ASSUME .. "%(i1 true%)\n", "")
  if not text:find("call void @" .. ASSUME) then
    text = text:gsub("\ndeclare void @" .. ASSUME .. "[^\n]*", "")
  end
  text = text:gsub("@" .. ASSUME, "@llvm.assume"):gsub("\ndefine [^\n]*", function(header)
    return (
      header:gsub(" %%a(%d+)", function(index)
        return parameters[tonumber(index) + 1].is_fixed and " noundef %a" .. index or nil
      end)
    )
  end)
  text = text:gsub("%%a(%d+)", function(index)
    return "%" .. parameters[tonumber(index) + 1].name
  end)
  return text, operations
end

return Function
