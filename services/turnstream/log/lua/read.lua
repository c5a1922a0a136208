#!lua flags=no-writes
local replies = {}
for i, key in ipairs(keys) do replies[i] = redis.call(commands[i][1], key, unpack(commands[i], 2)) end
return replies
