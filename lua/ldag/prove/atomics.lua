-- An atomic operation, as one thread sees it: a load, and a store of what it makes of that.
local Case = require "ldag.prove.case"
local term = require "ldag.prove.term"
local types = require "ldag.prove.types"

local operations = { ["and"] = "band", ["or"] = "bor", xor = "bxor", nand = "band" }

---@param node ldag.prove.Node with its operands, `bits` and `state`
---@return ldag.prove.Node load which gives its value
---@return ldag.prove.Node store
return function(node)
  local word, name = types.integer(node.bits), node.op:match "_(.*)"
  local function make(op, result, ...)
    local part = Case.node(op, result, ...)
    part.is_new, part.hardware = node.is_new, node.hardware
    return part
  end
  local function narrow(value)
    return word == node.type and value or make("trunc", word, value)
  end
  local load = make(word == node.type and "load" or "zload", node.type, node[1])
  local old, new = narrow(load), narrow(node[#node])
  if node.op == "cmpxchg" then
    new = make("select", word, make("eq", types.I1, old, narrow(node[2])), new, old)
  elseif name ~= "xchg" then
    new = make(operations[name] or name, word, old, new)
  end
  if name == "nand" then
    new = make("bxor", word, new, Case.constant(word, term.constant(-1, node.bits)))
  end
  local store = make("store", types.VOID, new, node[1])
  load.bits, load.state, store.bits, store.state = node.bits, node.state, node.bits, node.state
  node.meaning, node.access, store.is_atomic = load, store, true
  return load, store
end
