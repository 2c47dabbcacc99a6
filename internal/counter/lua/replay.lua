-- Adds a charge that was made elsewhere at the time `at`, and stamped there. It counts only where it did there: in
-- its own window, or until its own end. Returns used, ends and its stamp here.
return function(key, rule, now, amount, member, stamp, at)
  local algorithm = rule.algorithm
  if rule.base.is_window then
    -- A call that came late was charged to a window that opened after its own time.
    at = max(at, min(now, stamp - 1))
    rule = setmetatable({ size = stamp }, { __index = rule })
  end
  local used, ends, state = algorithm.open(key, rule, at)
  local overtaken = used > 0 and ends > stamp
  if overtaken and algorithm.insert then return algorithm.insert(key, at, amount, used, ends, state, stamp) end
  if overtaken and stamp <= now then return used, ends, stamp end
  return algorithm.charge(key, rule, at, amount, used, ends, state, member)
end
