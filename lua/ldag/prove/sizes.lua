-- The widths and lane counts that a rule's own numbers point to. A rule that is right at the usual
-- sizes and wrong at another has mostly said which: `c >= 64`, `lanes(v) > 4`, `width(x) % 3 == 0`.
local number = require "ldag.prove.number"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local sizes = {}

-- A test of a size is tried at each up to this, for where its answer first changes.
local MOST_SCANNED = 130

local size_questions = { width = true, attribute_bits = true, lanes = true }

---The value of arithmetic on literals, where every width and count of lanes is `size`.
---@param part ldag.Expression
---@param locals table<ldag.rules.Variable, ldag.Expression>
---@param size? integer
---@return any value a number or a truth value; nil if it depends on more, or has no answer
local function value_at(part, locals, size)
  if part.kind == "variable" then
    return locals[part.variable] and value_at(locals[part.variable], locals, size)
  elseif part.kind == "literal" and part.sort == "number" then
    return part.high and number.wide_literal(part.high, part.value) or number.literal(part.value)
  elseif part.kind == "call" and size_questions[part.name] then
    return size and number.literal(size)
  end
  local operation, values = part.kind == "call" and number.operations[part.name], {}
  for index, argument in ipairs(operation and part.arguments or {}) do
    values[index] = value_at(argument, locals, size)
    if not values[index] then return nil end
  end
  if not operation then return nil end
  local value, defined = operation(table.unpack(values))
  return defined ~= term.FALSE and value or nil
end

---@param test ldag.Expression
---@param locals table<ldag.rules.Variable, ldag.Expression>
---@param size integer
---@return ldag.prove.Term?
local function answer_at(test, locals, size)
  if test.kind == "call" then return value_at(test, locals, size) end
  local left = value_at(test.left, locals, size)
  local right = left and value_at(test.right, locals, size)
  if not right then return nil end
  if test.operator == "==" or test.operator == "~=" then return number.equal(left, right) end
  if test.operator == "<" or test.operator == ">=" then return number.less(left, right) end
  return number.less(right, left)
end

---The first size above 1 for each answer that a test can have.
---@param test ldag.Expression
---@param locals table<ldag.rules.Variable, ldag.Expression>
---@param found table<integer, true> gains them
local function add_turning_points(test, locals, found)
  local seen = {}
  for size = 2, MOST_SCANNED do
    local answer = answer_at(test, locals, size)
    if answer and (answer == term.TRUE or answer == term.FALSE) and not seen[answer] then
      found[size], seen[answer] = next(seen) and true or found[size], true
    end
  end
end

---@param parts table[] all of a rule's tree
---@param most integer a larger number counts only by how many bits it has
---@return table<integer, true>
function sizes.around_numbers(parts, most)
  local locals, found, is_mask = {}, {}, {}
  for _, part in ipairs(parts) do
    if part.kind == "let" then locals[part.variable] = part.value end
    if part.name == "flags" and part.arguments then is_mask[part.arguments[2]] = true end
  end
  local function add_near(center, above)
    for size = math.max(center - 1, 1), math.min(center + above, types.MAX_BITS) do
      found[size] = true
    end
  end
  for _, part in ipairs(parts) do
    local value = part.sort == "number" and not is_mask[part] and value_at(part, locals)
    local magnitude = value and math.max(value.most, -value.least)
    -- An amount that exceeds `n` is in range only from `n + 2` bits up.
    if magnitude and magnitude <= most then add_near(math.floor(magnitude), 2) end
    if magnitude and magnitude >= 1 then add_near(math.floor(math.log(magnitude, 2)) + 1, 1) end
    local is_test = part.kind == "compare" or part.kind == "call" and part.sort == "boolean"
    if is_test then add_turning_points(part, locals, found) end
  end
  return found
end

return sizes
