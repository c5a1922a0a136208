#!lua flags=allow-oom
local replies = {}
for i, key in ipairs(keys) do replies[i] = redis.call(command, key, unpack(words)) end
return replies
