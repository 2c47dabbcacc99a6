-- A leaky bucket: the meter's level is the turns ahead of the next request. rule.size is the queue.
local meter = need('meter')
local bucket = { open = meter.open, charge = meter.charge, drains = true }

function bucket.check(rule, now, _, used, ends, level)
  if used == 0 then return 0, 0 end
  if ends >= FOREVER then return NEVER, 0 end
  local turn = ends - now
  local retry = max(meter.until_level(rule, now, rule.size, used, ends, level), turn - rule.max_wait)
  if retry > 0 then return retry, 0 end
  return 0, turn
end

-- Only the last turn can be given back: an earlier one would put two callers on the same turn.
function bucket.amend(key, rule, now, delta, used, ends, level, _, stamp)
  if delta > 0 then return meter.charge(key, rule, now, delta, used, ends, level) end
  if used == 0 or stamp ~= level.written or stamp <= level.at then return used, ends, stamp end
  return meter.give_back(key, rule, now, -delta, level, stamp)
end

return bucket
