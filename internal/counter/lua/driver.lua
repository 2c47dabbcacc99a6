-- Runs a batch of calls in order. Each call decides all of its counters, then writes all or none.
-- encode.go describes the arguments and the reply.

local TAKE, FORCE, AMEND, CLEAR, PUT = 0, 1, 3, 4, 5
local ALGORITHMS = { 'window', 'sliding', 'token_bucket', 'leaky_bucket', 'warmup', 'uncounted' }

local keys, strings, data, rules, rules_text, reply
local now, done -- the time and the number of the call in hand
local blocked -- for each shadow policy, the number of the last call that it would refuse

local function read_rules(text)
  local count, position
  grace, count, position = unpack('<dd', text)
  for index = 1, count do
    local rule, algorithm, distinct, dry, partial, tracked, detailed = {}
    algorithm, rule.verb, rule.limit, rule.per, rule.size, rule.max_wait, rule.shadow, distinct, dry, partial, tracked, detailed, position =
      unpack('<dddddddddddd', text, position)
    rule.base = need(ALGORITHMS[algorithm])
    rule.algorithm = distinct > 0 and need('distinct') or rule.base
    rule.dry, rule.partial, rule.tracked, rule.detailed = dry > 0, partial > 0, tracked > 0, detailed > 0
    rules[index] = rule
  end
end

-- Empties a counter, and leaves a marker until its charges would have ended, so that no refund of
-- one of them is taken from a later charge.
local function clear(key, marker, era)
  local expiry = call('PEXPIRETIME', key)
  if call('DEL', key) == 1 and expiry > 0 then
    call('SET', marker, digits(era), 'PXAT', digits(max(expiry, call('PEXPIRETIME', marker))))
  end
end

-- Carries out any verb but TAKE, and returns the outcome.
local function apply(rule, k, amount, member, stamp, era)
  local verb, key, algorithm = rule.verb, keys[k], rule.algorithm
  if verb == PUT then
    local value = strings[member]
    if value == '' then call('DEL', key) else save(key, value, stamp) end
    return pack('<ddddddd', 0, 0, 0, now, 0, 0, 0)
  end
  if verb == CLEAR then clear(key, keys[k + 1], era) end
  local current = rule.tracked and tonumber(call('GET', keys[k + 1]) or '0') or 0
  local used, ends, state = algorithm.open(key, rule, now)
  if verb == FORCE and amount > 0 then
    used, ends, stamp = algorithm.charge(key, rule, now, amount, used, ends, state, member)
  elseif verb == AMEND and amount ~= 0 and (current == 0 or current == era or amount > 0 and algorithm.drains) then
    used, ends, stamp = algorithm.amend(key, rule, now, amount, used, ends, state, member, stamp)
  else
    amount = 0
  end
  return pack('<ddddddd', 0, 0, used, ends, amount, stamp, verb == AMEND and era or current)
end

-- The largest part of an amount that fits, or 1.
local function largest(rule, amount, used, ends, state)
  local low, high = 1, amount - 1
  while low < high do
    local middle = ceil((low + high) / 2)
    if rule.algorithm.check(rule, now, middle, used, ends, state) == 0 then low = middle else high = middle - 1 end
  end
  return low
end

-- Checks the item at `position` and, by recursion, the `left` - 1 after it. The verdict is known at
-- the last item, and the writes happen on the way back. Returns the outcomes, whether all agreed,
-- and the amount granted to a partial request.
local function decide(position, k, left, allowed, granted)
  local index, amount, member, stamp, era
  index, amount, position = unpack('<dd', data, position)
  local rule = rules[index]
  if rule.detailed then member, stamp, era, position = unpack('<ddd', data, position) end
  local algorithm, tracked, rest = rule.algorithm, rule.tracked, nil

  if rule.verb ~= TAKE then
    if left > 1 then rest, allowed, granted = decide(position, tracked and k + 2 or k + 1, left - 1, allowed, granted) end
    return apply(rule, k, amount, member, stamp or 0, era) .. (rest or ''), allowed, granted
  end

  local key, shadow, partial = keys[k], rule.shadow, rule.partial
  local used, ends, state = algorithm.open(key, rule, now)
  local retry, wait = NEVER, 0
  if rule.limit > 0 then
    retry, wait = algorithm.check(rule, now, amount, used, ends, state, member)
    if partial and retry ~= 0 then
      amount = largest(rule, amount, used, ends, state)
      retry, wait = algorithm.check(rule, now, amount, used, ends, state)
    end
  end
  if shadow > 0 then
    if retry ~= 0 then blocked[shadow] = done end
  elseif retry ~= 0 then
    allowed = false
  elseif partial and amount < granted then
    granted = amount
  end

  if left > 1 then rest, allowed, granted = decide(position, tracked and k + 2 or k + 1, left - 1, allowed, granted) end

  stamp, era = 0, 0
  if not allowed or shadow > 0 and blocked[shadow] == done then
    amount = 0
  elseif partial and granted < amount then
    amount = granted
    retry, wait = algorithm.check(rule, now, amount, used, ends, state)
  end
  if amount > 0 and not rule.dry then
    if tracked then era = tonumber(call('GET', keys[k + 1]) or '0') end
    used, ends, stamp = algorithm.charge(key, rule, now, amount, used, ends, state, member)
  end
  local outcome = pack('<ddddddd', retry, wait, used, ends, amount, stamp, era)
  return rest and outcome .. rest or outcome, allowed, granted
end

-- Runs a call that a receipt guards. Returns its outcomes, or nil and the receipt that stands in the way.
local function guarded(position, k, count)
  local text, expires
  text, expires, position = unpack('<dd', data, position)
  local key, expected, stored = keys[k], strings[text], call('GET', keys[k])
  if expected == '' then
    if stored and unpack('<d', stored) > now then return nil, stored end
  elseif expected ~= '*' and stored ~= expected then
    return nil, stored or ''
  end
  local outcomes, allowed = '', true
  if count > 0 then outcomes, allowed = decide(position, k + 1, count, true, MOST) end
  if allowed and expires > 0 then save(key, strings[text + 1] .. outcomes, expires) end
  return outcomes
end

local outcomes, cursor

local function note(kind, text)
  local size = #reply
  reply[size + 1], reply[size + 2], reply[size + 3] = done, kind, text
end

local function run_calls()
  local size, written, list = #data, #outcomes, outcomes
  while cursor <= size do
    local k, count, guard, position, outcome, receipt
    now, k, count, guard, cursor, position = unpack('<ddddd', data, cursor)
    done = done + 1
    if guard > 0 then outcome, receipt = guarded(position, k, count) else outcome = decide(position, k, count, true, MOST) end
    if outcome then
      written = written + 1
      list[written] = outcome
    else
      note(0, receipt)
    end
  end
end

local function run(KEYS, ARGV)
  keys, strings, data, reply, outcomes, blocked, cursor, done = KEYS, ARGV, ARGV[2], { '' }, {}, {}, 1, 0
  if ARGV[1] ~= rules_text then -- an interpreter that lives on need not read the same rules again
    rules_text, rules = ARGV[1], {}
    read_rules(rules_text)
  end
  repeat -- one call's error, such as a full Redis, does not fail the others
    local ok, problem = pcall(run_calls)
    if not ok then note(1, type(problem) == 'table' and problem.err or tostring(problem)) end
  until ok
  reply[1] = table.concat(outcomes)
  return reply
end
