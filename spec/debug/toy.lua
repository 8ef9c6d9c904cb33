-- Builds a program that crashes, as a front end would from the files program.toy and library.toy.
local ldag = require "ldag"

local function ignore() end

return function(options, is_plain)
  local module = assert(ldag.new(options)):module "toy"
  local function describer(f)
    return setmetatable({}, {
      __index = function(_, method)
        return is_plain and ignore or function(...)
          f[method](f, ...)
        end
      end,
    })
  end

  local f, given, place = module:func("walk", "i32", { "i32", "ptr" })
  local source = describer(f)
  source.location("program.toy", 1)
  local limit, total = f:var(given), f:var("i32", 0)
  source.declare("limit", limit, nil, { parameter = true })
  source.declare("total", total)

  source.location("program.toy", 2, 3)
  local layout = ldag.struct { { "x", "i32" }, ldag.array("u16", 2) }
  local point = f:slot(layout)
  source.declare("point", point, layout)
  source.declare("alias", f:var(point), nil, { points_to = "i32" })
  f:store(f:const("i64", 200 << 48 | 0xfffffff9), point, { align = 4 })
  local body, done = f:block(), f:block()
  f:br(body)

  f:enter(body)
  source.location("program.toy", 3, 5)
  f:set(total, f:add(f:get(total), 10))
  source.begin_scope()
  local shadow = f:var("double", 0.5)
  source.declare("total", shadow)
  source.location("program.toy", 4, 5)
  f:set(shadow, f:fadd(f:get(shadow), 1))
  source.location("program.toy", 5, 5)
  f:set(limit, f:sub(f:get(limit), 1))
  source.end_scope()
  f:br(f:sgt(f:get(limit), 0), body, done)

  f:enter(done)
  source.location("library.toy", 40, 7)
  local loaded = f:load("i32", place, { volatile = true })
  source.location("program.toy", 7, 3)
  f:ret(f:add(f:get(total), loaded))

  f = module:func("main", "i32")
  source = describer(f)
  source.location("program.toy", 11)
  source.location("program.toy", 12, 3)
  f:ret(f:add(f:call(module:symbol "walk", 3, f:const("ptr", 0)), 1))
  return module
end
