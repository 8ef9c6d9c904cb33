-- Examples of what the stock combines do. A title is a rule's name, or else says what happens. A near
-- miss is an input that the rule must leave alone.
local spec = require "ldag.spec"

return function(busted_it, assert)
  local examples = {}

  local function becomes(input, result, options)
    local exactly = { exact = true, target = "ppc64le" }
    for name, value in pairs(options or {}) do
      exactly[name] = value
    end
    assert.combines(input, result, exactly)
  end

  -- After the early phase the function is exactly `result`.
  function examples.example(title, input, result, options)
    busted_it(title, function()
      becomes(input, result, options)
    end)
  end

  -- Other rules may still turn the input into `result`.
  function examples.near_miss(title, input, result, options)
    examples.example(title .. ", a near miss", input, result or input, options)
  end

  -- After the late phase, the function has an outcome that matches the pattern.
  function examples.late(title, target, input, pattern)
    busted_it(title, function()
      assert.combines(input, pattern, { target = target, after = "late" })
    end)
  end

  -- An example whose address depends on the byte order. `result` has `OFFSET` for that address. The
  -- function must also give the same value before and after, in both orders.
  function examples.ordered(title, input, result, little, big)
    for order, offset in pairs { little = little, big = big } do
      busted_it(("%s, %s-endian"):format(title, order), function()
        local options = { big_endian = order == "big" }
        becomes(
          input,
          (result:gsub("OFFSET", offset == 0 and "p" or ("ptradd(p, %d)"):format(offset))),
          options
        )
        local module, bytes =
          spec.module(input, options),
          "\x81\x92\xa3\xb4\xc5\xd6\xe7\xf8\x19\x2a\x3b\x4c\x5d\x6e\x7f\x80"
        local arguments = input:find "q<ptr>" and { bytes, bytes:reverse() } or { bytes }
        local values = {}
        for _, after in ipairs { "read", "early" } do
          values[after] = module:interpreter({ after = after }):call("f", table.unpack(arguments))
        end
        assert.equal("integer", math.type(values.read))
        assert.equal(values.read, values.early)
      end)
    end
  end

  return examples
end
