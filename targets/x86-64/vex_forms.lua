-- Derives the VEX encodings of AVX from those of SSE. See forms.lua for the notation.
--
-- An SSE instruction that overwrites one of its sources gains that source as an operand of its own.
-- One that works on a whole register also gains a form for 256 bits, which does the same in each half.
local words = require "ldag.words"

---@param patterns string
---@return fun(name: string): boolean
local function any_of(patterns)
  local list = words(patterns)
  return function(name)
    for _, pattern in ipairs(list) do
      if name:find("^" .. pattern .. "$") then return true end
    end
    return false
  end
end

local writes_all = any_of [[
  mov[ua]ps mov[dq] ucomis. sqrtp. roundp. cvt.*2p. cvt.*2dq pshuf[dlh]w? pabs. pmov[sz]x..
  rcpps rsqrtps ptest phminposuw pcmp.str. maskmovdqu aesimc aeskeygenassist
]]
local has_no_wide_form = any_of "mov[dq] movhlps .*s[sd] cvt.*2si.? cvtsi2.* pinsr. pextr. insertps"
-- `pminsd`, `pabsd` and their like only end as the scalar operations do.
local is_packed = any_of "p[^ie].*"
local stays_narrow = any_of "phminposuw pcmp.str. maskmovdqu dppd aes.* pclmulqdq"
local has_narrow_source = any_of "pmov[sz]x.. cvtps2pd cvtdq2pd ps[lr][la][wdq]"
local has_narrow_result = any_of "cvtpd2ps cvtt?pd2dq"

---@param form ldag.x86.Form
---@return string[]
local function vex_operands(form)
  local operands = { table.unpack(form.operands) }
  local last = operands[#operands]
  if last == "xmm/r" then
    table.insert(operands, "xmm/v")
  elseif last == "xmm" and operands[1] ~= "m" and not writes_all(form.mnemonic) then
    table.insert(operands, #operands, "xmm/v")
  end
  return operands
end

---@param name string
---@param operands string[]
---@return string[]
local function widened(name, operands)
  local wide = {}
  for index, operand in ipairs(operands) do
    local stays = operand == "xmm/m" and has_narrow_source(name)
      or operand == "xmm" and has_narrow_result(name)
    wide[index] = stays and operand or operand:gsub("xmm", "ymm")
  end
  return wide
end

-- A move between registers has a second opcode, with which its prefix may be a byte shorter.
local reversed = { movups = 0x11, movaps = 0x29, movss = 0x11, movsd = 0x11 }

---@param form ldag.x86.Form
---@return ldag.x86.Form[]
return function(form)
  if not table.concat(form.operands):find "xmm" then return {} end
  local name, operands = form.mnemonic, vex_operands(form)
  local narrow = { mnemonic = "v" .. name, operands = operands, code = "vex " .. form.code }
  if operands[1]:find "^xmm/" then narrow.reversed = reversed[name] end
  -- Its other opcode has another prefix too.
  if name == "movq" and operands[1] == "xmm/m" then operands[1] = "m" end
  if has_no_wide_form(name) and not is_packed(name) or stays_narrow(name) then return { narrow } end
  local wide = {
    mnemonic = narrow.mnemonic,
    operands = widened(name, operands),
    code = "vex.256 " .. form.code,
    reversed = narrow.reversed,
  }
  -- In memory, nothing else tells the width of such a source.
  if has_narrow_result(name) then
    narrow.listed, wide.listed = narrow.mnemonic .. "x", wide.mnemonic .. "y"
  end
  return { narrow, wide }
end
