-- Fixed and calendar windows: a plain integer, whose expiry less the grace is the window's end.
-- rule.size is the end of a window that opens now, or 0 if that is rule.per away.

-- When a charge made now stops counting.
local function stamp_of(rule, now, used, ends)
  if used > 0 then return ends end
  if rule.size > 0 then return rule.size end
  return min(now + rule.per, FOREVER)
end

local function open(key, rule, now)
  local expiry = call('PEXPIRETIME', key)
  local ends = expiry - grace
  if expiry == -1 then -- a key without a TTL would count for ever
    ends = stamp_of(rule, now, 0)
    if not rule.dry then call('PEXPIREAT', key, digits(ends + grace)) end
  elseif expiry == -2 or ends <= now then
    return 0, now
  end
  local used = call('GET', key) + 0
  if used <= 0 then return 0, now end
  return used, ends
end

local function check(rule, now, amount, used, ends)
  if used + amount <= rule.limit then return 0, 0 end
  if amount > rule.limit or ends >= FOREVER then return NEVER, 0 end
  return ends - now, 0
end

local function charge(key, rule, now, amount, used, ends)
  if used == 0 then
    ends = stamp_of(rule, now, 0)
    save(key, format('%d', amount), ends)
    return amount, ends, ends
  end
  if used + amount > MOST then amount = MOST - used end
  return call('INCRBY', key, amount == 1 and '1' or format('%d', amount)), ends, ends
end

local function amend(key, rule, now, delta, used, ends, _, _, stamp)
  if used == 0 or ends ~= stamp then return used, ends, stamp end
  if used + delta > 0 then return charge(key, rule, now, delta, used, ends) end
  call('DEL', key)
  return 0, now, stamp
end

return { open = open, check = check, charge = charge, amend = amend, stamp = stamp_of, is_window = true }
