-- `make cross-jit` makes the same calls on the other targets.
describe("calls between Lua and compiled code", function()
  it("carry every value of random signatures", function()
    assert.equal(100, require "spec.cross.calls"(100))
  end)
end)
