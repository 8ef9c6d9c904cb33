-- A rule's result within a case: core/match/plan.c, on unknowns. What is ill typed or does not fit is
-- no match. The engine also refuses an access outside the old bytes, but a rule is judged as it is
-- written, so here that is left for the solver to find.
local Case = require "ldag.prove.case"
local expand_atomic = require "ldag.prove.atomics"
local expressions = require "ldag.prove.expressions"
local facts = require "ldag.prove.facts"
local floats = require "ldag.prove.floats"
local instructions = require "ldag.prove.instructions"
local number = require "ldag.prove.number"
local opcodes = require "ldag.opcodes"
local registers = require "ldag.prove.registers"
local shapes = require "ldag.prove.shapes"
local survey = require "ldag.prove.survey"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"
local typing = require "ldag.prove.typing"

local evaluate, used = expressions.evaluate, expressions.used
local literal, resolve = number.literal, Case.resolve

---By the kind of expression.
---@type table<string, fun(case: ldag.prove.Case, made: ldag.Expression): ldag.prove.Node|ldag.prove.Term>
local makers = {}
local plan = { makers = makers }

function makers.float(_, made)
  return term.constant(assert(floats.encode(made.value, 64)), 64)
end

function makers.constant(case, made)
  local operand, word = evaluate(case, made.operand), evaluate(case, made.type)
  local name, bits = made.name, types.bits(word)
  if name == "retype" and operand.type == word then return operand end
  local makes_float = name == "float" or name == "float_of_bits"
  case:require(
    types.holds_data(word) and (name == "undefined" or types.is_float(word) == makes_float)
  )
  if name == "undefined" then
    local node = Case.node(operand.name, word)
    node.is_new = true
    return node
  elseif name == "float" then
    local lane, is_exact = floats.narrow_exactly(operand, bits, case:variable(bits))
    case:require(is_exact)
    return Case.constant(word, lane)
  elseif name == "truth" then
    case:require(word == types.I1 or types.is_integer(word) and types.is_vector(word))
    return Case.constant(word, term.mask(operand, bits))
  end
  local value = name == "retype" and facts.unsigned(case, operand) or operand
  case:require(number.fits(value, literal(bits)))
  return Case.constant(word, number.at(value, bits))
end

---@param case ldag.prove.Case
---@param opcode ldag.Opcode
---@param word integer
---@param operands ldag.prove.Node[]
---@return ldag.prove.Node
local function add(case, opcode, word, operands)
  local words = {}
  for index, operand in ipairs(operands) do
    operands[index] = registers.as_operand(case, operand, opcode, word)
    words[index] = operands[index].type
  end
  case:require(typing.is_right(case, opcode, word, words))
  if opcode.name == "bitcast" then case:is_big_endian() end
  local node = Case.node(opcode.name, word, table.unpack(operands))
  local instruction = case.instruction
  node.is_new, node.hardware = not instruction or instruction.is_new, instruction
  if opcode.typing == "operand" then node.meaning = operands[1] end
  return node
end

function makers.resize(case, made)
  local operand, word = used(case, made.operand), evaluate(case, made.type)
  if operand.type == word then return operand end
  local narrows = types.bits(word) < types.bits(operand.type)
  local extension = evaluate(case, made.extension)
  local narrowing = opcodes.by_name[extension.name == "fpext" and "fptrunc" or "trunc"]
  return add(case, narrows and narrowing or extension, word, { operand })
end

---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param flags { name: string, condition: ldag.Expression }[]
---@param model? ldag.prove.Node whose flags it has where the rule says nothing
local function set_flags(case, node, flags, model)
  local stated = {}
  for _, flag in ipairs(flags) do
    stated[flag.name] = evaluate(case, flag.condition)
  end
  for _, name in ipairs(shapes.flags_of(node)) do
    local flag = stated[name] or model and facts.flag(case, model, name)
    node.flags[name] = flag ~= term.FALSE and flag or nil
  end
end

function makers.copy(case, made)
  local old = evaluate(case, made.operand)
  if old.op == "input" then
    Case.give_up("analyses", "it sets flags on a node of unknown opcode")
  end
  if old.meaning or old.state or old.selector or #old == 0 then return old end
  local node = Case.node(old.op, old.type, table.unpack(old))
  node.is_new, node.field = true, old.field
  set_flags(case, node, made.flags, old)
  return node
end

function makers.fold(case, made)
  local function is_foldable(node, is_top)
    if not node[1] or not (is_top or node.is_new or node.is_view) then
      return facts.is_constant(case, node)
    end
    local foldable = term.truth(not node.state and not node.meaning)
    for _, operand in ipairs(node) do
      foldable = term.all(foldable, is_foldable(resolve(operand), false))
    end
    return foldable
  end
  local node = evaluate(case, made.operand)
  case:require(is_foldable(node, true))
  return node[1] and facts.constant_for(case, node, true) or node
end

-- What an expression reduces to has its value, unless that is poison.
function makers.simplify(case, made)
  local node = evaluate(case, made.operand)
  if not node[1] and node.op ~= "input" then return node end
  local result = case:input(node.type)
  facts.of_each_lane(case, node, function(lane, index, evaluator)
    return facts.refines(lane, evaluator:value(result)[index])
  end)
  return result
end

-- Accesses.

---@param node ldag.prove.Node
---@return integer
local function total_bits(node)
  return node.bits * types.lanes(resolve(node.op == "store" and node[1] or node).type)
end

---The engine checks that each access in `from` can move to the new one's place. So what an old load
---has read is still there, and an old store is left to the new one.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param from ldag.prove.Node[]
---@param is_at_root boolean else it is a load that goes where the last of them was
local function place(case, node, from, is_at_root)
  if case.knows_only_loaded_bytes then
    Case.give_up("analyses", "a new access is not modelled beside 'reaching_store'")
  end
  case.root.state = case.root.state or #from == 1 and from[1].state or {}
  node.state = is_at_root and case.root.state or #from == 1 and from[1].state or {}
  for _, old in ipairs(from) do
    if old.op == "store" then
      case:require(node.op == "store" or is_at_root and old == (case.root.access or case.root))
      if node.op == "store" then case.removed[old] = true end
    elseif old.state ~= node.state then
      table.insert(case.facts, function(evaluator)
        local same = term.TRUE
        for _, touch in ipairs(evaluator:touches_of(old)) do
          local later = evaluator:read(node.state, touch.address, touch.size)
          for index, byte in ipairs(evaluator:read(old.state, touch.address, touch.size)) do
            local other = later[index]
            same = term.all(
              same,
              term.equal(byte.bits, other.bits),
              term.equal(byte.poison, other.poison)
            )
          end
        end
        return same
      end)
    end
  end
  if node.op == "store" then table.insert(case.stores, node) end
end

---@param case ldag.prove.Case
---@param made ldag.Expression
---@return ldag.prove.Node[]
local function sources_of(case, made)
  local from = {}
  for index, expression in ipairs(made.from) do
    local old = shapes.reveal(case, evaluate(case, expression))
    if old.op == "input" then Case.give_up("analyses", "'from' needs a matched access") end
    from[index] = old.access or old
    case:require(from[index].bits ~= nil)
  end
  return from
end

---By default an access is as large as what it replaces, if its type has room for that.
---@param case ldag.prove.Case
---@param made ldag.Expression
---@param op string
---@param word integer
---@param from ldag.prove.Node[]
---@return integer
local function access_bits(case, made, op, word, from)
  local width, total = types.bits(word), 0
  local is_whole = op == "load" or op == "masked_load" or op == "gather"
  for _, old in ipairs(from) do
    if #from == 1 or (old.op == "store") == (op == "store") then total = total + total_bits(old) end
  end
  local bits = made.options.bits and evaluate(case, made.options.bits)
    or literal((is_whole or not from[1]) and width or math.min(total // types.lanes(word), width))
  if from[1] then
    local size = number.operations.multiply(bits, literal(types.lanes(word)))
    local is_bytes = term.is(number.at(size, 3), 0)
    case:require(term.any(is_bytes, number.equal(size, literal(#from == 1 and total or 0))))
  end
  if op == "fload" then
    local size = case:concrete(bits, 16, width)
    case:require(types.is_float(word) and types.FORMATS[size] ~= nil)
    return size
  end
  local must_fill = is_whole or not types.is_integer(word)
  return case:concrete(bits, must_fill and width or 1, width)
end

---@param case ldag.prove.Case
---@param made ldag.Expression
---@param opcode ldag.Opcode
---@param word integer
---@param operands ldag.prove.Node[]
---@return ldag.prove.Node
local function add_access(case, made, opcode, word, operands)
  local is_store, instruction = opcode.name == "store", case.instruction
  local from = instruction and {} or sources_of(case, made)
  local bits = access_bits(case, made, opcode.name, is_store and operands[1].type or word, from)
  local is_atomic = opcode.typing == "atomic"
  if is_atomic and not (instruction and (made.options.bits or instruction.access_bits)) then
    Case.give_up(
      "atomics",
      "a new atomic operation is modelled only as an instruction of known size"
    )
  end
  bits = is_atomic and not made.options.bits and instruction.access_bits or bits
  local is_implicit = #operands < opcode.operands
  if is_implicit then
    local address = resolve(from[1][from[1].op == "store" and 2 or 1])
    if made.options.offset then
      local offset = evaluate(case, made.options.offset)
      case:require(number.within(offset, -1 << 31, (1 << 31) - 1))
      local step = Case.constant(types.I64, number.at(offset, 64))
      address = add(case, opcodes.by_name.ptradd, case:pointer_type(), { address, step })
    end
    table.insert(operands, is_store and 2 or 1, address)
  end
  local node = add(case, opcode, word, operands)
  node.bits = bits
  case:is_big_endian()
  if made.options.align then
    local bytes = evaluate(case, made.options.align)
    case:require(number.operations.is_pow2(bytes))
    node.align = number.at((number.operations.subtract(bytes, literal(1))), 64)
  end
  if instruction then
    node.state = instruction.state
    for _, access in ipairs(is_atomic and { expand_atomic(node) } or { node }) do
      instruction.access, instruction.accesses[#instruction.accesses + 1] = access, access
    end
  else
    place(case, node, from, is_store or not is_implicit)
  end
  return node
end

---@param case ldag.prove.Case
---@param made ldag.Expression
---@param opcode ldag.Opcode
---@param operands ldag.prove.Node[]
---@return ldag.prove.Node
local function add_instruction(case, made, opcode, operands)
  local from, size = sources_of(case, made), made.options.bits
  local bits = size and case:concrete(evaluate(case, size), 1, 64) or from[1] and from[1].bits
  local node = instructions.make(case, opcode, operands, bits)
  if node.access then place(case, node.access, from, true) end
  for _, access in ipairs(node.accesses) do
    access.state = node.access.state
  end
  node.meaning.swap = made.options.swap and evaluate(case, made.options.swap)
  return node
end

function makers.make(case, made)
  local operands = {}
  for index, operand in ipairs(made.operands) do
    operands[index] = used(case, operand)
  end
  local opcode = evaluate(case, made.opcode)
  if not made.library then survey.require_model(opcode) end
  if opcode.instruction then return add_instruction(case, made, opcode, operands) end
  if made.library then
    -- The engine passes no vector, and a routine is for one format.
    opcode = survey.routines[made.library]
    local is_known = opcode and #operands == opcode.operands
    if not is_known or operands[1].type ~= survey.format_of(made.library) then
      case:require(not (operands[1] and types.is_vector(operands[1].type)))
      Case.give_up("calls", "'call' is not modelled")
    end
  end
  local word = evaluate(case, made.type)
  local node = opcode.attribute == "access" and add_access(case, made, opcode, word, operands)
    or add(case, opcode, word, operands)
  if opcode.attribute == "bits" then
    node.field = evaluate(case, made.options.bits)
    case:require(number.within(node.field, 1, types.bits(word)))
  end
  node.swap = made.options.swap and evaluate(case, made.options.swap)
  set_flags(case, node, made.flags, made.inherit and evaluate(case, made.inherit))
  return node
end

---Memory after the root, before the firing and after it.
---@param case ldag.prove.Case
local function compare_memory(case)
  local root = case.root.access or case.root
  local function without_removed(state)
    if not state.store then return state end
    local before = without_removed(state.before)
    return case.removed[state.store] and before or { store = state.store, before = before }
  end
  local old = root.op == "store" and { store = root, before = root.state } or root.state
  local new = without_removed(old)
  for _, store in ipairs(case.stores) do
    new = { store = store, before = new }
  end
  case.memory = { old = old, new = new }
end

---The engine refuses such a result, since the root would come to use itself.
---@param case ldag.prove.Case
---@param node ldag.prove.Node
---@param seen table<ldag.prove.Node, true>
---@return boolean
local function uses_root(case, node, seen)
  node = resolve(node)
  if node == case.root then return not (opcodes.by_name[node.op] or {}).floating end
  if seen[node] or node.op == "pool_address" or not (node.is_new or node.is_view) then
    return false
  end
  seen[node] = true
  for _, operand in ipairs(node) do
    if uses_root(case, operand, seen) then return true end
  end
  return false
end

---@param case ldag.prove.Case
---@param old ldag.prove.Node
---@param new? ldag.prove.Node
local function replace(case, old, new)
  local store = (old.access or old).op == "store" and (old.access or old)
  if store then
    case:require(old == case.root)
    case.removed[store] = true
    if store.is_atomic and not (case.stores[1] or {}).is_atomic then
      Case.give_up("atomics", "an atomic operation is modelled only if it stays one")
    end
    if old.type == types.VOID then
      return case:require(not new or (new.access or new).op == "store")
    elseif old.uses and case:decide(number.equal(old.uses, literal(0))) then
      return
    end
  end
  registers.replace(case, old, new or Case.fail())
end

---Says in the case what the rule replaces, and by what.
---@param case ldag.prove.Case
---@param tree ldag.RuleTree
function plan.results(case, tree)
  case.removed, case.stores = {}, {}
  for _, clause in ipairs(tree.planned) do
    case.values[clause.variable] = evaluate(case, clause.value)
  end
  local changes = false
  for _, replacement in ipairs(tree.replacements) do
    local old = resolve(case.values[replacement.old])
    local new = replacement.value and used(case, replacement.value)
    if new ~= old then
      changes, old.replaced = true, true
      case:require(not (new and uses_root(case, new, {})))
      replace(case, old, new)
    end
  end
  case:require(changes)
  if next(case.removed) or case.stores[1] then compare_memory(case) end
end

return plan
