-- Shapes of exception handling that a front end seldom makes, and those that are wrong.
local ldag = require "ldag"
local toolchain = require "spec.support.toolchain"

local prelude = [[
@_ZTIi = external constant ptr
@_ZTIl = external constant ptr
@line = constant [5 x i8] c"%ld\0A\00"
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr) nounwind
declare void @__cxa_end_catch() nounwind
declare i32 @printf(ptr, ...) nounwind
declare i32 @llvm.eh.typeid.for.p0(ptr)
define void @show(i64 %n) nounwind noinline {
  call i32 (ptr, ...) @printf(ptr @line, i64 %n)
  ret void
}
; Gives twice a number that is not negative, and throws any other as a long.
define i64 @twice(i64 %n) noinline {
  %fails = icmp slt i64 %n, 0
  br i1 %fails, label %throw, label %done
throw:
  %e = call ptr @__cxa_allocate_exception(i64 8)
  store i64 %n, ptr %e
  call void @__cxa_throw(ptr %e, ptr @_ZTIl, ptr null)
  unreachable
done:
  %r = add i64 %n, %n
  ret i64 %r
}
define i64 @caught(ptr %e) nounwind noinline {
  %p = call ptr @__cxa_begin_catch(ptr %e)
  %n = load i64, ptr %p
  call void @__cxa_end_catch()
  ret i64 %n
}
]]

local function with_personality(ir)
  return (ir:gsub("HANDLES", "personality ptr @__gxx_personality_v0"))
end

-- Each case defines @f, and lists arguments with their results.
local cases = {
  ["a pad that heads a loop, and catches its own call"] = {
    [[
    define i64 @f(i64 %n) HANDLES {
    entry:
      %first = invoke i64 @twice(i64 %n) to label %done unwind label %pad
    pad:
      %tries = phi i64 [ 100, %entry ], [ %more, %pad ]
      %all = landingpad { ptr, i32 } catch ptr null
      %e = extractvalue { ptr, i32 } %all, 0
      %old = call i64 @caught(ptr %e)
      %next = add i64 %old, 2
      %more = add i64 %tries, 100
      %again = invoke i64 @twice(i64 %next) to label %done unwind label %pad
    done:
      %r = phi i64 [ %first, %entry ], [ %again, %pad ]
      %extra = phi i64 [ 0, %entry ], [ %tries, %pad ]
      %sum = add i64 %r, %extra
      ret i64 %sum
    }]],
    { [4] = 8, [-1] = 102, [-6] = 300 },
  },
  ["a call that returns to the top of its own block"] = {
    [[
    define i64 @f(i64 %n) HANDLES {
    entry:
      br label %loop
    loop:
      %x = phi i64 [ %n, %entry ], [ %y, %loop ]
      %count = phi i8 [ 0, %entry ], [ %more, %loop ]
      %more = add i8 %count, 1
      %y = invoke i64 @twice(i64 %x) to label %loop unwind label %pad
    pad:
      %all = landingpad { ptr, i32 } catch ptr @_ZTIl
      %e = extractvalue { ptr, i32 } %all, 0
      call i64 @caught(ptr %e)
      %r = zext i8 %more to i64
      ret i64 %r
    }]],
    { [1] = 64, [1 << 60] = 4 },
  },
  ["phis of every type in a pad, and results that go through memory"] = {
    [[
    define [12 x i64] @many(i64 %n) noinline {
      %r = call i64 @twice(i64 %n)
      %a = insertvalue [12 x i64] zeroinitializer, i64 %r, 11
      ret [12 x i64] %a
    }
    define i64 @f(i64 %n) HANDLES {
    entry:
      %odd = trunc i64 %n to i1
      %list = invoke [12 x i64] @many(i64 %n) to label %next unwind label %pad
    next:
      %r = extractvalue [12 x i64] %list, 11
      %less = sub i64 %r, 10
      %real = sitofp i64 %r to double
      %lanes = insertelement <3 x i64> <i64 1, i64 2, i64 3>, i64 %r, i32 2
      %mask = icmp ugt <3 x i64> %lanes, <i64 3, i64 3, i64 3>
      %wide = sext i64 %less to i256
      %s = invoke i64 @twice(i64 %less) to label %done unwind label %pad
    pad:
      %p1 = phi i1 [ %odd, %entry ], [ true, %next ]
      %p2 = phi double [ 0.5, %entry ], [ %real, %next ]
      %p3 = phi <3 x i1> [ zeroinitializer, %entry ], [ %mask, %next ]
      %p4 = phi i256 [ 0, %entry ], [ %wide, %next ]
      %p5 = phi ptr [ getelementptr (i8, ptr @line, i64 1), %entry ], [ @line, %next ]
      %all = landingpad { ptr, i32 } catch ptr @_ZTIl
      %e = extractvalue { ptr, i32 } %all, 0
      call i64 @caught(ptr %e)
      %q1 = select i1 %p1, i64 1000, i64 2000
      %q2 = fptosi double %p2 to i64
      %last = extractelement <3 x i1> %p3, i32 2
      %q3 = select i1 %last, i64 10000, i64 0
      %top = ashr i256 %p4, 200
      %q4 = trunc i256 %top to i64
      %byte = load i8, ptr %p5
      %q5 = zext i8 %byte to i64
      %a = add i64 %q1, %q2
      %b = add i64 %a, %q3
      %c = add i64 %b, %q4
      %d = add i64 %c, %q5
      br label %done
    done:
      %result = phi i64 [ %s, %next ], [ %d, %pad ]
      ret i64 %result
    }]],
    { [7] = 8, [-2] = 2108, [-1] = 1108, [2] = 11040 },
  },
  ["a callee's cleanup and its unmatched catch, inlined into a handler"] = {
    [[
    define internal i64 @inner(i64 %n, ptr %log) alwaysinline HANDLES {
    entry:
      %a = call i64 @twice(i64 %n)
      store i64 100, ptr %log
      %less = sub i64 %a, 10
      %b = invoke i64 @twice(i64 %less) to label %done unwind label %pad
    done:
      ret i64 %b
    pad:
      %all = landingpad { ptr, i32 } cleanup catch ptr @_ZTIi
      %selector = extractvalue { ptr, i32 } %all, 1
      %id = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIi)
      %mine = icmp eq i32 %selector, %id
      %mark = select i1 %mine, i64 -1, i64 200
      store i64 %mark, ptr %log
      resume { ptr, i32 } %all
    }
    define i64 @f(i64 %n) HANDLES {
    entry:
      %log = alloca i64
      store i64 50, ptr %log
      %r = invoke i64 @inner(i64 %n, ptr %log) to label %done unwind label %pad
    done:
      ret i64 %r
    pad:
      %kept = phi i64 [ %n, %entry ]
      %all = landingpad { ptr, i32 } catch ptr @_ZTIl
      %e = extractvalue { ptr, i32 } %all, 0
      %selector = extractvalue { ptr, i32 } %all, 1
      %id = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIl)
      %mine = icmp eq i32 %selector, %id
      %thrown = call i64 @caught(ptr %e)
      %logged = load i64, ptr %log
      %a = add i64 %thrown, %logged
      %b = add i64 %a, %kept
      %result = select i1 %mine, i64 %b, i64 0
      ret i64 %result
    }]],
    { [8] = 12, [-3] = 44, [1] = 193 },
  },
  ["an inlined callee whose dynamic alloca an exception passes"] = {
    [[
    define internal void @inner(i64 %n) alwaysinline {
      %room = alloca i8, i64 %n
      store volatile i8 1, ptr %room
      call i64 @twice(i64 -1)
      ret void
    }
    define i64 @f(i64 %n) HANDLES {
    entry:
      br label %loop
    loop:
      %round = phi i64 [ 0, %entry ], [ %next, %pad ]
      invoke void @inner(i64 %n) to label %done unwind label %pad
    pad:
      %all = landingpad { ptr, i32 } catch ptr null
      %e = extractvalue { ptr, i32 } %all, 0
      call i64 @caught(ptr %e)
      %next = add i64 %round, 1
      %again = icmp ult i64 %next, 100
      br i1 %again, label %loop, label %done
    done:
      ret i64 %round
    }]],
    { [1 << 20] = 99 },
  },
}

local function check(target, ir, results, options)
  local calls, expected = {}, {}
  for argument, result in pairs(results) do
    local call = "%%r%d = call i64 @f(i64 %d) noinline\ncall void @show(i64 %%r%d)\n"
    table.insert(calls, call:format(#calls, argument, #calls))
    table.insert(expected, result .. "\n")
  end
  local main = ("\ndefine i32 @main() {\n%s ret i32 0\n}"):format(table.concat(calls))
  local object = toolchain.compile(target, prelude .. with_personality(ir) .. main, options)
  local program = toolchain.link(target, { object, "-l:libstdc++.so.6" })
  assert.equal(table.concat(expected), toolchain.output(toolchain.execute(target, program)))
end

describe("exceptions work with", function()
  for title, case in pairs(cases) do
    for _, target in ipairs(toolchain.all_target_names) do
      it(title .. " on " .. target, function()
        check(target, case[1], case[2], { "-O2" })
        if target == "x86-64" then check(target, case[1], case[2], { "-O0" }) end
      end)
    end
  end
end)

describe("a program's own personality", function()
  -- It stops the first exception that passes, and reports it.
  local driver = [[
    #include <stdio.h>
    #include <stdlib.h>
    #include <unwind.h>
    _Unwind_Reason_Code own(int version, _Unwind_Action actions, _Unwind_Exception_Class kind,
                            struct _Unwind_Exception *exception, struct _Unwind_Context *context) {
      printf("%d %d", (int)kind, *(unsigned char *)_Unwind_GetLanguageSpecificData(context));
      exit(0);
    }
    void raise_seven(void) {
      static struct _Unwind_Exception exception = {7};
      _Unwind_RaiseException(&exception);
    }
  ]]
  local ir = [[
    declare i32 @own(...)
    declare void @raise_seven()
    define i32 @main() personality ptr @own {
      call void @raise_seven()
      ret i32 1
    }]]
  it("is called even where the function has no pad", function()
    assert.equal("7 255", toolchain.run_ir("x86-64", ir, driver))
  end)
end)

describe("branch protection", function()
  local ir = with_personality [[
    declare i32 @__gxx_personality_v0(...)
    declare void @g()
    define void @f() HANDLES {
      invoke void @g() to label %done unwind label %pad
    done:
      ret void
    pad:
      %all = landingpad { ptr, i32 } cleanup
      resume { ptr, i32 } %all
    }
    !llvm.module.flags = !{!0}
    !0 = !{i32 8, !"FLAG", i32 1}
  ]]
  for target, words in pairs {
    ["x86-64"] = { flag = "cf-protection-branch", mark = "endbr64" },
    aarch64 = { flag = "branch-target-enforcement", mark = "bti j" },
  } do
    it("marks each pad on " .. target, function()
      local module = assert(ldag.new { target = target }:parse((ir:gsub("FLAG", words.flag))))
      local listing = assert(module:assembly())
      local pad = listing:match "\t.4byte %S+, %S+, ([%w._]+)%-"
      assert.matches(pad .. ":\n\t" .. words.mark .. "\n", listing, 1, true)
    end)
  end
end)

describe("the reader refuses", function()
  local call = "%r = invoke i64 @twice(i64 1) to label %done unwind label %pad\n"
  local done, pad = "done: ret i64 %r\n", "pad: %all = landingpad { ptr, i32 } cleanup\n"
  for words, body in pairs {
    ["which is no landing pad"] = call .. done .. "pad: ret i64 0",
    ["only unwinding may enter"] = call .. "done: br label %pad\n" .. pad .. "ret i64 0",
    ["may have unwound"] = call .. done .. pad .. "ret i64 %r",
    ["once the call of block 1 has returned"] = call .. done .. pad .. "br label %done",
    ["must come first"] = call .. done .. pad .. "landingpad { ptr, i32 } cleanup ret i64 0",
    ["'cleanup', 'catch' or 'filter'"] = call .. done .. "pad: landingpad { ptr, i32 } ret i64 0",
    ["{ ptr, i32 }"] = call .. done .. "pad: landingpad i32 cleanup ret i64 0",
    ["a filter takes an array"] = call .. done .. pad .. "filter ptr null ret i64 0",
    ["the address of a symbol"] = call .. done .. pad .. "catch i64 3 ret i64 0",
    ["Windows exception handling"] = call .. done .. "pad: cleanuppad within none []",
  } do
    it("with: " .. words, function()
      local ir = prelude .. with_personality "define i64 @f() HANDLES {\n" .. body .. "\n}"
      local _, message = ldag.new():parse(ir, "in.ll")
      assert.matches("^in%.ll:%d+:%d+: ", message)
      assert.matches(words, message, 1, true)
    end)
  end

  it("a pad in a function that has no personality", function()
    local ir = prelude .. "define i64 @f() {\n" .. call .. done .. pad .. "ret i64 0\n}"
    assert.matches("needs a personality", select(2, ldag.new():parse(ir, "in.ll")))
  end)
end)
