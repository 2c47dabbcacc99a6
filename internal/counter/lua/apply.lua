-- Carries out any verb but TAKE, and returns the outcome, amount and stamp. `value` is what a PUT writes.
local FORCE, AMEND, CLEAR, PUT, REPLAY = 1, 3, 4, 5, 6

-- Empties a counter, and leaves a marker until its charges would have ended, so that no refund of
-- one of them is taken from a later charge.
local function clear(key, marker, era)
  local expiry = call('PEXPIRETIME', key)
  if call('DEL', key) == 1 and expiry > 0 then
    call('SET', marker, digits(era), 'PXAT', digits(max(expiry, call('PEXPIRETIME', marker))))
  end
end

return function(key, marker, rule, now, amount, member, stamp, era, at, value)
  local verb, algorithm = rule.verb, rule.algorithm
  if verb == PUT then
    if value == '' then call('DEL', key) else save(key, value, stamp) end
    return outcome(0, now, 0, 0, 0, 0, 0)
  end
  if verb == CLEAR then clear(key, marker, era) end
  local current = marker and tonumber(call('GET', marker) or '0') or 0
  local used, ends, state = algorithm.open(key, rule, now)
  if verb == FORCE and amount > 0 then
    used, ends, stamp = algorithm.charge(key, rule, now, amount, used, ends, state, member)
  elseif verb == REPLAY and amount > 0 then
    used, ends, stamp = need('replay')(key, rule, now, amount, member, stamp, at)
  elseif verb == AMEND and amount ~= 0 and (current == 0 or current == era or amount > 0 and algorithm.drains) then
    used, ends, stamp = algorithm.amend(key, rule, now, amount, used, ends, state, member, stamp)
  else
    amount = 0
  end
  return outcome(used, ends, amount, stamp, verb == AMEND and era or current, 0, 0), amount, stamp
end
