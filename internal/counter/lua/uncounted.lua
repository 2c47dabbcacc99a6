-- A bucket whose limit is 0 or unlimited has no rate, and so keeps nothing.
local function idle(_, _, now) return 0, now, now end
return { open = idle, check = function() return 0, 0 end, charge = idle, amend = idle }
