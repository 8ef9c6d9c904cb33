-- One way in which a rule can fire: its opcodes, types and byte order are fixed, and its values,
-- constants and flags are unknowns. The code that makes a case reads as if there were only one. Where
-- there is a choice it calls `choose`, and `Case.enumerate` runs it again for every combination.
local number = require "ldag.prove.number"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

---A node of the graph before a firing, or one that the firing makes.
---@class ldag.prove.Node
---@field op string an opcode's name, or "input" for a value of which nothing is known
---@field type integer
---@field flags table<string, ldag.prove.Term> a flag that is left out is not set
---@field is_new? boolean
---@field name? string
---@field constant? ldag.prove.Term each lane of a `const`
---@field field? ldag.prove.Number the `bits` of `sext_inreg` and its like
---@field bits? integer of one lane in memory
---@field align? ldag.prove.Term the low bits of an access's address that must be zero
---@field state? ldag.prove.State what an access finds in memory
---@field meaning? ldag.prove.Node what stands for its value; for an instruction, its whole register
---@field result? ldag.prove.Node what a selected instruction computes, at the type of its meaning
---@field accesses? ldag.prove.Node[] the loads and stores in that
---@field access? ldag.prove.Node the last of them
---@field access_bits? integer what an atomic operation in it has, unless it says otherwise
---@field is_atomic? boolean the store of an atomic operation
---@field given? ldag.prove.Lane[] the value of an input that is a mask about which a guard has asked
---@field selector? ldag.prove.Term which operand a phi takes
---@field swap? ldag.prove.Term whether a branch has its successors exchanged
---@field hardware? true|ldag.prove.Node it is part of a register, or of this instruction
---@field conditional? boolean it may not have run
---@field uses? ldag.prove.Number
---@field opcode? ldag.Opcode of a selected instruction
---@field callee? string of an intrinsic
---@field is_view? boolean it only stands for how a register holds its operand
---@field shown? ldag.prove.Node the instruction that such a view is of
---@field is_amount? boolean of a wide shift
---@field is_too_far? boolean such a constant is the width or more
---@field replaced? boolean
---@field has_quotient? boolean a remainder, of which the new code makes the quotient
---@field is_sum? boolean a `bor`, of which the new code makes a sum
---@field phi? ldag.prove.Node the nearest that it was found through
---@field has_open_flags? boolean it has a fast-math flag only once the rule asks for that
---@field is_fused? ldag.prove.Term whether an `fmuladd` rounds once
---@field is_previous? boolean a store that `previous_store` gave
---@field user? ldag.prove.Node the one that an `undef` has
---@field early_guards? ldag.prove.EarlyGuard[] about it
---@field forward? ldag.prove.Node the node that it has turned out to be
---@field [integer] ldag.prove.Node

---Memory as `store` leaves it, or without one, memory of which nothing is known.
---@class ldag.prove.State
---@field store? ldag.prove.Node
---@field before? ldag.prove.State
---@field is_partial? boolean it is true only of the bytes of one load

---The types that a case may choose among.
---@class ldag.prove.Universe
---@field types integer[]
---@field access_bits integer[] the sizes that an access narrower than its value may have
---@field checked? table<integer, true> a case that has only these types and sizes is not wanted
---@field phases table<string, true>
---@field target? string
---@field description? ldag.TargetDescription of the target, if a script has added to it

---@class ldag.prove.Case
---@field universe ldag.prove.Universe
---@field process ldag.prove.Process
---@field assumed ldag.prove.Term what must hold for the rule to match
---@field path ldag.prove.Term the condition under which the current expression is evaluated
---@field decided? ldag.prove.Term within a meaning, where `assumed` is that it has an answer: the splits
---@field facts (fun(evaluator: ldag.prove.Evaluator): ldag.prove.Term)[] assumed too, about values
---@field nodes ldag.prove.Node[] that were there before
---@field pairs { old: ldag.prove.Node, new: ldag.prove.Node }[] the second must refine the first
---@field memory? { old: ldag.prove.State, new: ldag.prove.State } likewise
---@field chosen table<integer, true> types
---@field analysed table<any, any> the variables for what analyses find, in a list, and a name for each
---@field free_sizes integer how many types and sizes it has chosen
---@field is_fresh? boolean one of them has not been checked before
---@field values table<ldag.rules.Variable, any>
---@field big_endian? boolean
---@field late? boolean
---@field splats? boolean no lane depends on another, so a counterexample may as well have equal lanes
---@field [string] any
local Case = {}
Case.__index = Case

local NO_MATCH = {}
local MAX_ATTEMPTS, MAX_VALUES = 400000, 130

---What a rule does that the prover has no model of.
---@class ldag.prove.Gap
---@field kind string what the last line of a run counts it as
---@field reason string
local Gap = {}

---@param kind string
---@param reason string
---@return any never
function Case.give_up(kind, reason)
  error(setmetatable({ kind = kind, reason = reason }, Gap))
end

---@param problem any
---@return any
local function add_traceback(problem)
  return type(problem) == "string" and debug.traceback(problem, 2) or problem
end

---Calls `body`, which may find that there is no match or give up.
---@param body function
---@param ... any
---@return boolean finished
---@return any result what `body` gave, or else the gap, if there is one
function Case.attempt(body, ...)
  local finished, result = xpcall(body, add_traceback, ...)
  if finished or getmetatable(result) == Gap then return finished, result end
  if result ~= NO_MATCH then error(result, 0) end
  return false, nil
end

---@param universe ldag.prove.Universe
---@param process? ldag.prove.Process
---@return ldag.prove.Case
function Case.new(universe, process)
  local case = { universe = universe, process = process, assumed = term.TRUE, path = term.TRUE }
  case.facts, case.nodes, case.pairs, case.chosen, case.values = {}, {}, {}, {}, {}
  case.trail, case.choices, case.variables, case.unknowns = {}, 0, 0, {}
  case.free_sizes, case.analysed = 0, {}
  return setmetatable(case, Case)
end

---@param universe ldag.prove.Universe
---@param process ldag.prove.Process
---@param body fun(case: ldag.prove.Case)
---@param visit fun(case: ldag.prove.Case): any gets each in which `body` came to its end; true stops
---@return ldag.prove.Gap? gap the first that it met in the others
function Case.enumerate(universe, process, body, visit)
  local trail, gap = {}, nil
  for _ = 1, MAX_ATTEMPTS do
    local case = Case.new(universe, process)
    case.trail = trail
    local finished, problem = Case.attempt(body, case)
    if finished and visit(case) then return gap end
    gap = gap or not finished and problem or nil
    while trail[1] and trail[#trail].index >= #trail[#trail].options do
      trail[#trail] = nil
    end
    if not trail[1] then return gap end
    trail[#trail].index = trail[#trail].index + 1
  end
  return { kind = "size", reason = "it has too many combinations of types and alternatives" }
end

---The rule does not match here.
---@return any never
function Case.fail()
  error(NO_MATCH)
end

---@generic T
---@param options T[]|fun(): T[] a function is called only by the first case that gets here
---@return T
function Case:choose(options)
  self.choices = self.choices + 1
  local choice = self.trail[self.choices]
  if not choice then
    choice = { options = type(options) == "function" and options() or options, index = 1 }
    self.trail[self.choices] = choice
  end
  if #choice.options == 0 then Case.fail() end
  return choice.options[choice.index]
end

---@param suits fun(word: integer): any
---@return integer
function Case:choose_type(suits)
  local word = self:choose(function()
    local options = {}
    for _, option in ipairs(self.universe.types) do
      if suits(option) then options[#options + 1] = option end
    end
    return options
  end)
  if types.is_pointer(word) and self:is_late() then Case.fail() end
  self.chosen[word] = true
  self:note_size(word)
  return word
end

---@param word integer a type that was chosen, or the integer as large as an access
function Case:note_size(word)
  self.free_sizes = self.free_sizes + (types.bits(word) > 1 and 1 or 0)
  self.is_fresh = self.is_fresh or not (self.universe.checked or {})[word]
end

local BOTH = { false, true }

---Whether types have been made legal.
---@return boolean
function Case:is_late()
  if self.late == nil then
    local phases = self.universe.phases
    local may_be_early = phases.build or phases.early
    local may_be_late = not phases.early or next(phases, next(phases))
    self.late = not may_be_early or may_be_late and self:choose(BOTH) or false
  end
  return self.late
end

---@return integer
function Case:pointer_type()
  return self:is_late() and types.I64 or types.POINTER
end

---Whether only the register class of a value counts.
---@return boolean
function Case:selects()
  return self.universe.phases.select or self.universe.phases.peephole or false
end

---@return boolean
function Case:is_big_endian()
  if self.big_endian == nil then
    -- Only the combines before lowering can be run in the order that their target does not have.
    local phases = self.universe.phases
    local target = not phases.build and not phases.early and self.universe.target
    self.big_endian = target and require("ldag.targets." .. target).big_endian
      or not target and self:choose(BOTH)
  end
  return self.big_endian
end

---@param bits? integer
---@return ldag.prove.Term
function Case:variable(bits)
  self.variables = self.variables + 1
  return term.variable(self.variables, bits)
end

---A property that the case leaves open, and that is the same whenever it is asked for.
---@generic T
---@param owner any
---@param name any
---@param make? fun(): T by default, it is a truth value
---@return T
function Case:unknown(owner, name, make)
  local known = self.unknowns[owner] or {}
  self.unknowns[owner] = known
  known[name] = known[name] or make and make() or self:variable()
  return known[name]
end

---@param least integer not negative
---@param most integer
---@return ldag.prove.Number
function Case:number_between(least, most)
  local result = number.of(self:variable(term.length(most)))
  self.assumed = term.all(self.assumed, number.within(result, least, most))
  number.confine(result, least, most)
  return result
end

---The rule matches only where the condition holds, if the current expression is evaluated at all.
---@param condition ldag.prove.Term|boolean|nil nil is no condition
function Case:require(condition)
  if condition == false or condition == term.FALSE then Case.fail() end
  if condition == nil or condition == true then return end
  self.assumed =
    term.all(self.assumed, term.implies(self.path, condition --[[@as ldag.prove.Term]]))
end

---Evaluates what the matcher evaluates only where `condition` holds.
---@param condition ldag.prove.Term
---@param body function
---@param ... any
---@return any result nil if it is never evaluated, or never has an answer
function Case:provided(condition, body, ...)
  if condition == term.FALSE then return nil end
  local path = self.path
  self.path = term.all(path, condition)
  local finished, result = Case.attempt(body, self, ...)
  self.path = path
  if finished then return result end
  if result then error(result) end
  self:require(term.no(condition))
  return nil
end

---Splits the case into one where the condition holds and one where it does not.
---@param condition ldag.prove.Term
---@return boolean holds
function Case:decide(condition)
  if condition == term.TRUE or condition == term.FALSE then return condition == term.TRUE end
  local holds = self:choose(BOTH)
  local taken = holds and condition or term.no(condition)
  if self.decided then
    self.decided = term.all(self.decided, term.implies(self.path, taken))
  else
    self:require(taken)
  end
  return holds
end

---Before the shape of the graph is changed: splits off the case in which this is not evaluated.
function Case:commit_to_path()
  if self.path == term.TRUE then return end
  if self:choose(BOTH) then Case.fail() end
  self.assumed = term.all(self.assumed, self.path)
end

---Splits the case by the values that a number can have, which Z3 lists.
---@param x ldag.prove.Number
---@param least integer
---@param most integer outside these the rule does not match
---@return integer
function Case:concrete(x, least, most)
  self:require(number.within(x, least, most))
  if x.term.value then return x.term.value end
  local value = self:choose(function()
    local formula = term.all(self.assumed, self.path)
    return self.process:possible_values(formula, number.at(x, 64), MAX_VALUES)
      or Case.give_up("size", "a computed type or size has too many possible values")
  end)
  self:require(number.equal(x, number.literal(value)))
  return value
end

---@param op string
---@param word integer
---@param ... ldag.prove.Node
---@return ldag.prove.Node
function Case.node(op, word, ...)
  return { op = op, type = word, flags = {}, ... }
end

---@param word integer
---@param lane ldag.prove.Term
---@return ldag.prove.Node
function Case.constant(word, lane)
  return { op = "const", type = word, flags = {}, constant = lane }
end

---A node that was there before, and of which nothing is known yet.
---@param word? integer
---@return ldag.prove.Node
function Case:input(word)
  local node = Case.node("input", word --[[@as integer]])
  table.insert(self.nodes, node)
  return node
end

---An operand of a matched node.
---@param user ldag.prove.Node
---@param word integer
---@return ldag.prove.Node
function Case:operand_of(user, word)
  local node = self:input(word)
  node.phi = user.op == "phi" and user or user.phi
  return node
end

---@param node ldag.prove.Node
---@return ldag.prove.Node
function Case.resolve(node)
  return node.forward and Case.resolve(node.forward) or node
end

return Case
