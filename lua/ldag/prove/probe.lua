-- Two values differ if there is an index at which their bits do. For shifts by unknown amounts that
-- is a far easier question than whether whole words differ: the index passes through each shift as a
-- small sum, and no shifter is built. At 64 bits it turns seconds into milliseconds.
local term = require "ldag.prove.term"

local constant, choice, equal = term.constant, term.choice, term.equal

-- Past this many visits, the paths through a term have multiplied, and whole words are cheaper.
local MAX_VISITS = 400

---Each gives the bit of `x` at an index that is within it.
---@type table<string, fun(bit: function, x: ldag.prove.Term, index: ldag.prove.Term): ldag.prove.Term>
local rules = {}

function rules.bvnot(bit, x, index)
  return term.no(bit(x[1], index))
end

function rules.bvand(bit, x, index)
  return term.all(bit(x[1], index), bit(x[2], index))
end

function rules.bvor(bit, x, index)
  return term.any(bit(x[1], index), bit(x[2], index))
end

function rules.bvxor(bit, x, index)
  return term.no(equal(bit(x[1], index), bit(x[2], index)))
end

function rules.ite(bit, x, index)
  return choice(x[1], bit(x[2], index), bit(x[3], index))
end

function rules.extract(bit, x, index)
  local wider = term.resize(index, term.length(x[1].bits - 1))
  return bit(x[1], term.add(wider, constant(x.from, wider.bits)))
end

function rules.concat(bit, x, index)
  local above = term.subtract(index, constant(x[2].bits, index.bits))
  return choice(term.below(index, x[2].bits), bit(x[2], index), bit(x[1], above))
end

function rules.zero_extend(bit, x, index)
  return term.all(term.below(index, x[1].bits), bit(x[1], index))
end

function rules.sign_extend(bit, x, index)
  return choice(term.below(index, x[1].bits), bit(x[1], index), term.is_negative(x[1]))
end

function rules.bvshl(bit, x, index)
  local bits = math.max(index.bits, x[2].bits)
  local wider, amount = term.resize(index, bits), term.resize(x[2], bits)
  return term.all(term.no(term.less(wider, amount)), bit(x[1], term.subtract(wider, amount)))
end

function rules.bvlshr(bit, x, index)
  local bits = math.max(index.bits, x[2].bits) + 1
  local source = term.add(term.resize(index, bits), term.resize(x[2], bits))
  local fill = x.op == "bvashr" and term.is_negative(x[1]) or term.FALSE
  return choice(term.below(source, x.bits), bit(x[1], source), fill)
end
rules.bvashr = rules.bvlshr

---@param x ldag.prove.Term
---@param y ldag.prove.Term
---@param variable fun(bits: integer): ldag.prove.Term makes a new one
---@return ldag.prove.Term differs can be made to hold just where `x` and `y` differ
return function(x, y, variable)
  local whole = term.no(equal(x, y))
  if x == y or x.bits <= 8 or not (x.shifts and rules[x.op] or y.shifts and rules[y.op]) then
    return whole
  end
  local found, visits = {}, 0
  local function bit(word, index)
    if word.value == 0 or word.value == -1 then return term.truth(word.value == -1) end
    if word.bits == 1 then return term.bit(word, 0) end
    index = term.resize(index, term.length(word.bits - 1))
    local key = word.id .. " " .. index.id
    if not found[key] then
      visits = visits + 1
      local rule = visits <= MAX_VISITS and rules[word.op]
      found[key] = rule and rule(bit, word, index) or term.bit(term.shift("bvlshr", word, index), 0)
    end
    return found[key]
  end
  local index = variable(term.length(x.bits - 1))
  local differs = term.all(term.below(index, x.bits), term.no(equal(bit(x, index), bit(y, index))))
  return visits <= MAX_VISITS and differs or whole
end
