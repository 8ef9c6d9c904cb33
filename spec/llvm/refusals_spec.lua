local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function message_for(ir)
  local module, message = ldag.new():parse(ir, "in.ll")
  assert.is_nil(module)
  return message
end

-- A caret in the text marks where the message must point.
local function refuses(what, marked, words)
  it(what, function()
    local before, after = marked:match "^(.-)^(.*)$"
    local line, column = select(2, before:gsub("\n", "")) + 1, #before:match "[^\n]*$" + 1
    local message = message_for(before .. after)
    assert.matches(("^in%%.ll:%d:%d: "):format(line, column), message)
    assert.matches(words, message, 1, true)
  end)
end

local function body(text)
  return "define i32 @f(i32 %x, ptr %p, i1 %c) {\n" .. text .. "\n}"
end

describe("the reader refuses malformed IR:", function()
  refuses("an unknown instruction", body "%y = ^frob i32 %x", "unknown instruction 'frob'")
  refuses("a missing comma", body "%y = add i32 %x ^1", "expected ','")
  refuses("a file that is cut short", "define void @f() {\n ret void\n^", "the end of the file")
  refuses("an open string", '@s = global [1 x i8] c^"a', "no closing quote")
  refuses("an open comment", "@a = global i8 1\n^/* @b *", "never closed")
  refuses("a stray byte", "@a = global i8 1\n^\0", "0x00")
  refuses("a byte beyond ASCII", "@a = global ^\xe9" .. (" "):rep(50), "0xe9")
  refuses("old Macintosh line ends", "; comment^\r@a = global i8 1\r", "carriage return")
  refuses("an undefined value", body "ret i32 ^%y", "'%y' is undefined")
  refuses("an undefined label", body "br label ^%nowhere", "'%nowhere' is undefined")
  refuses("an undefined global", body "%y = load i32, ptr ^@g ret i32 %y", "'@g' is undefined")
  refuses("an undefined type", body "alloca ^%t", "%t is not defined")
  refuses("a value defined twice", body "^%x = add i32 1, 2", "defined twice")
  refuses("a symbol defined twice", "@a = global i8 1\n^@a = global i8 2", "defined twice")
  refuses("numbers that fall", body "%5 = add i32 1, 2\n^%4 = add i32 1, 2", "must rise")
  refuses("a named store", body "^%y = store i32 1, ptr %p", "no result")
  refuses("a block without an end", body "add i32 1, 2\n^next: ret i32 0", "no terminator")
  refuses("a branch to the entry", body "^start: br label %start", "entry block")
  refuses("a value as a label", "define void @f(i8 ^%x) { br label %x }", "used as a label")
  refuses(
    "two equal cases",
    body "switch i32 %x, label %a [i32 1, label %a i32 ^1, label %a]",
    "two cases"
  )
  refuses("a struct that contains itself", "^%a = type { [2 x %b] }\n%b = type { %a }", "recursive")
  refuses("a ring of aliases", "^@a = alias i8, ptr @b\n@b = alias i8, ptr @a", "back to itself")
  refuses(
    "a stray musttail",
    body "^musttail call i32 @f(i32 1, ptr %p, i1 %c) unreachable",
    "before a ret"
  )
end)

describe("the reader refuses ill-typed IR:", function()
  refuses("an operand of another type", body "add i64 ^%x, 1", "has the type i32, but i64")
  refuses(
    "the same before its definition",
    body "br label %b a: ret i32 ^%y b: %y = add i8 1, 1",
    "type i8"
  )
  refuses("a wrong result", body "ret ^i64 1", "returns i32")
  refuses(
    "float arithmetic on integers",
    body "^fadd i32 %x, %x",
    "operand 1 must be a float, not i32"
  )
  refuses("an extension that narrows", body "^zext i32 %x to i8", "narrower")
  refuses("a bitcast of another size", body "^bitcast i32 %x to double", "size")
  refuses("an integer as a float", body "fadd float ^1, 2.0", "not a constant of type float")
  refuses("an inexact float", "@a = global float ^0.1", "exactly")
  refuses("a float out of range", "@a = global float ^1.0e+40", "cannot hold")
  refuses("too many bits", "@a = global float ^f0x3FD5555555555555", "f0x3FD5555555555555")
  refuses("a payload that makes no NaN", "@a = global float +snan(^0x0)", "type float")
  refuses("a payload that is too long", "@a = global half +nan(^0x200)", "type half")
  refuses("a wrong flag", body "udiv ^nsw i32 %x, 1", "flags")
  refuses(
    "a field that is not there",
    body "getelementptr {i8}, ptr %p, i32 0, ^i32 1",
    "no member"
  )
  refuses("a short array", "@a = global [2 x i8] [i8 1^]", "as many elements")
  refuses(
    "a mask out of range",
    body "shufflevector <1 x i8> undef, <1 x i8> undef, ^<1 x i32> <i32 2>",
    "mask"
  )
  refuses("wrong arguments", body "^call i32 (i64, ...) %p(i32 1)", "do not match")
  refuses("a misused intrinsic", body "call i32 ^@llvm.ctlz.i32(i32 %x, i1 %c)", "wrong types")
end)

describe("the reader refuses broken SSA:", function()
  local diamond = "e: br i1 %c, label %a, label %b\na: %y = add i32 %x, 1 br label %b\nb: "
  refuses("a use before the definition", body "%y = add i32 ^%y, 1 ret i32 %y", "does not dominate")
  refuses("a use on a path without it", body(diamond .. "ret i32 ^%y"), "does not dominate")
  refuses(
    "the same through a phi",
    body(diamond .. "phi i32 [0, %a], [^%y, %e] ret i32 0"),
    "dominate"
  )
  refuses(
    "a definition in dead code",
    body "ret i32 ^%y\ndead: %y = add i32 1, 1 ret i32 0",
    "dominate"
  )
  refuses(
    "a phi with too few values",
    body(diamond .. "^phi i32 [0, %a] ret i32 0"),
    "2 predecessors"
  )
  refuses(
    "a phi from elsewhere",
    body(diamond .. "^phi i32 [0, %a], [1, %b] ret i32 0"),
    "lacks a value"
  )
  refuses(
    "a late phi",
    body(diamond .. "add i8 1, 1 ^phi i32 [0, %a], [1, %e]"),
    "must come before"
  )
end)

describe("the reader names what is not supported:", function()
  local x86 = 'target triple = "x86_64-linux-gnu"\n'
  refuses(
    "an ifunc without its resolver",
    "^@f = ifunc void (), ptr @g declare ptr @g()",
    "resolver"
  )
  refuses("bfloat in a signature", "declare ^bfloat @f()", "bfloat")
  refuses("a vector of bfloat", body "load ^<2 x bfloat>, ptr %p", "bfloat")
  refuses("bfloat", body "load ^bfloat, ptr %p", "bfloat")
  refuses("scalable vectors", body "load ^<vscale x 2 x i8>, ptr %p", "scalable")
  refuses("another processor", 'target triple = ^"s390x-linux-gnu"', "s390x")
  refuses("another system", 'target triple = ^"x86_64-pc-windows-msvc"', "windows")
  refuses("short pointers", 'target datalayout = ^"e-p:32:32"', "p:32:32")
  refuses("an address space", body "load i8, ptr ^addrspace(256) null", "addrspace")
  refuses("a calling convention", "declare ^win64cc void @f()", "win64cc")
  refuses("fastcc on an external function", "declare ^fastcc void @f()", "fastcc")
  refuses("an attribute of a parameter", "declare void @f(ptr ^nest)", "nest")
  refuses("an attribute of a function", "attributes #0 = { nounwind ^naked }", "naked")
  refuses("a comdat that ELF lacks", "$a = comdat ^largest", "largest")
  refuses("an unknown attribute", "attributes #0 = { ^novel }", "novel")
  refuses("an attribute in quotes", 'attributes #0 = { ^"use-soft-float"="true" }', "soft-float")
  refuses(
    "a processor without what the code needs",
    x86 .. 'define void ^@f() "target-features"="-sse4a,-sse2" { ret void }',
    "-sse2"
  )
  refuses("an intrinsic", body "call i64 ^@llvm.readsteadycounter()", "llvm.readsteadycounter")
  refuses("a wide atomic", body "^load atomic i256, ptr %p seq_cst, align 32", "atomic")
  refuses("an address cut short", "@a = global i32 ^ptrtoint (ptr @a to i32)", "linker")
  refuses("C source", "^#include <stdio.h>\nint main() {}", "clang -S -emit-llvm")
  refuses("C source after a comment", "/* A program. */\n^# define X", "clang -S -emit-llvm")
  refuses("C source without a header", "\n^int main() {}", "clang -S -emit-llvm")

  it("the other byte order, once code is asked for", function()
    local module = assert(ldag.new():parse('; big\ntarget datalayout = "E"\n', "in.ll"))
    assert.matches("^in%.ll:2:1: .*byte order", select(2, module:object()))
  end)
end)

describe("what clang makes of unsupported source is refused by name:", function()
  for words, case in pairs {
    ["constrained"] = { "double f(double x) { return x / 3; }", "-frounding-math" },
  } do
    for _, target in ipairs(toolchain.target_names) do
      it(words .. " on " .. target, function()
        local message = message_for(toolchain.clang(target, case[1], { "-O1", case[2] }))
        assert.matches("^in%.ll:%d+:%d+: .*" .. words, message)
      end)
    end
  end
end)

describe("an object past a limit is refused:", function()
  local function many(count, format)
    local lines = {}
    for index = 1, count do
      lines[index] = format:format(index)
    end
    return table.concat(lines, "\n")
  end

  for what, ir in pairs {
    ["a constant of zeros"] = "@a = constant [4000000000 x i8] zeroinitializer",
    ["zeros in a named section"] = '@a = global [4000000000 x i8] zeroinitializer, section "s"',
    ["huge zeroed variables"] = many(3, "@a%d = global [140000000000000 x i8] zeroinitializer"),
    ["padded variables #slow"] = many(300, "@a%d = global i8 1, align 16777216"),
    ["padded functions #slow"] = many(300, "define void @f%d() align 16777216 { ret void }"),
  } do
    it(what, function()
      local _, message = assert(ldag.new():parse(ir, "in.ll")):object()
      assert.matches("^in%.ll:%d+:%d+: .*past the limit", message)
    end)
  end
end)

describe("the reader refuses input past a limit:", function()
  refuses("a wide integer", "@a = global ^i4097 0", "4096 bits")
  refuses("a long vector", "@a = global ^<4097 x i8> undef", "4096 lanes")
  refuses("a huge type", "@a = global ^[4294967296 x [4294967296 x i8]] undef", "2^47 bytes")
  refuses("a huge frame", body "^alloca i8, i64 -1", "2^30 bytes")
  refuses("a huge aggregate value", body "load ^[257 x i8], ptr %p", "256 scalars")
  refuses("a huge alignment", "@a = global i8 0, align ^33554432", "2^24 bytes")

  for what, ir in pairs {
    ["deep types"] = "@a = global " .. ("[1 x "):rep(100000),
    ["deep function types"] = "@a = global " .. ("i8 ("):rep(100000),
    ["deep expressions"] = body("ret i32 " .. ("add (i32 "):rep(100000)),
    ["deep initialisers"] = "@a = global i64 " .. ("add (i64 "):rep(100000),
    ["sparse data"] = "@a = global { [4294967296 x i8], i8 } { [4294967296 x i8] undef, i8 1 }",
    ["a wide product"] = body "%v = load <4096 x i4096>, ptr %p mul <4096 x i4096> %v, %v ret i32 0",
    ["many long vectors"] = body(("load volatile <4096 x i128>, ptr %p "):rep(600) .. "ret i32 0"),
    ["long numbers"] = "@a = global i4096 " .. ("9"):rep(100000),
  } do
    it(what, function()
      assert.matches("^in%.ll:%d+:%d+: .*past the limit", message_for(ir))
    end)
  end
end)
