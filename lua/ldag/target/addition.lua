-- Instructions that a script adds to a target. They go into a copy of its description, from which the
-- script's back end alone gets a new image.
local Table = require "ldag.target.instructions"
local checks = require "ldag.target.checks"
local features = require "ldag.generate.features"
local keys = require "ldag.keys"
local place = require "ldag.target.place"

local addition = {}

local shape = {
  word = "integer?",
  bytes = "integer?",
  name = "string?",
  meaning = "string?",
  template = "string?",
  operands = "any?",
  result = "any?",
  result_fixed = "string?",
  tied = "integer?",
  temporaries = "string[]?",
  clobbers = "string[]?",
  needs = "string?",
  cost = "number?",
  legal = "string[]?",
  fields = "table?",
  signature = "string?",
  assembly = "string?",
  encodings = "table[]?",
}
for name in
  ([[
  commutative early_clobber rematerializable clobbers_flags reads_flags calls reads writes effect pinned
  uses_scratch
]]):gmatch "%S+"
do
  shape[name] = "boolean?"
end

---@generic T: table
---@param original T
---@return T
local function copy(original)
  local made = {}
  for key, value in pairs(original) do
    made[key] = value
  end
  return made
end

---@param description ldag.TargetDescription
---@return ldag.TargetDescription copy that can take more instructions
function addition.fork(description)
  local fork, old = copy(description), description.instructions --[[@as ldag.InstructionTable]]
  local instructions = setmetatable(copy(old), getmetatable(old) or Table)
  for key in ("fields by_name forms sequences routines encodings"):gmatch "%S+" do
    instructions[key] = copy(old[key] or {})
  end
  for _, instruction in ipairs(instructions) do
    instructions.by_name[instruction.name] = instruction
  end
  fork.instructions, fork.legal, fork.features = instructions, copy(fork.legal), copy(fork.features)
  return fork
end

---@param description ldag.TargetDescription
---@param entries ldag.TypeTable
---@param needs? string
local function add_legal(description, entries, needs)
  local holder = description --[[@as table]]
  for index, feature in ipairs(description.features) do
    if feature.name == needs then
      holder = copy(feature)
      description.features[index], holder.legal = holder, copy(holder.legal or {})
    end
  end
  table.move(entries, 1, #entries, #holder.legal + 1, holder.legal)
end

---@param description ldag.TargetDescription a fork
---@param header string the syntax of a machine instruction, or the name of one with a template
---@param body any
---@param where ldag.target.Place
function addition.declare(description, header, body, where)
  local problem, word = checks.shape(body, shape, ("the instruction '%s'"):format(header))
  local takes_assembly = description.instructions["declare"]
  if
    not problem
    and not body.word
    and not (body.template and body.operands)
    and not (takes_assembly and body.assembly and body.signature)
  then
    problem = "an instruction needs a 'word', or 'operands' and a 'template'"
      .. (takes_assembly and ", or a 'signature' and its 'assembly'" or "")
  end
  if not problem and body.word and takes_assembly then
    problem, word = "this target takes a 'signature' and its 'assembly', not a 'word'", "word"
  end
  if problem then place.raise(where, word or header, 1, "%s", problem) end
  local known = features.of(description).bits
  if body.needs and not known[body.needs] then
    local hint = keys.suggest(body.needs, known)
    place.raise(where, body.needs, 1, "unknown feature '%s'%s", body.needs, hint)
  end
  local instructions = description.instructions --[[@as ldag.InstructionTable]]
  local properties = copy(body)
  instructions.place, properties.operands, properties.fields = where, nil, nil
  for name, field in keys.sorted(body.fields or {}) do
    instructions:field(name, field)
  end
  if body.word then
    instructions:real(header, body.word, body.meaning, properties)
  elseif takes_assembly and body.assembly and body.signature then
    takes_assembly(instructions, header, properties)
  else
    instructions:pseudo(header, body.result, body.operands, properties)
  end
  add_legal(description, body.legal or {}, body.needs)
end

return addition
