-- Load-width reduction: where only a field of a loaded value is wanted, load that field alone.
-- `narrowable` and `field_offset` are in common.lua.
phase("early", "late")

-- trunc (load p)  =  the low W bits at p
rule "narrow-trunc-load" [[
  t:trunc(l:(load | zload | sload | xload)!(_))
  local n = width(t)
  when narrowable(l, 0, n)
  => load{from = l, offset = field_offset(l, 0, n), bits = n}()
]]

-- trunc (load p >> S)  =  the W bits from bit S
-- A field that would end past the load is left to `narrow-lshr-load`.
rule "narrow-trunc-lshr-load" [[
  t:trunc((lshr | ashr)!(l:(load | zload | sload | xload)!(_), #s))
  local n = width(t)
  when narrowable(l, s, n)
  => load{from = l, offset = field_offset(l, s, n), bits = n}()
]]

-- trunc (load p << C)  =  (the low W bits at p) << C, or 0 once they are all shifted out
rule "narrow-trunc-shl-load" [[
  t:trunc(shl!(l:load!(_), #c))
  local n = width(t)
  when c < n and narrowable(l, 0, n)
  => shl(load{from = l, offset = field_offset(l, 0, n), bits = n}(), c)
]]

-- load p >> S  =  the top M - S bits, extended as the shift does
-- Above bit M an extending load holds what the shift would bring down, so the kinds must agree.
rule "narrow-lshr-load" [[
  lshr(l:(load | zload)!(_), #s)
  local n = l.bits - s
  when s > 0 and narrowable(l, s, n)
  => zload{from = l, offset = field_offset(l, s, n), bits = n}()
]]
rule "narrow-ashr-load" [[
  ashr(l:(load | sload)!(_), #s)
  local n = l.bits - s
  when s > 0 and narrowable(l, s, n)
  => sload{from = l, offset = field_offset(l, s, n), bits = n}()
]]

-- load p & low(F)  =  the low F bits
for _ in
  each [[
  NAME            LOAD
  extending-load  zload | sload | xload
  load            load
]]
do
  rule "narrow-and-[NAME]" [[
    band(l:LOAD!(_), #m)
    local n = popcount(m)
    when m == low(n) and n < l.bits and narrowable(l, 0, n)
    => zload{from = l, offset = field_offset(l, 0, n), bits = n}()
  ]]
end

-- load p & (low(F) << S)  =  (the F bits from bit S) << S
rule "narrow-and-shifted-mask-load" [[
  band(l:(load | zload | sload | xload)!(_), #m)
  local n = popcount(m)
  when n >= 8
  local s = trailing_zeros(m)
  when s > 0 and m == low(n) << s and narrowable(l, s, n)
  => shl{nuw}(zload{from = l, offset = field_offset(l, s, n), bits = n}(), s)
]]

-- (load p >> S) & low(F)  =  the F bits from bit S
rule "narrow-and-lshr-load" [[
  band((lshr | ashr)!(l:(load | zload | sload | xload)!(_), #s), #m)
  local n = popcount(m)
  when m == low(n) and n < l.bits and narrowable(l, s, n)
  => zload{from = l, offset = field_offset(l, s, n), bits = n}()
]]

-- sext_inreg.F (load p >> S)  =  the F bits from bit S, sign-extended
rule "narrow-sext-inreg-load" [[
  e:sext_inreg(l:(load | zload | sload | xload)!(_))
  when e.bits < l.bits and narrowable(l, 0, e.bits)
  => sload{from = l, offset = field_offset(l, 0, e.bits), bits = e.bits}()
]]
rule "narrow-sext-inreg-lshr-load" [[
  e:sext_inreg((lshr | ashr)!(l:(load | zload | sload | xload)!(_), #s))
  when e.bits < l.bits and narrowable(l, s, e.bits)
  => sload{from = l, offset = field_offset(l, s, e.bits), bits = e.bits}()
]]

local is_logic = { band = true, bor = true, bxor = true }
local is_load = { load = true, zload = true, sload = true, xload = true }

-- A larger tree is rarely all loads, and each walk of one would be paid for by every mask above it.
local LARGEST_TREE = 32

---What a leaf needs so that it has no bits above the low `bits`.
---@param leaf ldag.Node
---@param bits integer
---@return "nothing"|"load"|"mask"
local function leaf_needs(leaf, bits)
  local above = -1 << bits & (1 << leaf:width()) - 1
  if leaf:is_constant() or leaf:known_zero() & above == above then return "nothing" end
  local narrowable = is_load[leaf.op] and leaf.plain and leaf:uses() == 1 and bits <= leaf.bits
  return narrowable and "load" or "mask"
end

-- (a op b) & low(F)  =  (a & low(F)) op (b & low(F)), through a whole tree of logic
-- It pays when the masks vanish into loads and constants, and at most one other leaf needs its own.
define.pattern "load_or_logic()" [[ (load | zload | sload | xload)!(_) | (band | bor | bxor)!(_, _) ]]
walker "narrow-and-tree" {
  on = [[
    root:band(top:(band | bor | bxor)!(load_or_logic(), _), #mask)
    local n = popcount(mask)
    when n >= 8 and is_pow2(n) and mask == low(n) and n < width(root)
    when width(root) <= 64 and lanes(root) == 1
  ]],
  run = function(graph, m)
    local needs, counts = {}, { nothing = 0, load = 0, mask = 0, inner = 0 }
    local function survey(node)
      local inner = is_logic[node.op] and node:uses() == 1 and counts.inner < LARGEST_TREE
      local need = inner and "inner" or leaf_needs(node, m.n)
      needs[node], counts[need] = need, counts[need] + 1
      if inner then
        survey(node[1])
        survey(node[2])
      end
    end
    survey(m.top)
    if counts.load == 0 or counts.mask > 1 then return nil end
    if graph.late and not graph:legal("zload", m.root.type, "i" .. m.n) then return nil end

    local function rebuild(node)
      local need = needs[node]
      if need == "inner" then return graph:make(node.op, rebuild(node[1]), rebuild(node[2])) end
      if need == "load" then
        local offset = graph.big_endian and (node.bits + 7) // 8 - m.n // 8 or 0
        return graph:zload(node.type, { from = node, offset = offset, bits = m.n })
      end
      return (need == "mask" or node:is_constant()) and graph:band(node, m.mask) or node
    end
    return rebuild(m.top)
  end,
}
