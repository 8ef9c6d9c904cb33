local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local function listing(target, ir)
  return assert(assert(ldag.new({ target = target }):parse(ir, "in.ll")):assembly())
end

local function optimized(ir)
  return assert(assert(ldag.new():parse(ir, "in.ll")):combine())
end

-- The ways from IR to an object. What holds for one must hold for all.
local routes = {
  ["an object"] = toolchain.compile,
  ["a listing"] = function(target, ir)
    local source, object = toolchain.file(".s", listing(target, ir)), toolchain.temporary ".o"
    toolchain.run { toolchain.tool(target, "as"), "--fatal-warnings", source, "-o", object }
    return object
  end,
  ["the output of opt"] = function(target, ir)
    return toolchain.llc(target, optimized(ir))
  end,
}

local function run(target, inputs)
  return toolchain.execute(target, toolchain.link(target, inputs))
end

local function output(target, inputs)
  return toolchain.output(run(target, inputs))
end

local function sections(object)
  return toolchain.run { "readelf", "--wide", "--sections", "--section-groups", object }
end

local count_entries = toolchain.file(
  ".c",
  [[
  #include <stdio.h>
  extern int __start_registry[] __attribute__((weak)), __stop_registry[] __attribute__((weak));
  int main(void) { printf("%d", (int)(__stop_registry - __start_registry)); }
]]
)
local collecting = { "-Wl,--gc-sections,-z,start-stop-gc" }

local inline_function = [[
  $pick = comdat any
  $state = comdat any
  @state = linkonce_odr global i32 0, comdat
  @llvm.global_ctors = appending global [1 x { i32, ptr, ptr }]
    [{ i32, ptr, ptr } { i32 65535, ptr @start, ptr @state }]
  declare i32 @putchar(i32)
  define internal void @start() comdat($state) {
    call i32 @putchar(i32 83)
    store i32 48, ptr @state
    ret void
  }
  define linkonce_odr void @pick(i32 %which) comdat {
    switch i32 %which, label %e [i32 0, label %a i32 1, label %b i32 2, label %c i32 3, label %d
                                 i32 4, label %a i32 5, label %c]
  a: call i32 @putchar(i32 97)
    br label %b
  b: call i32 @putchar(i32 98)
    br label %c
  c: call i32 @putchar(i32 99)
    br label %d
  d: %digit = load i32, ptr @state
    call i32 @putchar(i32 %digit)
    br label %e
  e: ret void
  }
]]

for _, target in ipairs(toolchain.target_names) do
  for route, compile in pairs(routes) do
    describe(("in %s for %s,"):format(route, target), function()
      it("a retained variable outlives the collection of sections, and no other does", function()
        local object = compile(
          target,
          [[
          @kept = internal constant i32 1, section "registry"
          @lost = internal constant i32 2, section "registry"
          @plain = internal global i32 3
          @llvm.used = appending global [3 x ptr] [ptr @kept, ptr @plain, ptr @code]
          @llvm.compiler.used = appending global [1 x ptr] [ptr @lost]
          define internal void @code() { ret void }
        ]]
        )
        local program = toolchain.link(target, { object, count_entries, collecting })
        assert.equal("1", toolchain.output(toolchain.execute(target, program)))
        assert.matches(" t code\n.* d plain\n", toolchain.run { "nm", program })
      end)

      it("the linker keeps one copy of a comdat, or all that are nodeduplicate", function()
        for kind, count in pairs { any = "2", nodeduplicate = "4" } do
          local object = compile(
            target,
            ([[
            $"a b" = comdat %s
            @first = internal global i32 1, section "registry", comdat($"a b")
            @second = private global i32 1, section "registry", comdat($"a b")
          ]]):format(kind)
          )
          assert.equal(count, output(target, { object, object, count_entries }))
        end
      end)

      it("a comdat takes its jump table and its constructor with it", function()
        local object = compile(target, inline_function)
        local main = toolchain.file(".c", "void pick(int); int main(void) { pick(1); pick(3); }")
        for _, linker in ipairs { "bfd", target ~= "riscv64" and "gold" or nil } do
          assert.equal("Sbc00", output(target, { object, object, main, "-fuse-ld=" .. linker }))
        end
      end)

      it("an associated variable lives as long as the other", function()
        local object = compile(
          target,
          [[
          @live = internal global i32 1, section "one"
          @dead = internal global i32 1, section "two"
          @a = internal global i32 1, section "registry", !associated !0
          @b = internal global [2 x i32] [i32 1, i32 2], section "registry", !associated !1
          @llvm.used = appending global [1 x ptr] [ptr @live]
          !0 = !{ptr @live}
          !1 = !{ptr @dead}
        ]]
        )
        assert.equal("1", output(target, { object, count_entries, collecting }))
      end)

      it("libraries and options for the linker have their sections", function()
        local object = compile(
          target,
          [[
          !llvm.dependent-libraries = !{!0, !1}
          !llvm.linker.options = !{!2}
          !0 = !{!"m"}
          !1 = !{!"a\22b"}
          !2 = !{!"key", !"value"}
        ]]
        )
        local dump = toolchain.run {
          { "llvm-readobj-22", "--dependent-libraries", "--elf-linker-options", object },
        }
        assert.matches('DependentLibs %[%s+m%s+a"b%s+%]', dump)
        assert.matches("key: value", dump)
      end)

      it("the section pragma places each kind of symbol", function()
        local source = [[
          #pragma clang section bss="zeros" data="written" rodata="fixed" relro="moved" text="code"
          int a, b = 1; const int c = 2; int *const d = &b; _Thread_local int e; void f(void) {}
        ]]
        for _, compiler in ipairs(toolchain.compilers) do
          local object = compile(target, toolchain.clang(target, source, { "-O1" }, compiler))
          local symbols = toolchain.run { toolchain.tool(target, "objdump"), "-t", object }
          local homes =
            { a = "zeros", b = "written", c = "fixed", d = "moved", e = ".tbss", f = "code" }
          -- llc 22 has forgotten how clang 14 names the section of a function.
          if compiler == "clang" and route == "the output of opt" then homes.f = nil end
          for name, home in pairs(homes) do
            assert.equal(home, symbols:match("(%S+)\t[^\n]* " .. name .. "\n"))
          end
          assert.matches("zeros +NOBITS", sections(object))
        end
      end)

      it("a call through a pointer of the wrong type traps under -fsanitize=function", function()
        local source = [[
          int f(long x) { return x; }
          int g(int x) { return x; }
          int (*volatile pointers[])(int) = {g, (int (*)(int))f};
          int main(int count, char **words) { return pointers[count - 1](7); }
        ]]
        local flags = { "-O1", "-fsanitize=function", "-fsanitize-trap=function" }
        local program =
          toolchain.link(target, { compile(target, toolchain.clang(target, source, flags)) })
        assert.equal(7, toolchain.execute(target, program).status)
        assert.is_true(toolchain.execute(target, program, { "wrong" }).status > 128)
      end)
    end)
  end

  describe("on " .. target, function()
    local function compile(source, flags)
      local ir = toolchain.clang(target, source, flags)
      return toolchain.ldag({ "compile", "-", "-S" }, ir)
    end
    local marked = [[
      __attribute__((error("too small"))) void bad(void);
      __attribute__((warning("unwise"))) void poor(void);
    ]]

    it("a call that is marked is an error or gets a warning", function()
      local failed, warned =
        compile(marked .. "void f(void) { bad(); }"), compile(marked .. "void f(void) { poor(); }")
      assert.equal(1, failed.status)
      assert.matches("^<stdin>:%d+:%d+: in @f: call to @bad.*: too small\n$", failed.errors)
      assert.equal(0, warned.status)
      assert.matches("^<stdin>:%d+:%d+: warning: in @f: call to @poor.*: unwise\n$", warned.errors)
    end)

    it("nothing is said of such a call that is optimised away, or of an address", function()
      local source = "void *f(void) { int size = 8; if (size < 4) { bad(); poor(); } return bad; }"
      local result = compile(marked .. source, "O0")
      assert.same({ 0, "" }, { result.status, result.errors })
    end)

    it("a frame past -Wframe-larger-than gets a warning", function()
      local function warnings(size)
        local ir = [[
          define void @f(ptr %%g) "warn-stack-size"="1000" {
            %%buffer = alloca [%d x i8]
            call void %%g(ptr %%buffer)
            ret void
          }
        ]]
        return toolchain.ldag({ "compile", "-", "-S", "--target", target }, ir:format(size)).errors
      end
      assert.matches("warning: in @f: .* 1001 bytes", warnings(1001))
      assert.equal("", warnings(1000))
    end)

    it("calls that are nomerge stay apart", function()
      local ir = [[
        declare void @g() CALLEE
        declare void @h()
        declare void @one()
        declare void @two()
        define void @f(i1 %c) optsize {
          br i1 %c, label %a, label %b
        a: call void @one()
          call void @g() SITE
          call void @h()
          br label %end
        b: call void @two()
          call void @g() SITE
          call void @h()
          br label %end
        end: ret void
        }
      ]]
      local function calls(callee, site)
        local text = listing(target, ir:gsub("%u+", { CALLEE = callee, SITE = site }))
        return select(2, text:gsub("%sg[@\n]", ""))
      end
      assert.same({ 1, 2, 2 }, { calls("", ""), calls("nomerge", ""), calls("", "nomerge") })
    end)

    it("a struct of one float or double is passed as gcc passes it", function()
      local types = "typedef struct { double x; } D; typedef struct { float x; } F;"
        .. "D scale(D, int, F); F half(F); double add(int, ...);"
      local ir = toolchain.clang(
        target,
        types .. "D scale(D d, int n, F f) { return (D){d.x * n + half(f).x + add(2, d, f)}; }"
      )
      local driver = types
        .. [[
        #include <stdarg.h>
        #include <stdio.h>
        F half(F f) { return (F){f.x / 2}; }
        double add(int n, ...) {
          va_list list;
          va_start(list, n);
          double d = va_arg(list, D).x;
          return 100 * d + 1000 * va_arg(list, F).x;
        }
        int main(void) { printf("%g", scale((D){1.5}, 4, (F){3}).x); }
      ]]
      assert.equal("3157.5", toolchain.run_ir(target, ir, (driver:gsub(";%s+#", ";\n#"))))
    end)

    it("a personality without a landing pad needs nothing", function()
      local ir = [[
        declare i32 @ROUTINE(...)
        declare i32 @putchar(i32) HINT
        define i32 @main() personality ptr @ROUTINE {
          call i32 @putchar(i32 65)
          ret i32 0
        }
      ]]
      local function with(routine, hint)
        return (ir:gsub("%u+", { ROUTINE = routine, HINT = hint }))
      end
      assert.equal("A", toolchain.run_ir(target, with("__gxx_personality_v0", "")))
      assert.equal("A", toolchain.run_ir(target, with("own", "nounwind")))
    end)
  end)
end

describe("a feature that is switched off", function()
  local function code(attributes)
    local ir = "define i64 @f(i64 %%a, i64 %%b) %s {\n %%r = urem i64 %%a, %%b\n ret i64 %%r }"
    return listing("ppc64le", ir:format(attributes))
  end

  it("takes the code back to the processor before, unless it is switched on again", function()
    local features = '"target-cpu"="pwr9" "target-features"="%s"'
    assert.matches("modud", code(features:format "-power9-vector,+power9-vector"))
    assert.equal(code "", code(features:format "+altivec,-power9-vector"))
  end)

  it("is refused where a processor lacks it", function()
    assert.error_matches(function()
      code '"target-cpu"="pwr7"'
    end, "in%.ll:1:12: the processor pwr7")
  end)
end)

describe("an object for x86-64", function()
  for _, route in ipairs { "an object", "a listing" } do
    it("states the protection of control flow in " .. route, function()
      for option, words in pairs { full = "IBT, SHSTK", branch = "IBT", ["return"] = "SHSTK" } do
        local ir = toolchain.clang("x86-64", "int a;", { "-fcf-protection=" .. option })
        local notes = toolchain.run { "readelf", "--notes", routes[route]("x86-64", ir) }
        assert.matches("x86 feature: " .. words .. "\n", notes)
      end
    end)

    it("keeps large variables apart in " .. route, function()
      local source = "char a[11], b[11] = {1}, small[10]; const char c[11] = {1};"
      local ir =
        toolchain.clang("x86-64", source, { "-mcmodel=medium", "-mlarge-data-threshold=10" })
      local found = sections(routes[route]("x86-64", ir))
      for name, flags in pairs { lbss = "WAl", ldata = "WAl", lrodata = "Al", bss = "WA" } do
        assert.equal(flags, found:match(" %." .. name .. " [^\n]* 00 +(%a+)"))
      end
    end)
  end

  it("may have more sections than 16 bits can number #slow", function()
    local lines = {}
    for index = 1, 33000 do
      lines[index] = ("$v# = comdat any @v# = linkonce_odr global i32 #, comdat"):gsub("#", index)
    end
    local object = toolchain.compile("x86-64", table.concat(lines, "\n"))
    local main =
      toolchain.file(".c", "extern int v1, v33000; int main(void) { return v33000 % 251 + v1; }")
    assert.equal(33000 % 251 + 1, run("x86-64", { object, main, "-fuse-ld=gold" }).status)
  end)
end)

describe("opt keeps", function()
  local function normalized(ir)
    return toolchain.run({ "llvm-dis-22" }, toolchain.run({ "llvm-as-22" }, ir))
  end

  -- The attributes of each function and each call of one, and each module flag.
  local function requests_in(ir)
    local found = {}
    ir = normalized(ir)
    local function expand(text)
      return (
        text:gsub("#(%d+)", function(number)
          return ir:match("\nattributes #" .. number .. " = (%b{})")
        end)
      )
    end
    for line in ir:gmatch "[^\n]+" do
      local head = line:match "^de[fc]%a+ [^{]*" or line:match "call [^@\n]*@[^!]*"
      if head and not head:find "@llvm" then
        found[expand(head:gsub(" ?%%[%w.]+", ""):gsub("[, ]+$", ""))] = true
      end
    end
    for number in ir:match("\n!llvm%.module%.flags = !(%b{})"):gmatch "%d+" do
      found[ir:match("\n!" .. number .. " = ([^\n]*)")] = true
    end
    return found
  end

  for _, compiler in ipairs(toolchain.compilers) do
    it("the attributes and module flags of " .. compiler, function()
      local source = [[
        int memcmp(const void *, const void *, unsigned long);
        __attribute__((nonnull, cold, nothrow)) void g(char *);
        __attribute__((malloc, alloc_size(1), warning("no"))) void *get(long);
        __attribute__((pure)) int look(const char *restrict a) { return *a; }
        int f(char *a, char *b, long n) { char x[100000]; g(x); return memcmp(a, get(n), n); }
      ]]
      local flags = { "-O2", "-fno-builtin", "-fstack-clash-protection", "-fcf-protection" }
      local ir = toolchain.clang("x86-64", source, { flags, "-fstack-protector-strong" }, compiler)
      assert.same(requests_in(ir), requests_in(optimized(ir)))
    end)
  end

  it("traps that must stay apart", function()
    local ir = "define void @f() {\ncall void @llvm.ubsantrap(i8 3) %s\nunreachable\n}"
    assert.matches("trap%(%) nomerge", optimized(ir:format "nomerge"))
    assert.not_matches("nomerge", optimized(ir:format ""))
  end)

  it("linkage, comdats and the properties of variables", function()
    local lines = {
      "$a = comdat nodeduplicate",
      "@a = linkonce_odr local_unnamed_addr global [1 x i8] zeroinitializer, comdat, align 1",
      "@b = weak_odr externally_initialized global [1 x i8] zeroinitializer, "
        .. 'code_model "large", no_sanitize_address, align 1',
      '@llvm.compiler.used = appending global [1 x ptr] [ptr @b], section "llvm.metadata"',
    }
    local text = normalized(optimized(table.concat(lines, "\n")))
    for _, line in ipairs(lines) do
      assert.matches(line, text, 1, true)
    end
  end)
end)
