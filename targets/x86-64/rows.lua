-- Declares instructions from text, two lines for each. See declare.lua for the notation.
--
--   NAME: SIGNATURE = ASSEMBLY
--     MEANING
--
-- A word in capitals, and `#`, stand for fields of `words`. An instruction with an address reads
-- there if it has a result, and otherwise writes.

---@param declare ldag.x86.Declare
---@param words table<string, any>
---@param text string
---@param ... table fields that each gets
return function(declare, words, text, ...)
  text = text:gsub("%u+", words):gsub("#", words)
  for name, signature, assembly, meaning in text:gmatch "(%S+): (.-%)) =([^\n]*)\n *([^\n]+)" do
    local access = signature:find "address" and (signature:find "^%(" and "writes" or "reads")
    local fields = { meaning = meaning, reads = access == "reads", writes = access == "writes" }
    declare(name, signature, assembly:match "%S.*", fields, ...)
  end
end
