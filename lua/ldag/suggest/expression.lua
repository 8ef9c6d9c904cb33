-- An expression that is cut out of a function, as a tree of terms and as a line of text. The text is
-- its identity, and what goes from one process to another.
local cycles = require "ldag.cycles"

---@class ldag.suggest.Term
---@field op string an opcode, "const", or for an input "input" or "pointer"
---@field bits integer
---@field value? integer of a constant, as unsigned
---@field index? integer of an input, from 1
---@field flags? string[]
---@field is_kept? boolean it has a user outside the expression
---@field [integer] ldag.suggest.Term
---@field [string] any what the search keeps

local expression = {}

local LETTERS = { "x", "y", "z", "u", "v", "w" }

-- A `trunc` and a `freeze` are mostly free, and a `select` needs its condition in the flags.
local costs = { trunc = 0.4, freeze = 0, select = 1.5, input = 0, pointer = 0, const = 0 }

---A guess, to guide the search. The compiler decides what is cheaper.
---@param op string
---@return number
function expression.cost(op)
  return costs[op] or cycles.latency(op)
end

---@param term ldag.suggest.Term
---@return string
function expression.type_of(term)
  return (term.op == "pointer" or term.op == "ptradd") and "ptr" or ("i" .. term.bits)
end

---@param roots ldag.suggest.Term[]
---@return ldag.suggest.Term[] terms each once, operands first
function expression.terms(roots)
  local list, seen = {}, {}
  local function visit(term)
    if seen[term] then return end
    seen[term] = true
    for _, operand in ipairs(term) do
      visit(operand)
    end
    list[#list + 1] = term
  end
  for _, root in ipairs(roots) do
    visit(root)
  end
  return list
end

---@param roots ldag.suggest.Term[]
---@return string text a term between semicolons, and after a bar the places of the roots
function expression.encode(roots)
  local parts, places, ends = {}, {}, {}
  for place, term in ipairs(expression.terms(roots)) do
    local words = { term.op .. (term.is_kept and "+" or ""), term.bits, term.value or term.index }
    for _, operand in ipairs(term) do
      words[#words + 1] = places[operand]
    end
    table.move(term.flags or {}, 1, #(term.flags or {}), #words + 1, words)
    parts[place], places[term] = table.concat(words, " "), place
  end
  for index, root in ipairs(roots) do
    ends[index] = places[root]
  end
  return table.concat(parts, ";") .. ";|" .. table.concat(ends, " ")
end

---@param text string
---@return ldag.suggest.Term ... the roots
function expression.decode(text)
  local terms, roots = {}, {}
  for op, mark, bits, rest in text:gmatch "([%a_]+)(%+?) (%d+)(.-);" do
    local term = { op = op, bits = math.tointeger(bits), is_kept = mark == "+", flags = {} }
    for word in rest:gmatch "%S+" do
      local number = math.tointeger(tonumber(word) or 0)
      if op == "const" or op == "input" or op == "pointer" then
        term[op == "const" and "value" or "index"] = number
      else
        table.insert(number > 0 and term or term.flags, terms[number] or word)
      end
    end
    terms[#terms + 1] = term
  end
  for place in text:match "|.*":gmatch "%d+" do
    roots[#roots + 1] = terms[math.tointeger(place)]
  end
  return table.unpack(roots)
end

---@param term ldag.suggest.Term
---@param has_types? boolean
---@return string text in the notation of rules
function expression.spell(term, has_types)
  local stated = has_types and "<" .. expression.type_of(term) .. ">" or ""
  if term.value then
    return require("ldag.learn.draft").literal(term --[[@as ldag.learn.Node]])
  end
  if term.index then return LETTERS[term.index] .. stated end
  local operands, flags = {}, term.flags and term.flags[1] and table.concat(term.flags, ", ")
  for index, operand in ipairs(term) do
    operands[index] = expression.spell(operand, has_types)
  end
  stated = not term[2] and term.bits ~= term[1].bits and stated or ""
  return ("%s%s%s(%s)"):format(
    term.op,
    flags and "{" .. flags .. "}" or "",
    stated,
    table.concat(operands, ", ")
  )
end

---The functions `@src` and `@tgt`. Both pass what is kept to `@use`, as reports do.
---@param backend ldag.Backend without combines
---@param old ldag.suggest.Term
---@param new ldag.suggest.Term
---@return string text in LLVM IR
function expression.pair_text(backend, old, new)
  local module, types, kept = backend:module "pair", {}, {}
  for _, term in ipairs(expression.terms { old }) do
    if term.index then types[term.index] = expression.type_of(term) end
    kept[#kept + 1] = term.is_kept and term or nil
  end
  for _, side in ipairs { { "src", old }, { "tgt", new } } do
    local made, values = { module:func(side[1], expression.type_of(old), types) }, {}
    local f = made[1]
    for _, term in ipairs(expression.terms { side[2], table.unpack(kept) }) do
      local word, arguments, flags = expression.type_of(term), {}, {}
      for index, operand in ipairs(term) do
        arguments[index] = values[operand]
      end
      for _, flag in ipairs(term.flags or {}) do
        flags[flag] = true
      end
      table.insert(arguments, flags)
      values[term] = term.index and made[term.index + 1]
        or term.value and f:const(word, term.value)
        or f[term.op](f, word, table.unpack(arguments))
    end
    for _, term in ipairs(kept) do
      local word = expression.type_of(term)
      f:call(module:external("use_" .. word, nil, { word }), values[term])
    end
    f:ret(values[side[2]])
  end
  return (assert(module:combine()):gsub(" signext", ""):gsub(" zeroext", ""))
end

return expression
