-- What the allocator and the layout promise about the code, read from x86-64 listings.
local toolchain = require "spec.support.toolchain"

-- The instructions and labels that the C source compiles to.
local function listing(source)
  local ir = toolchain.clang("x86-64", source, { "-O2", "-fno-vectorize", "-fno-unroll-loops" })
  local text =
    toolchain.output(toolchain.ldag { "compile", toolchain.file(".ll", ir), "-S", "-o", "-" })
  return (text:gsub("\n\t%.[^\n]*", ""))
end

local function count(text, pattern)
  return select(2, text:gsub(pattern, ""))
end

-- From the first label that a later conditional branch goes back to, up to that branch.
local function first_loop(text)
  for start, label in text:gmatch "()(%.LB[%d_]+):" do
    local _, last = text:find("\tj[^m]%l*\t" .. label:gsub("%.", "%%.") .. "\n", start)
    if last then return text:sub(start, last) end
  end
  error("no loop in:\n" .. text)
end

describe("the code", function()
  it("has no move, constant or jump in a simple loop", function()
    local loop = first_loop(listing [[
      unsigned long hash(const unsigned long *words, const unsigned long *end, unsigned long sum) {
        do sum = (sum ^ *words) * 0x9e3779b97f4a7c15; while (++words != end);
        return sum;
      }
    ]])
    assert.are.equal(0, count(loop, "\tmov") + count(loop, "\tjmp"), loop)
  end)

  it("starts the next loop's variables after a loop, and not inside it", function()
    local loop = first_loop(listing [[
      void fill(volatile int *items) {
        for (long i = 0; i < 500; i++) items[i] = 1;
        for (long i = 0; i < 700; i++) items[i] += 2;
      }
    ]])
    assert.are.equal(0, count(loop, "\txor"), loop)
  end)

  it("spills around a rare call, and not in the loop that makes it", function()
    local text = listing [[
      void rarely(void);
      double sum(const double *items, long count, double scale) {
        double total = 0;
        do {
          total += *items++ * scale;
          if (__builtin_expect(total > 1e9, 0)) rarely();
        } while (--count);
        return total;
      }
    ]]
    assert.are.equal(0, count(first_loop(text), "%(%%rsp%)"), text)
    assert.matches("ret.*%(%%rsp%)\n.*call.*%(%%rsp%), %%xmm", text)
  end)

  it("tests each condition of a branch on its own", function()
    local text = listing [[
      void act(void);
      void both(int a, int b, long c, long d) { if (a < b && c > d) act(); }
    ]]
    assert.are.equal(0, count(text, "\tset"), text)
    assert.are.equal(2, count(text, "\tcmp"), text)
  end)

  it("follows the odds that the source states", function()
    local source = [[
      void first(void), second(void), after(void);
      void choose(int a) {
        if (__builtin_expect_with_probability(a > 3, 1, ODDS)) first(); else second();
        after();
      }
    ]]
    assert.matches("first.*second", listing(source:gsub("ODDS", "0.7")))
    assert.matches("second.*first", listing(source:gsub("ODDS", "0.3")))
  end)

  it("shares the equal ends of paths that give up", function()
    local text = listing [[
      _Noreturn void fail(int, int, int);
      int check(int a, int b, int c) {
        if (a > 9) fail(1, 70, 80);
        if (b > 9) fail(2, 70, 80);
        if (c > 9) fail(3, 70, 80);
        return a + b + c;
      }
    ]]
    assert.are.equal(1, count(text, "call"), text)
  end)

  it("gives each computed goto a jump of its own", function()
    local text = listing [[
      long run(const unsigned char *code, long x) {
        static void *const steps[] = {&&add, &&triple, &&flip, &&stop};
        goto *steps[*code++];
        add: x += 5; goto *steps[*code++];
        triple: x *= 3; goto *steps[*code++];
        flip: x ^= 77; goto *steps[*code++];
        stop: return x;
      }
    ]]
    assert.is_true(count(text, "jmpq\t%*") >= 3, text)
    assert.are.equal(0, count(text, "jmp\t"), text)
  end)
end)
