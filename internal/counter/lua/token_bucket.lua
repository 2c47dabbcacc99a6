-- A token bucket: the meter's level is the tokens that are missing. rule.size is the burst.
local meter = need('meter')
local bucket = { open = meter.open, charge = meter.charge, drains = true }

function bucket.check(rule, now, amount, used, ends, level)
  local target = rule.size - amount
  if used <= target then return 0, 0 end
  if target < 0 or ends >= FOREVER then return NEVER, 0 end
  local wait = meter.until_level(rule, now, target, used, ends, level)
  if wait > rule.max_wait then return wait - rule.max_wait, 0 end
  return 0, wait
end

function bucket.amend(key, rule, now, delta, used, ends, level, _, stamp)
  if delta > 0 then return meter.charge(key, rule, now, delta, used, ends, level) end
  if used == 0 or stamp <= level.at then return used, ends, stamp end
  return meter.give_back(key, rule, now, -delta, level, stamp)
end

return bucket
