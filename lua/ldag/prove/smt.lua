-- Terms as SMT-LIB text. The text depends only on a term's shape, so it serves as a key.
local term = require "ldag.prove.term"

local smt = {}

---@param bits? integer
---@return string
local function sort_of(bits)
  return bits and ("(_ BitVec %d)"):format(bits) or "Bool"
end

---@param x ldag.prove.Term
---@return string
local function constant_text(x)
  local value, bits = x.value, x.bits
  if value >= 0 then return ("(_ bv%d %d)"):format(value, bits) end
  return ("(bvnot (_ bv%d %d))"):format(~value, bits)
end

---@param x ldag.prove.Term
---@param first string
---@param second? string
---@param third? string
---@return string
local function operation_text(x, first, second, third)
  local op = x.op
  if term.is_applied(x) then
    return op:format(first, second, third)
  elseif op == "extract" then
    return ("((_ extract %d %d) %s)"):format(x.from + x.bits - 1, x.from, first)
  elseif op == "zero_extend" or op == "sign_extend" then
    return ("((_ %s %d) %s)"):format(op, x.bits - x[1].bits, first)
  elseif op == "bvshl" or op == "bvlshr" or op == "bvashr" then
    local spare = x.bits - x[2].bits
    if spare >= 0 then
      return ("(%s %s ((_ zero_extend %d) %s))"):format(op, first, spare, second)
    end
    local extension = op == "bvashr" and "sign" or "zero"
    local text = "((_ extract %d 0) (%s ((_ %s_extend %d) %s) %s))"
    return text:format(x.bits - 1, op, extension, -spare, first, second)
  end
  return ("(%s %s %s %s)"):format(op, first, second or "", third or "")
end

---@param root ldag.prove.Term
---@param variables table<any, any> gains each variable, as a key and at the end of the list
---@return string
function smt.text(root, variables)
  local names, parts = {}, {}
  local function name_of(x)
    local name = names[x]
    if name then return name end
    if x[1] then
      local text = operation_text(x, name_of(x[1]), x[2] and name_of(x[2]), x[3] and name_of(x[3]))
      name = "t" .. #parts
      parts[#parts + 1] = ("(let ((%s %s))\n"):format(name, text)
    else
      name = x.value and constant_text(x) or x.name or x.op
      if x.name and not variables[x] then
        variables[x], variables[#variables + 1] = true, x
      end
    end
    names[x] = name
    return name
  end
  local last = name_of(root)
  return table.concat(parts) .. last .. (")"):rep(#parts)
end

---The commands that declare a formula's variables and assert it.
---@param formula ldag.prove.Term
---@param bound? ldag.prove.Term[] variables for all of whose values it is to hold
---@return string commands
---@return table<any, any> declared each variable, as a key and in the list
function smt.assertion(formula, bound)
  local variables, binders, commands = {}, {}, {}
  for index, variable in ipairs(bound or {}) do
    variables[variable] = true
    binders[index] = ("(%s %s)"):format(variable.name, sort_of(variable.bits))
  end
  local text, declared = smt.text(formula, variables), {}
  if binders[1] then text = ("(forall (%s) %s)"):format(table.concat(binders), text) end
  for index, variable in ipairs(variables) do
    declared[variable], declared[index] = true, variable
    commands[index] = ("(declare-const %s %s)"):format(variable.name, sort_of(variable.bits))
  end
  return ("%s\n(assert %s)"):format(table.concat(commands), text), declared
end

---The same for formulas that differ only in the names of their variables, as those of two lanes do.
---@param assertion string
---@return string
function smt.shape(assertion)
  local names, count = {}, 0
  for name in assertion:gmatch "declare%-const (v%d+_)" do
    count = count + 1
    names[name] = names[name] or ("w%d_"):format(count)
  end
  return (assertion:gsub("v%d+_", names))
end

---The command that prints a term's value in a model. What the model does not know is zero.
---@param x ldag.prove.Term
---@param declared table<ldag.prove.Term, true>
---@return string
function smt.evaluation(x, declared)
  local variables, zeros = {}, {}
  local text = smt.text(x, variables)
  for _, variable in ipairs(variables) do
    if not declared[variable] then
      local zero = variable.bits and ("(_ bv0 %d)"):format(variable.bits) or "false"
      zeros[#zeros + 1] = ("(%s %s)"):format(variable.name, zero)
    end
  end
  if zeros[1] then text = ("(let (%s) %s)"):format(table.concat(zeros), text) end
  return ("(eval %s :completion true)"):format(text)
end

---@param text string a value as Z3 prints it
---@return boolean|integer|string value above 64 bits, a string of hexadecimal digits after "0x"
function smt.value(text)
  if text == "true" or text == "false" then return text == "true" end
  local base, digits = text:match "^#([xb])(%x+)$"
  assert(base, "Z3 answered: " .. text)
  if base == "b" then
    digits = (("0"):rep(-#digits % 4) .. digits):gsub("....", function(nibble)
      return ("%x"):format(tonumber(nibble, 2))
    end)
  end
  return #digits > 16 and "0x" .. digits:match "^0*(.+)" or tonumber(digits, 16)
end

return smt
