-- VMX and VSX operations on 128-bit vectors.
local Table = require "ldag.targets.ppc64le.table"
local word = Table.word

---@param instructions ldag.ppc64le.Table
return function(instructions)
  instructions:real("xxlor XT,XA,XB", word(60, 146, 3), nil, { commutative = true })
  instructions:real("xxlxor XT,XA,XB", word(60, 154, 3), nil, { commutative = true })
end
