-- Inline assembly that goes through the assembler. Each target's program checks itself.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function run(target, object)
  return toolchain.output(toolchain.execute(target, toolchain.link(target, { object })))
end

for _, target in ipairs(toolchain.all_target_names) do
  describe("inline assembly on " .. target, function()
    local function read(flags, compiler)
      return toolchain.clang_file(
        target,
        ("spec/inline_assembly/%s.c"):format(target),
        flags,
        compiler
      )
    end

    it("meets its constraints in optimised code with debug information", function()
      assert.equal("done\n", run(target, toolchain.compile(target, read "O3g")))
    end)

    it("meets them in the unoptimised code of the oldest clang", function()
      assert.equal("done\n", run(target, toolchain.compile(target, read("O0", "clang"))))
    end)

    it("comes through the optimiser, and opt prints it back", function()
      local printed = toolchain.output(toolchain.ldag({ "opt", "-O2", "-" }, read "naive"))
      assert.matches("callbr", printed)
      toolchain.run({ "llvm-as-22" }, printed)
      assert.equal("done\n", run(target, toolchain.compile(target, printed, { "-O2" })))
    end)
  end)
end

describe("Rust's clobber_abi", function()
  -- Each register that a call may destroy is an output that nothing reads.
  for target, case in pairs {
    ["x86-64"] = {
      text = "leaq 1($%d), %%rax; xorl %%ecx, %%ecx; xorl %%edi, %%edi; xorl %%esi, %%esi",
      outputs = "i64 ax, i32 cx, i32 dx, i32 si, i32 di, i32 r 8 11, float xmm 0 31, i16 k 1 7",
    },
    aarch64 = {
      text = "add x0, $%d, #1; mov x1, #0; mov x2, #0; mov x30, #0",
      outputs = "i64 x0, i32 w 1 18, i32 w30, <2 x i64> q 0 31",
    },
    ppc64le = {
      text = "addi 3, $%d, 1; li 4, 0; li 5, 0",
      outputs = "i64 r3, i32 r0, i32 r 4 12, double f 0 13, <4 x i32> vs 0 31, <4 x i32> v 0 19",
    },
  } do
    it("has more outputs than could be fetched on " .. target, function()
      local types, codes = {}, {}
      for run_of in case.outputs:gmatch " ?([^,]+)" do
        local type, name, first, last = run_of:match "^(.-) (%a%w*) ?(%d*) ?(%d*)$"
        for number = tonumber(first) or 0, tonumber(last) or 0 do
          table.insert(types, type)
          table.insert(codes, ("={%s%s}"):format(name, first == "" and "" or number))
        end
      end
      local ir = ([[
        define i64 @f(i64 %n, i64 %kept, double %real) {
          %all = call { TYPES } asm sideeffect alignstack "TEXT", "CODES,r"(i64 %n)
          %first = extractvalue { TYPES } %all, 0
          %whole = fptosi double %real to i64
          %sum = add i64 %first, %kept
          %total = add i64 %sum, %whole
          ret i64 %total
        }
      ]]):gsub("%u+", {
        TYPES = table.concat(types, ", "),
        CODES = table.concat(codes, ","),
        TEXT = case.text:format(#codes),
      })
      local driver = [[
        #include <stdio.h>
        long f(long, long, double);
        int main(void) { printf("%ld", f(1, 30, 400)); }
      ]]
      assert.equal("432", toolchain.run_ir(target, ir, driver))
    end)
  end
end)

describe("inline assembly", function()
  local function program(body)
    return 'target triple = "x86_64-linux-gnu"\ndefine i32 @main(i32 %n) {\n' .. body .. "\n}"
  end

  it("in Intel's dialect may call, as Rust's does", function()
    local ir = program [[
      %cell = alloca i32
      store i32 2, ptr %cell
      %sum = call i32 asm alignstack inteldialect "call ${1:c}\0Aadd ${0:k}, dword ptr $2\0Aadd $0, $(9$|$3$)",
        "=&{ax},s,*m,i,~{dirflag},~{xmm31},~{k1},~{st(7)}"(ptr @misalignment, ptr elementtype(i32) %cell, i32 32)
      ret i32 %sum
    ]] .. '\nmodule asm "misalignment: movl %esp, %eax; andl $15, %eax; ret"\ndeclare void @misalignment()'
    local linked = toolchain.link("x86-64", { toolchain.compile("x86-64", ir) })
    assert.equal(42, toolchain.execute("x86-64", linked).status)
  end)

  it("takes .intel_syntax in module asm as rustc means it", function()
    local ir = program "%twice = call i32 @twice(i32 21)\nret i32 %twice"
      .. [[
      declare i32 @twice(i32)
      module asm ".intel_syntax"
      module asm "twice: lea eax, [rdi + rdi]; ret"
      module asm ".att_syntax"
    ]]
    local linked = toolchain.link("x86-64", { toolchain.compile("x86-64", ir) })
    assert.equal(42, toolchain.execute("x86-64", linked).status)
  end)

  it("leaves the lines and the frames after it right", function()
    local source = [[
      #include <execinfo.h>
      #include <stdio.h>
      __attribute__((noinline)) int depth(void) {
        void *frames[8];
        __asm__ volatile(".fill 300, 1, 0x90" ::: "rbx", "r15");
        int count = backtrace(frames, 8);
        __asm__ volatile(".fill 300, 1, 0x90\nmark: .globl mark; nop");
        return count;
      }
      int main(void) { void *frames[8]; printf("%d", depth() - backtrace(frames, 8)); }
    ]]
    local object = toolchain.compile("x86-64", toolchain.clang("x86-64", source, { "-O2", "-g" }))
    assert.equal("1", run("x86-64", object))
    local address = toolchain.run({ toolchain.tool("x86-64", "nm"), object }):match "(%x+) T mark"
    local line = toolchain.run { toolchain.tool("x86-64", "addr2line"), "-e", object, address }
    assert.matches(":7\n", line)
  end)

  for call, message in pairs {
    ['"nop", "i"(i32 %n)'] = "operand 0 cannot meet the constraint 'i' on x86%-64",
    ['"nop", "I"(i32 32)'] = "cannot meet the constraint 'I'",
    ['"nop", "?"(i32 %n)'] = "cannot meet the constraint '%?'",
    ['"nop", "r"(i512 0)'] = "cannot meet the constraint 'r'",
    ['"nop", "{ax},{eax}"(i32 %n, i32 1)'] = "too few registers",
    ['"nop", "0"(i32 %n)'] = "cannot be tied",
    ['"nop", "{st(1)}"(float 1.0)'] = "top of the register stack",
    ['"nop", "~{r99}"()'] = "no register {r99} to clobber",
    ['"nop", "r,r"(i32 %n)'] = "do not match its operands",
    ['"nop", "=r"()'] = "do not match its operands",
    ['"inc $1", "r"(i32 %n)'] = "'%$1' is no operand",
    ['"inc ${0:k", "r"(i32 %n)'] = "is no operand",
    ['"inc ${0:!}", "r"(i32 %n)'] = "cannot be written so",
    ['"inc ${0:h}", "{si}"(i32 %n)'] = "cannot be written so",
    ['unwind "nop", ""()'] = "may unwind is not supported",
    ['"frob", ""()'] = "the assembler failed.*frob",
    ['"nop", "~{rbp}"()\nalloca i8, i32 %n\nstore volatile i8 0, ptr %1'] = "rbp, which is the frame pointer",
  } do
    it("is refused at its line for " .. call, function()
      local module, problem =
        ldag.new():parse(program("call void asm " .. call .. "\nret i32 0"), "in.ll")
      if module then problem = select(2, module:object()) end
      assert.matches("^in%.ll:3:%d+: .*" .. message, problem)
    end)
  end

  it("cannot keep a variable in a register that is allocated", function()
    local ir = program "%r = call i32 @llvm.read_register.i32(metadata !0)\nret i32 %r"
      .. '\ndeclare i32 @llvm.read_register.i32(metadata)\n!0 = !{!"ebx"}'
    assert.matches("{ebx} cannot be set aside", select(2, ldag.new():parse(ir):object()))
  end)

  it("is refused by the JIT", function()
    local result = toolchain.ldag(
      { "run", "-" },
      'define void @main() {\ncall void asm "nop", ""()\nret void\n}'
    )
    assert.matches("^<stdin>:2:11: .*inline assembly: the JIT does not support it", result.errors)
  end)
end)
