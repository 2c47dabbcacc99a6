-- The pending list that this run of the script works on: a sorted set whose members all have the score 0, and so
-- stand in the order of their bytes. pending.go describes the members.
local list = {}

-- No field of a member starts with eight of these bytes, so a prefix and this lie past all that has the prefix.
local PAST = '\255\255\255\255\255\255\255\255'

local PLAIN_KINDS, ALL_KINDS = { 'c' }, { 'O', 'S', 'V', 'c' }

local name
local unwritten -- the arguments of one ZADD for all the charges listed so far, which is far cheaper than one each
local calm -- nil until is_calm has asked

function list.open(key)
  name, unwritten, calm = key, {}, nil
end

-- Writes the charges that were listed. It must run before charges are read, and before the script ends.
function list.flush()
  if #unwritten == 0 then return end
  call('ZADD', name, spread(unwritten))
  unwritten = {}
end

-- Lists a charge. `start` is its member without what only the algorithm knows.
function list.add_charge(start, amount, stamp)
  local size = #unwritten
  unwritten[size + 1] = '0'
  unwritten[size + 2] = start .. pack('<dd', amount, stamp)
end

function list.add(member)
  call('ZADD', name, '0', member)
end

-- Adds a member of the kind O, R, S or V.
function list.mark(member)
  calm = false
  list.add(member)
end

-- Returns how many of the members were there.
function list.remove(...)
  return call('ZREM', name, ...)
end

-- Returns all the members that have a prefix.
function list.range(prefix)
  return call('ZRANGE', name, '[' .. prefix, '(' .. prefix .. PAST, 'BYLEX')
end

-- Returns at most `limit` of them, from after the member `after` if there is one.
function list.page(prefix, limit, after)
  local from = after and '(' .. after or '[' .. prefix
  return call('ZRANGE', name, from, '(' .. prefix .. PAST, 'BYLEX', 'LIMIT', '0', limit)
end

-- Returns the member that has a prefix which no two can have, if there is one.
function list.find(prefix)
  return list.range(prefix)[1]
end

function list.count(prefix)
  return call('ZLEXCOUNT', name, '[' .. prefix, '(' .. prefix .. PAST)
end

function list.has_any(prefix)
  return list.count(prefix) > 0
end

-- Reports whether the list holds no member of the kind O, R, S or V, as is usual.
function list.is_calm()
  if calm == nil then calm = call('ZLEXCOUNT', name, '[O', '(W') == 0 end
  return calm
end

-- Returns the kinds of member that a charge may have: its marks, and then its own.
function list.kinds()
  return list.is_calm() and PLAIN_KINDS or ALL_KINDS
end

-- Returns the row in a member that starts with a kind and a row.
function list.row_of(member)
  local high, low = string.byte(member, 12, 13)
  return sub(member, 2, 13 + high * 256 + low)
end

-- Returns the fence that takes the place of a row's own, to spoil the syncs under way. No sync has its token.
function list.spoilt_fence(row)
  return 'F' .. row .. string.rep('\0', 16)
end

-- Reports whether the ledger is owed a charge on the row of this member.
function list.is_owed(member)
  return not list.is_calm() and list.has_any('O' .. list.row_of(member))
end

-- Returns the 8 bytes of the id of the call that wrote a receipt.
function list.caller_of(receipt)
  return sub(receipt, 17, 24)
end

-- Marks the call that wrote a receipt as shared, and returns true, if it is still pending: a repeat may now complete
-- it.
function list.share(member, receipt)
  local row = list.row_of(member)
  list.flush()
  for _, charge in ipairs(list.range('c' .. row)) do
    local ref = sub(charge, 2, #row + 17)
    if sub(ref, -8) == list.caller_of(receipt) then
      list.mark('S' .. ref)
      return true
    end
  end
end

-- Reports whether the charge of this member is listed, and its call has not been declared void.
function list.stands(member)
  local ref = sub(member, 2, #list.row_of(member) + 17)
  list.flush()
  return list.find('c' .. ref) and not list.find('V' .. ref)
end

return list
