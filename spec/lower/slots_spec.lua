-- Which locals share room, and where they lie.
local new_random = require "spec.support.random"
local toolchain = require "spec.support.toolchain"

local unoptimised = { "-O2", "-Xclang", "-disable-llvm-passes" }

-- `depth` gives how far the stack has grown since `main`.
local driver = [[
  #include <stdio.h>
  #include <stdlib.h>
  #include <string.h>
  char *top, *saved;
  int faults;
  long depth(void) { return top - (char *)__builtin_frame_address(0); }
  void fill(char *bytes, long size, int tag) { memset(saved = bytes, tag, size); }
  void check(char *bytes, long size, int tag) { while (size--) faults += bytes[size] != (char)tag; }
  int toss(void) { return rand() >> 8 & 1; }
  long test(void);
  int main(void) {
    top = __builtin_frame_address(0);
    long result = test();
    printf("%d %ld", faults, result);
  }
]]
local c_header = [[
  void fill(void *, long, int), check(void *, long, int);
  long depth(void);
  int toss(void);
]]
local ir_header = [[
  @saved = external global ptr
  declare void @fill(ptr, i64, i32)
  declare void @check(ptr, i64, i32)
  declare i64 @depth()
  declare i32 @toss()
  declare void @llvm.lifetime.start.p0(i64, ptr)
  declare void @llvm.lifetime.end.p0(i64, ptr)
]]

-- `start %a` and `end %a` stand for the markers.
local function with_markers(text)
  local function marker(kind, address)
    return ("call void @llvm.lifetime.%s.p0(i64 -1, ptr %s)"):format(kind, address)
  end
  return ir_header .. text:gsub("(start) (%%%w+)", marker):gsub("(end) (%%%w+)", marker)
end

-- What `test` returns, once no local has lost its contents.
local function run(target, ir)
  local faults, result = toolchain.run_ir(target, ir, driver):match "(%d+) (%S+)"
  assert.equal("0", faults)
  return tonumber(result)
end

-- Nested scopes, loops, branches and early exits, with locals that are first used at any point.
local function random_function(random, name)
  local count = 0
  local function block(depth, visible)
    local lines, own = {}, { table.unpack(visible) }
    local function declare()
      count = count + 1
      local alignment = random:chance(12) and 64 or 1 << random:between(0, 4)
      local line = "_Alignas(%d) char a%d[%d]; int set%d = 0;"
      lines[#lines + 1] = line:format(alignment, count, random:between(1, 200), count)
      own[#own + 1] = count
    end
    declare()
    for _ = 1, random:between(2, 5) do
      local choice, n = random:between(1, depth > 0 and 9 or 4), random:pick(own)
      if choice == 1 then
        declare()
      elseif choice <= 4 then
        local use = "if (set#) check(a#, sizeof a#, #); fill(a#, sizeof a#, #); set# = 1;"
        lines[#lines + 1] = use:gsub("#", n)
      elseif choice == 5 then
        lines[#lines + 1] = "if (toss() && toss()) break;"
      elseif choice <= 7 then
        lines[#lines + 1] = "if (toss())"
          .. block(depth - 1, own)
          .. "else"
          .. block(depth - 1, own)
      elseif choice == 8 then
        lines[#lines + 1] = "for (int i = 0; i < 3; i++)" .. block(depth - 1, own)
      else
        lines[#lines + 1] = block(depth - 1, own)
      end
    end
    for index = #visible + 1, #own do
      if random:chance(50) then
        lines[#lines + 1] = ("if (set#) check(a#, sizeof a#, #);"):gsub("#", own[index])
      end
    end
    return "{\n" .. table.concat(lines, "\n") .. "}\n"
  end
  return ("__attribute__((noinline)) void %s(void) { do %s while (0); }\n"):format(
    name,
    block(3, {})
  )
end

for _, target in ipairs(toolchain.all_target_names) do
  describe("locals on " .. target, function()
    local function run_c(source, flags, compiler)
      return run(target, toolchain.clang(target, c_header .. source, flags, compiler))
    end

    for _, compiler in ipairs(toolchain.compilers) do
      it("share room among the arms of a switch from " .. compiler, function()
        local arms = {}
        for arm = 1, 200 do
          arms[arm] = ("case #: { char b[500 + #]; fill(b, sizeof b, #); check(b, 9, #); } break;"):gsub(
            "#",
            arm
          )
        end
        local source = "long test(void) { switch (toss() + 7) { %s } return depth() + 1; }"
        assert.is_true(run_c(source:format(table.concat(arms)), "O2", compiler) < 1000)
      end)
    end

    it("share room if one scope has both, but no path uses both", function()
      local source = [[
        long test(void) {
          char a[4000], b[4000];
          if (toss()) fill(a, 4000, 1), check(a, 4000, 1); else fill(b, 3000, 2);
          return depth() + 1;
        }
      ]]
      assert.is_true(run_c(source, unoptimised) < 4400)
    end)

    it("keep their contents in random nests of scopes", function()
      local random = new_random(11)
      local functions, calls = {}, {}
      for index = 1, 30 do
        functions[index], calls[index] =
          random_function(random, "f" .. index), "f" .. index .. "();"
      end
      local source = table.concat(functions)
        .. ("long test(void) { for (int i = 0; i < 50; i++) { %s } return 1; }"):format(
          table.concat(calls)
        )
      assert.equal(1, run_c(source, unoptimised))
      assert.equal(1, run_c(source, { "-O1", "-fstack-protector-strong" }))
    end)

    it("are live from their start, through an address that was taken earlier", function()
      local ir = with_markers [[
        define void @before() {
          %a = alloca [64 x i8]  %b = alloca [64 x i8]
          store ptr %a, ptr @saved
          start %a  start %b
          %p = load volatile ptr, ptr @saved
          call void @fill(ptr %p, i64 64, i32 1)
          call void @fill(ptr %b, i64 64, i32 2)
          end %b
          call void @check(ptr %p, i64 64, i32 1)
          end %a
          ret void
        }
        define void @in_the_last_round() {
        entry:
          %a = alloca [64 x i8]  %b = alloca [64 x i8]
          br label %loop
        loop:
          %again = phi i1 [ false, %entry ], [ true, %first ]
          start %a  start %b
          br i1 %again, label %second, label %first
        first:
          call void @fill(ptr %a, i64 64, i32 1)
          end %a  end %b
          br label %loop
        second:
          %p = load ptr, ptr @saved
          call void @fill(ptr %p, i64 64, i32 1)
          call void @fill(ptr %b, i64 64, i32 2)
          call void @check(ptr %p, i64 64, i32 1)
          end %a  end %b
          ret void
        }
        define void @started_through_a_choice(i1 %which) {
          %a = alloca [64 x i8]  %b = alloca [64 x i8]  %c = alloca [64 x i8]
          %p = select i1 %which, ptr %a, ptr %c
          start %a  end %a  start %b  start %p
          call void @fill(ptr %p, i64 64, i32 1)
          call void @fill(ptr %b, i64 64, i32 2)
          call void @check(ptr %p, i64 64, i32 1)
          ret void
        }
        define i64 @test() {
          call void @before()
          call void @in_the_last_round()
          call void @started_through_a_choice(i1 true)
          ret i64 1
        }
      ]]
      assert.equal(1, run(target, ir))
    end)

    it("are read before their room goes to another", function()
      local ir = with_markers [[
        define i64 @test() {
          %a = alloca [8 x i64]  %b = alloca [8 x i64]
          start %a
          call void @fill(ptr %a, i64 64, i32 0)
          %old = load i64, ptr %a
          end %a  start %b
          store i64 5, ptr %b
          %p = getelementptr i64, ptr %b, i64 1
          %sum = add i64 %old, 7
          store i64 %sum, ptr %p
          call void @check(ptr %p, i64 1, i32 7)
          %first = load i64, ptr %b
          end %b
          ret i64 %first
        }
      ]]
      assert.equal(5, run(target, ir))
    end)

    it("outlast their end if a longjmp comes back to them, and else still share", function()
      local ir = with_markers [[
        @jump = global [128 x i64] zeroinitializer, align 16
        declare i32 @_setjmp(ptr) returns_twice
        declare void @longjmp(ptr, i32)
        define i64 @test() {
          %a = alloca [4000 x i8]  %b = alloca [4000 x i8]  %c = alloca [4000 x i8]
          start %a
          call void @fill(ptr %a, i64 4000, i32 1)
          %again = call i32 @_setjmp(ptr @jump)
          %is_first = icmp eq i32 %again, 0
          br i1 %is_first, label %first, label %second
        first:
          end %a  start %b
          call void @fill(ptr %b, i64 4000, i32 2)
          end %b  start %c
          call void @fill(ptr %c, i64 4000, i32 3)
          call void @longjmp(ptr @jump, i32 1)
          unreachable
        second:
          call void @check(ptr %a, i64 4000, i32 1)
          %depth = call i64 @depth()
          ret i64 %depth
        }
      ]]
      assert.is_true(run(target, ir) < 8800)
    end)

    it("waste room for a large alignment once", function()
      local source = [[
        #define PAGE(a) _Alignas(4096) char a[4096]; fill(a, 4096, #a[0]); bits |= (long)a;
        long test(void) {
          volatile long bits = 0;
          PAGE(a) PAGE(b) PAGE(c) PAGE(d)
          _Alignas(64) char e[3];
          fill(e, 3, 1);
          check(a, 4096, 'a'), check(b, 4096, 'b'), check(c, 4096, 'c'), check(d, 4096, 'd');
          volatile long small = (long)e;
          return bits % 4096 || small % 64 ? 1 << 20 : depth() + 1;
        }
      ]]
      assert.is_true(run_c(source, "O2") < 5 * 4096 + 400)
    end)

    it("lie below the canary by how likely they are to be overrun, shared or not", function()
      local source = [[
        static long at(void *volatile p) { fill(p, 1, 0); return (long)p; }
        long test(void) {
          long scalar, small, first, second, inner, aligned;
          { char early[300]; at(early); }
          long flag; char tag[3]; _Alignas(64) int wide[16]; char name[9]; int list[4];
          struct { long n; char text[20]; } record;
          scalar = at(&flag), small = at(tag), first = at(name), second = at(list);
          inner = at(&record), aligned = at(wide);
          return scalar < small && small < inner && small < aligned && inner < second
            && small < first;
        }
      ]]
      for _, level in ipairs { "-O0", "-O2" } do
        local ir =
          toolchain.clang(target, c_header .. source, { level, "-fstack-protector-strong" })
        assert.equal(1, run(target, ir))
        local combined = toolchain.ldag { "opt", toolchain.file(".ll", ir) }
        assert.equal(1, run(target, toolchain.output(combined)))
      end
    end)

    it("meet the canary with the first byte past the first buffer", function()
      for _, level in ipairs { "-fstack-protector", "-fstack-protector-strong" } do
        local source = [[
          long test(void) { long flag; char name[13]; fill(&flag, 8, 0); fill(name, 14, 1);
                            check(&flag, 8, 0); return 0; }
        ]]
        local ir = toolchain.clang(target, c_header .. source, { "-O2", level })
        local inputs = { toolchain.compile(target, ir), toolchain.file(".c", driver) }
        local result = toolchain.execute(target, toolchain.link(target, inputs))
        assert.matches("stack smashing", result.errors)
      end
    end)
  end)
end

describe("lifetime markers", function()
  local function combine(text)
    return toolchain.output(toolchain.ldag { "opt", toolchain.file(".ll", with_markers(text)) })
  end

  it("go with a local that is promoted", function()
    local text = combine [[
      define i32 @f(i32 %x) {
        %a = alloca i32  %unused = alloca i32
        start %a  start %unused
        store i32 %x, ptr %a
        %y = load i32, ptr %a
        end %a  end %unused
        ret i32 %y
      }
    ]]
    assert.no_matches("alloca", text)
    assert.no_matches("lifetime", text)
  end)

  it("stay with a local in memory, and let values pass", function()
    local text = combine [[
      define i32 @f(ptr %p, i32 %x) {
        %a = alloca i32
        start %a
        call void @fill(ptr %a, i64 4, i32 %x)
        %first = load i32, ptr %p
        end %a
        %second = load i32, ptr %p
        %zero = sub i32 %first, %second
        ret i32 %zero
      }
    ]]
    assert.matches("lifetime.start.*fill.*lifetime.end", text)
    assert.no_matches("load", text)
  end)

  it("let stores to other locals merge", function()
    local text = combine [[
      define void @f() {
        %a = alloca i64  %b = alloca i64
        store i16 1, ptr %a
        start %b
        %high = getelementptr i16, ptr %a, i64 1
        store i16 2, ptr %high
        call void @fill(ptr %a, i64 8, i32 0)
        call void @fill(ptr %b, i64 8, i32 0)
        ret void
      }
    ]]
    assert.matches("store i32 131073", text)
  end)
end)
