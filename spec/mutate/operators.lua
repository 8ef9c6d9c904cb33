-- The one-line faults that can be planted in a C or Lua source. They are found by the look of a
-- line alone, so some do not build.
local operators = {}

-- Each of a pair may stand for the other. Formatted code has spaces around a binary operator.
local pairs_in_both = {
  { " < ", " <= " },
  { " > ", " >= " },
  { " + ", " - " },
  { " << ", " >> " },
  { " & ", " | " },
  { "true", "false" },
}
local exchanges = {
  c = {
    { " == ", " != " },
    { " && ", " || " },
    { " += ", " -= " },
    { "OP_ZEXT", "OP_SEXT" },
    { "OP_LSHR", "OP_ASHR" },
    { "OP_ULT", "OP_SLT" },
    table.unpack(pairs_in_both),
  },
  lua = {
    { " == ", " ~= " },
    { " and ", " or " },
    { "zext", "sext" },
    { "lshr", "ashr" },
    { ":signed", ":unsigned" },
    table.unpack(pairs_in_both),
  },
}
local negation = { c = "()!()[%w(*]", lua = "%f[%w_]()not ()" }

-- A statement that is whole on its line, and declares nothing.
local statements = {
  c = { "^if %b() .*;$", "^[%a_][%w_]*%b();$", "^%*?[%a_][^ ]* [-+|&]?= .*;$", "^[^ ]*%+%+;$" },
  lua = { "^if .* then .* end$", "^[%a_][%w_.:]*%b()$", "^[%a_][^ ]* = .*[^,{(]$" },
}

local function blank(text)
  return (text:gsub("[^\n]", " "))
end

-- In a script, a rule is the prover's concern: only walkers and the Lua around them are left.
local function without_rules(source)
  local kept = {}
  for paragraph in (source:gsub("\n([%a])", "\n\0%1"):gsub("%z(end%f[%W])", "%1")):gmatch "%Z+" do
    local is_rule = paragraph:find '%f[%w]rule ?["(]' or paragraph:find "^define"
    table.insert(kept, is_rule and not paragraph:find "walker" and blank(paragraph) or paragraph)
  end
  return table.concat(kept)
end

-- The source with spaces in the place of all that must not be changed.
local function code_of(source, language)
  if language == "lua" then return without_rules((source:gsub("%-%-[^\n]*", blank))) end
  for _, pattern in ipairs { "/%*.-%*/", '"[^"\n]*"', "\n#[^\n]*", "REQUIRE%b();" } do
    source = source:gsub(pattern, blank)
  end
  return source
end

local function is_within_word(code, first, last)
  return code:sub(first - 1, first):find "^[%w_][%w_]$"
    or code:sub(last, last + 1):find "^[%w_][%w_]$"
end

-- Calls `replace(first, last, text)` for each change to one line.
local function changes(code, language, replace)
  for _, pair in ipairs(exchanges[language]) do
    for side = 1, 2 do
      for first, after in code:gmatch("()" .. pair[side]:gsub("%p", "%%%0") .. "()") do
        if not is_within_word(code, first, after - 1) then
          replace(first, after - 1, pair[3 - side])
        end
      end
    end
  end
  for first, digits, after in code:gmatch "%f[%w_.]()(%d+)()%f[^%w_.]" do
    replace(first, after - 1, digits == "0" and "1" or tostring(tonumber(digits) - 1))
  end
  for first, after in code:gmatch(negation[language]) do
    replace(first, after - 1, "")
  end
  local indent, statement = code:match "^( +)(%S.-) *$"
  for _, pattern in ipairs(statement and statements[language] or {}) do
    if statement:find(pattern) then return replace(#indent + 1, #code, ";") end
  end
end

-- The name of the function, walker or table that starts on this line, if any does.
local function name_of(code)
  if not code:find "^%a" then return nil end
  return code:match '^walker "(.-)"' or code:match "([%w_.:]+)%(" or code:match "([%w_]+) ="
end

-- Lists each mutant as { number, within, before, after }: a line's number, the name of what it is
-- part of, and its two texts without the indent.
function operators.mutants(source, language)
  local mutants, number, next_code = {}, 0, code_of(source, language):gmatch "[^\n]*"
  local within = ""
  for line in source:gmatch "[^\n]*" do
    local code = next_code()
    number, within = number + 1, name_of(code) or within
    changes(code, language, function(first, last, text)
      local changed = line:sub(1, first - 1) .. text .. line:sub(last + 1)
      table.insert(mutants, {
        number = number,
        within = within,
        before = line:match "^ *(.*)",
        after = changed:match "^ *(.*)",
      })
    end)
  end
  return mutants
end

-- The source with the mutant's line in it.
function operators.plant(source, mutant)
  local number = 0
  return (
    source:gsub("[^\n]*", function()
      number = number + 1
      return number == mutant.number and mutant.after or nil
    end)
  )
end

return operators
