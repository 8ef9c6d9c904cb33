---@meta
-- What the JIT and the interpreter give.

---@class ldag.JitOptions
---@field symbols? table<string, function|ldag.Pointer|string|integer|lightuserdata> externals
---@field libraries? string[] shared libraries, which are searched before the process
---@field into? ldag.Code a program from `ldag.program`, which the module joins
---@field perf_map? boolean name the functions to perf; by default, if LDAG_PERF_MAP is 1
---@field perf_lines? boolean name each source line instead; by default, if LDAG_PERF_MAP is "lines"

---Compiled code. It has a function for each function that is not internal, and an `ldag.Pointer`
---for each such variable.
---@class ldag.Code
---@field [string] any
local Code = {}

---Runs the destructors and frees the memory. `<close>` and the collector do the same.
function Code:close() end

---@alias ldag.ScalarType "i1"|"i8"|"i16"|"i32"|"i64"|"u8"|"u16"|"u32"|"u64"|"float"|"double"|"ptr"

---An address. Where its bounds are known, it checks them and keeps the memory alive.
---@class ldag.Pointer
---@operator add(integer): ldag.Pointer
---@operator len: integer
local Pointer = {}

---@param type ldag.ScalarType
---@param offset? integer in bytes
---@return any
function Pointer:read(type, offset) end

---@param type ldag.ScalarType
---@param value any
---@param offset? integer in bytes
function Pointer:write(type, value, offset) end

---@param length? integer by default, up to the first zero
---@return string
function Pointer:string(length) end

---@return integer
function Pointer:address() end

---@class ldag.InterpreterOptions
---@field after? string run the graph as this pass leaves it
---@field symbols? table<string, function> the externals that may be called
---@field steps? integer give up after this many
---@field choice? integer the word that arbitrary values are cut from
---@field raw? boolean a lane of up to 64 bits is an integer of its bits

---Its variables keep their values from one call to the next.
---@class ldag.Interpreter
local Interpreter = {}

---Undefined behaviour gives `nil` and a message.
---@param name string
---@param ... any
---@return any ...
function Interpreter:call(name, ...) end

---How often the last call took an arbitrary value.
---@return integer
function Interpreter:choices() end

---After a call: a number for each byte, `ldag.poison`, or false where nothing was written.
---@param memory ldag.Pointer|string a buffer, or the name of a variable
---@return (integer|userdata|false)[]
function Interpreter:bytes(memory) end

function Interpreter:close() end

---@class ldag.SymbolOptions
---@field weak? boolean
---@field visibility? "default"|"hidden"|"protected"

---@class ldag.CalleeOptions: ldag.SymbolOptions
---@field cold? boolean
---@field noreturn? boolean
---@field pure? boolean it returns, and writes no memory but its own

---@class ldag.ExternalOptions: ldag.CalleeOptions
---@field thread_local? boolean of a variable

---@class ldag.FunctionOptions: ldag.CalleeOptions
---@field internal? boolean
---@field section? string
---@field inline? boolean
---@field noinline? boolean
---@field cpu? string such as "pwr9"

---@class ldag.DataOptions: ldag.SymbolOptions
---@field constant? boolean
---@field internal? boolean
---@field section? string
---@field thread_local? boolean
---@field align? integer

---@class ldag.Module
local Module = {}

---Compiles the module into the memory of this process, and runs its constructors.
---@param options? ldag.JitOptions
---@return ldag.Code?, string?
function Module:jit(options) end

---Runs one function by the reference semantics. Undefined behaviour gives `nil` and a message.
---@param name string
---@param ... any
---@return any ...
function Module:interpret(name, ...) end

---@param options? ldag.InterpreterOptions
---@return ldag.Interpreter?, string?
function Module:interpreter(options) end

---Defines a function, and gives it and its parameters.
---@param name string
---@param result? ldag.Results
---@param parameters? ldag.Parameters
---@param options? ldag.FunctionOptions
---@return ldag.Graph, ldag.Node ...
function Module:func(name, result, parameters, options) end

---Declares a function that is defined elsewhere, or later; with only a name, a variable.
---@param name string
---@param result? ldag.Results
---@param parameters? ldag.Parameters
---@param options? ldag.ExternalOptions
---@return ldag.Symbol
function Module:external(name, result, parameters, options) end

---Defines a variable.
---@param name string
---@param contents string|integer|ldag.Layout|any[] its bytes; a size or a type, for zeros; or a list
---@param options? ldag.DataOptions
---@return ldag.Symbol
function Module:data(name, contents, options) end

---A constant C string.
---@param text string
---@return ldag.Symbol
function Module:string(text) end

---@param name string
---@return ldag.Symbol?
function Module:symbol(name) end

---@return ldag.Symbol[]
function Module:symbols() end

---The symbols that have a body.
---@return ldag.Symbol[]
function Module:functions() end

---In a pass or a walker: the graph of a function. Only a pass over the module can change it.
---@param named string|ldag.Symbol
---@return ldag.Graph?
function Module:body(named) end
