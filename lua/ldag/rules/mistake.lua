-- Mistakes in scripts. One is thrown as a tagged table, so that a bug in ldag is not taken for bad
-- input. It holds an offset into a rule's text; the place in the file is worked out only then, by
-- finding that text in the script.

---@class ldag.Source a rule's or a define's text, and where it was written
---@field text string
---@field file string
---@field line integer of the call that declared it
---@field script? string the whole file, with plain line ends
---@field template? { text: string, stretches: integer[][], row: ldag.Row } what a family made the text from

---@class ldag.Mistake
---@field source ldag.Source
---@field at integer
---@field message string

local mistake = {}

local Mistake = {}

---@param source ldag.Source
---@param at integer
---@param format string
---@param ... any
---@return any never
function mistake.raise(source, at, format, ...)
  error(setmetatable({ source = source, at = at, message = format:format(...) }, Mistake), 0)
end

---@param value any
---@return boolean
function mistake.is(value)
  return getmetatable(value) == Mistake
end

---@param script string
---@param line integer
---@return integer
local function start_of_line(script, line)
  local start = 1
  for _ = 2, line do
    start = (script:find("\n", start, true) or #script) + 1
  end
  return start
end

---The first occurrence from `start` on, else the last before it.
---@param script string
---@param part string
---@param start integer
---@return integer?
local function find_near(script, part, start)
  local found = script:find(part, start, true)
  if found then return found end
  local candidate = script:find(part, 1, true)
  while candidate do
    found, candidate = candidate, script:find(part, candidate + 1, true)
  end
  return found
end

---A text that a script has pieced together is not in the file, but the part around the mistake
---usually is.
---@param source ldag.Source
---@param at integer
---@return integer offset into the script
local function find_offset(source, at)
  local script, text = source.script or "", source.text
  if source.template then
    local shift = 0
    for _, stretch in ipairs(source.template.stretches) do
      local first, after, filled_first, filled_after = table.unpack(stretch)
      if at < filled_first then break end
      shift = at < filled_after and first - at or after - filled_after
    end
    text, at = source.template.text, at + shift
  end
  local start = start_of_line(script, source.line)
  local found = text ~= "" and find_near(script, text, start)
  if found then return found + at - 1 end
  for _, reach in ipairs { { 24, 24 }, { 8, 8 }, { 0, 12 }, { 12, 2 }, { 0, 4 } } do
    local first = math.max(1, at - reach[1])
    local part = text:sub(first, at + reach[2])
    found = #part > 4 and find_near(script, part, start)
    if found then return found + at - first end
  end
  return script:find("%S", start) or start
end

---@param source ldag.Source
---@param at integer
---@return integer line
---@return integer column
function mistake.locate(source, at)
  local before = (source.script or ""):sub(1, find_offset(source, at) - 1)
  local _, breaks = before:gsub("\n", "")
  if not source.script then return source.line, 1 end
  return breaks + 1, #before - (before:match "^.*()\n" or 0) + 1
end

---@param thrown ldag.Mistake
---@return string
function Mistake.__tostring(thrown)
  local line, column = mistake.locate(thrown.source, thrown.at)
  local template, cells = thrown.source.template, {}
  for name, cell in require("ldag.keys").sorted(template and template.row or {}) do
    cells[#cells + 1] = ("%s = %s"):format(name, tostring(cell):gsub("%s+", " "))
  end
  local row = cells[1] and (" (where %s)"):format(table.concat(cells, ", ")) or ""
  return ("%s:%d:%d: %s%s"):format(thrown.source.file, line, column, thrown.message, row)
end

-- What LLVM's IR and its SelectionDAG call the operations that have another name here.
local respelled = {}
for theirs, ours in
  ([[and=band or=bor xor=bxor not=bnot icmp=eq fcmp=foeq setcc=eq getelementptr=ptradd gep=ptradd
    srl=lshr sra=ashr mulhu=umulh mulhs=smulh zero_extend=zext sign_extend=sext any_extend=aext
    anyext=aext truncate=trunc sign_extend_inreg=sext_inreg fp_extend=fpext fp_round=fptrunc
    sint_to_fp=sitofp uint_to_fp=uitofp fp_to_sint=fptosi fp_to_uint=fptoui vselect=select
    zextload=zload sextload=sload extload=xload uaddo=uadd_overflow saddo=sadd_overflow
    usubo=usub_overflow ssubo=ssub_overflow umulo=umul_overflow smulo=smul_overflow brcond=br
    extract_vector_elt=extractelement insert_vector_elt=insertelement vector_shuffle=shufflevector
    concat_vectors=concat splat_vector=splat atomicrmw=atomic_add]]):gmatch "(%S+)=(%S+)"
do
  respelled[theirs] = ours
end

---The end of a message about an unknown name.
---@param name string
---@param ... table<string, any> the known names are their keys
---@return string
function mistake.suggest(name, ...)
  local ours = respelled[name:lower()]
  for _, known in ipairs { ... } do
    if ours and known[ours] then return ("; did you mean '%s'?"):format(ours) end
  end
  return require("ldag.keys").suggest(name, ...)
end

return mistake
