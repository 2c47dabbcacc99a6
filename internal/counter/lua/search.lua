-- The index, from 0, of the first entry whose time is at least `time`. Entries are `width` bytes
-- long, start with their time, and are in order.
return function(entries, width, time)
  local low, high = 0, #entries / width
  while low < high do
    local middle = floor((low + high) / 2)
    if unpack('<d', entries, middle * width + 1) < time then low = middle + 1 else high = middle end
  end
  return low
end
