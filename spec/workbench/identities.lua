-- Integer identities that were reported to LLVM as missed optimisations, by the number of the issue in
-- github.com/llvm/llvm-project. Each is restated, by a model, in the notation of `ldag.spec`. Loads,
-- stores and what surrounds the change are left out, and one in C has been given a type.
local pair = require "spec.workbench.pair"

-- stylua: ignore
local rows = {
  { 55169, "bor(bxor(band(y<i32>, x), z), y)", "bor(z, y)" },
  { 57531, "add(x<i32>, bor(x, sub(0, x)))", "band(x, add(x, -1))" },
  { 60167, "select(select(x<i1>, y<i1>, false), true, y)", "y" },
  { 61650, "zext<i32>(shl(trunc<i16>(x<i32>), 8))", "band(shl(x, 8), 65280)" },
  { 63472, "add(select(x<i1>, 64<i64>, 1), zext<i64>(x))", "select(x, 65<i64>, 1)" },
  { 64859, "eq(add{nuw, nsw}(zext<i32>(x<i1>), zext<i32>(y<i1>)), 1)", "bxor(x, y)" },
  { 82177, "usub_sat(sub{nuw}(64, x<i32>), 14)", "usub_sat(50, x)" },
  { 85844, "select(sgt(x<i8>, -1), 1, bor(x, 3))", "smin(bor(x, 3), 1)" },
  { 86176, "bor(select(x<i1>, 67108863<i32>, 0), zext<i32>(x))", "select(x, 67108863<i32>, 0)" },
  { 92433, "umax(umin(x<i32>, z), umin(y, z))", "umin(umax(x, y), z)" },
  { 97161, "add{nuw, nsw}(umax(x<i32>, 1), x)", "umax(shl{nuw, nsw}(x, 1), 1)" },
  { 108559, "ugt(udiv{exact}(x<i8>, y), udiv(z, y))", "ugt(x, z)" },
  { 115466, "ugt(band(trunc<i32>(x<i64>), 65535), zext<i32>(y<i16>))", "ugt(trunc<i16>(x), y)" },
  { 118155, "add(umax(x<i8>, 10), -10)", "usub_sat(x, 10)" },
  { 122388, "umax(shl{nuw}(x<i64>, 1), add(x, 1))", "select(eq(x, 0), 1, shl{nuw}(x, 1))" },
  { 129947, "umax(shl{nuw}(1, x<i32>), shl{nuw}(1, y))", "shl{nuw}(1, umax(x, y))" },
  { 135411, "band(add(shl(x<i64>, 5), 47), -32)", "add(shl(x, 5), 32)" },
  { 154025, "select(select(ne(bor(bor(y<i32>, z), x), 0), true, ne(u<i32>, 0)), x, 0)", "x" },
  { 157111, "add(zext{nneg}<i32>(add(x<i8>, -1)), 1)", "zext<i32>(x)" },
  { 163108, "bor{disjoint}(bor{disjoint}(select(x<i1>, 0<i8>, 8), zext<i8>(x)), 16)",
    "select(x, 17<i8>, 24)" },
  { 166885, "add{nsw}(select(slt(y<i16>, 1), sub{nsw}(0, y), smin(sub{nsw}(x, y), -1)), y)",
    "select(slt(y, 1), 0, smin(x, sub{nsw}(y, 1)))" },
  { 166887, "sext<i32>(sdiv{exact}(add(mul{nuw}(trunc{nuw, nsw}<i8>(x<i32>), 24), -24), 24))",
    "sext<i32>(add(trunc{nuw, nsw}<i8>(x), -1))" },
  { 167003, "add{nsw}(smin(sub{nsw}(0, y<i32>), sub{nsw}(x, y)), y)", "smin(x, 0)" },
  { 167055, "slt(sub{nsw}(x<i64>, umin(x, 13)), 2)", "slt(x, 15)" },
  { 167059, "sgt(smin(sub{nsw}(32, x<i16>), sub{nsw}(y, x)), 0)", "band(slt(x, 32), slt(x, y))" },
  { 167079, "eq(sub{nsw}(x<i32>, select(slt(x, 1), -1, 1)), 0)", "bor(eq(x, -1), eq(x, 1))" },
  { 167173, "select(eq(band(x<i32>, 1), 0), bor{disjoint}(x, 1), add{nsw}(x, -1))", "bxor(x, 1)" },
  { 167178, "ult(add{nuw}(lshr(x<i32>, 9), x), 256)", "ult(x, 256)" },
  { 167183, "band(add(shl(x<i32>, 2), 31), -4)", "add(shl(x, 2), 28)" },
  { 170020, "band(ult(x<i64>, 4294967296), eq(trunc<i32>(x), 0))", "eq(x, 0)" },
  { 174937, "bor(band(z<i1>, x), select(bxor(z, true), y<i1>, false))", "select(z, x, y)" },
  { 186509, "eq(bor{disjoint}(select(x<i1>, 256<i16>, 0), zext<i16>(y<i1>)), 257)", "band(x, y)" },
  { 193904, "trunc<i8>(lshr(add(bor(shl(x<i32>, 1), 1), y), 1))", "trunc<i8>(add(lshr(add(y, 1), 1), x))" },
  { 195019, "bxor(bxor(x<i32>, band(y<i32>, -2)), 1)", "bxor(x, bor(y, 1))" },
  { 200538, "lshr(1, x<i32>)", "zext<i32>(eq(x, 0))" },
  { 202576, "select(eq(x<i64>, -1), y<i64>, umin(x, y))", "umin(x, y)" },
  { 214339, "trunc<i8>(lshr(add(shl(x<i32>, 12), 34816), 8))", "trunc<i8>(add(shl(x, 4), 136))" },
  { 214675, "add(x<i32>, band(sub(0, x), 15))", "band(add(x, 15), -16)" },
  { 215103, "add(uadd_sat(x<i64>, 1), -1)", "umin(x, -2)" },
  { 215945, "add(bor(add(x<i64>, -1), 4095), 1)", "band(add(x, 4095), -4096)" },
}

local identities = {}
for index, row in ipairs(rows) do
  identities[index] = {
    report = row[1],
    has_numbers = row[2]:gsub("<.->", ""):gsub("%-?%f[%w][01]%f[%W]", ""):find "%d" ~= nil,
    text = function()
      return pair(row[2], row[3])
    end,
  }
end
return identities
