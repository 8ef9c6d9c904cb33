-- Errors that are the user's to mend. They carry a tag, so that a fault of ldag's own is not taken
-- for one and keeps its traceback.

local failure = {}

local Failure = {
  __tostring = function(self)
    return self.message
  end,
}

---@param message string
---@return table
function failure.new(message)
  return setmetatable({ message = message }, Failure)
end

---Ends the command with this message and status 1.
---@param message string
---@return any never
function failure.raise(message)
  error(failure.new(message))
end

---Like `assert`, for a function that gives `nil, message`.
---@generic T
---@param value T?
---@param message? string
---@return T
function failure.check(value, message)
  if not value then failure.raise(tostring(message)) end
  return value
end

---@param problem any
---@return boolean
function failure.is(problem)
  return getmetatable(problem) == Failure
end

return failure
