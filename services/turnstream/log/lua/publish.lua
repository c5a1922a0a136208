#!lua
-- No allow-oom flag: a full Redis refuses new events, so that workers can drain it.
-- KEYS: inboxes. ARGV: their limit, the event, then fields that say where the first one replies.
-- Returns the first entry's id, or the place of a full inbox, in which case none was written.
for place, inbox in ipairs(KEYS) do
  if redis.call('XLEN', inbox) >= tonumber(ARGV[1]) then return place end
end
local id = redis.call('XADD', KEYS[1], '*', 'data', unpack(ARGV, 2))
for place = 2, #KEYS do redis.call('XADD', KEYS[place], '*', 'data', ARGV[2]) end
return id
