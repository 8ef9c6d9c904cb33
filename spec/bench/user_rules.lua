-- The text of a script with `count` rules, written out one by one. They are true, their roots are
-- the commonest opcodes, and each has constants of its own, so that real code comes near many of
-- them and hardly any fires.

-- `K` and `L` stand for the constants.
local bodies = {
  "add(mul(x, K), mul(x, L)) => mul(x, K + L)",
  "add(sub(x, K), #c) when c == L => add(x, L - K)",
  "band(bor(x, K), #m) when m & K == m and m > L => m",
  "bor(band(x, K), band(x, L)) => band(x, K | L)",
  "bxor(bxor!(x, K), #c) when c > L => bxor(x, c ~ K)",
  "shl(mul!(x, K), #s) when s < 8 and width(x) > 16 => mul(x, K << s)",
  "lshr(band(x, K), #s) when s < width(x) and K >> s == 0 => 0",
  "eq(add(x, K), L) => eq(x, L - K)",
  "select(eq(x, K), K, x) => x",
  "zext(band(trunc(x), K)) when width(x) == 64 => resize(zext, band(x, K))",
  "sub(add(x, K), add(y, L)) => add(sub(x, y), K - L)",
  "l:load(ptradd(ptradd(p, K), L)) when l.plain => load{from = l}(ptradd(p, K + L))",
}

return function(count)
  local rules = {}
  for index = 1, count do
    local constants = { K = 70001 + 6 * index, L = 90001 + 10 * index }
    local body = bodies[index % #bodies + 1]:gsub("[KL]", constants)
    rules[index] = ('rule "user-%d" [[ %s ]]\n'):format(index, body)
  end
  return table.concat(rules)
end
