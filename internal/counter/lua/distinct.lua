-- Counts different values, in the windows of rule.base. The value is (ends, member, uses) entries
-- in order. A member is the hash of a value, and `uses` counts the charges that a refund must take
-- back before the value is forgotten.
local ENTRY, MOST_LIVE = 24, 2000
local distinct, search = {}, need('search')

-- The offset of a member's entry, or nil.
local function locate(text, member)
  local wanted, position = pack('<d', member), 0
  repeat
    position = string.find(text, wanted, position + 1, true)
  until not position or position % ENTRY == 9
  return position and position - 9
end

local function rewrite(key, now, text)
  if text == '' then
    call('DEL', key)
    return 0, now
  end
  local ends = unpack('<d', text, #text - ENTRY + 1)
  save(key, text, ends)
  return #text / ENTRY, ends
end

-- Adds delta to the uses of the entry at offset, and drops it at 0.
local function count_uses(key, now, text, offset, delta)
  local stamp, member, uses = unpack('<ddd', text, offset + 1)
  local entry = uses + delta > 0 and pack('<ddd', stamp, member, uses + delta) or ''
  local used, ends = rewrite(key, now, sub(text, 1, offset) .. entry .. sub(text, offset + ENTRY + 1))
  return used, ends, stamp
end

function distinct.open(key, _, now)
  local text = call('GET', key) or ''
  local ended = search(text, ENTRY, now + 1)
  if ended * ENTRY == #text then return 0, now, '' end
  if ended > 0 then text = sub(text, ended * ENTRY + 1) end
  return #text / ENTRY, (unpack('<d', text, #text - ENTRY + 1)), text
end

function distinct.check(rule, now, _, used, _, text, member)
  if used < rule.limit or locate(text, member) then return 0, 0 end
  local freed = unpack('<d', text, (used - rule.limit) * ENTRY + 1)
  return freed >= FOREVER and NEVER or freed - now, 0
end

function distinct.charge(key, rule, now, amount, used, ends, text, member)
  local offset = used > 0 and locate(text, member)
  if offset then return count_uses(key, now, text, offset, amount) end
  local stamp = rule.base.stamp(rule, now, used, ends)
  if used >= MOST_LIVE then text = sub(text, ENTRY + 1) end -- the newest alone decide, as limits are lower
  used, ends = rewrite(key, now, text .. pack('<ddd', stamp, member, amount))
  return used, ends, stamp
end

function distinct.amend(key, _, now, delta, used, ends, text, member, stamp)
  local offset = used > 0 and locate(text, member)
  if not offset or unpack('<d', text, offset + 1) ~= stamp then return used, ends, stamp end
  return count_uses(key, now, text, offset, delta)
end

return distinct
