-- The largest part of an amount that fits, or 1.
return function(rule, now, amount, used, ends, state)
  local low, high = 1, amount - 1
  while low < high do
    local middle = ceil((low + high) / 2)
    if rule.algorithm.check(rule, now, middle, used, ends, state) == 0 then low = middle else high = middle - 1 end
  end
  return low
end
