#!lua
-- No allow-oom flag: a full Redis refuses new events, so that workers can drain it.
for place, inbox in ipairs(inboxes) do
  if redis.call('XLEN', inbox) >= limit then return place end
end
local id = redis.call('XADD', inboxes[1], '*', 'data', data, unpack(route))
for place = 2, #inboxes do redis.call('XADD', inboxes[place], '*', 'data', data) end
return id
