-- The words of a template. The end of a line ends a statement, except after an operator or a comma,
-- or within brackets.
local lpeg = require "lpeg"

local P, R, S, C, Cc, Cp, Ct = lpeg.P, lpeg.R, lpeg.S, lpeg.C, lpeg.Cc, lpeg.Cp, lpeg.Ct

---@class ldag.target.Token
---@field at integer
---@field kind "name"|"routine"|"number"|"string"|"mark"|"line"|"other"|"end"
---@field text string

local letter, digit = R("az", "AZ") + "_", R "09"
local name = letter * (letter + digit + ".") ^ 0
local blank = (S " \t" + "--" * (1 - P "\n") ^ 0) ^ 0
local mark = P "<<" + ">>" + "//" + "==" + "~=" + "<=" + ">=" + S "+-*%&|~<>=,():"
local word = Cc "name" * C(name)
  + Cc "routine" * "$" * C(name)
  + Cc "number" * C(digit * (letter + digit) ^ 0)
  + Cc "string" * '"' * C((1 - S '"\n') ^ 0) * '"'
  + Cc "mark" * C(mark)
  + Cc "line" * C(S "\n;")
  + Cc "other" * C(1)
local all = Ct((blank * Ct(Cp() * word)) ^ 0)

---@param text string
---@return ldag.target.Token[]
return function(text)
  local tokens, depth, continues = {}, 0, false
  for _, found in ipairs(all:match(text)) do
    local token = { at = found[1], kind = found[2], text = found[3] }
    local is_mark = token.kind == "mark"
    if is_mark then depth = depth + (({ ["("] = 1, [")"] = -1 })[token.text] or 0) end
    if token.kind ~= "line" or not (continues or depth > 0) then
      tokens[#tokens + 1] = token
      continues = is_mark and token.text ~= ")" and token.text ~= ":"
    end
  end
  tokens[#tokens + 1] = { at = #text + 1, kind = "end", text = "" }
  return tokens
end
