#!lua
for _, entry in ipairs(redis.call('XRANGE', dead, time, time)) do
  if entry[2][2] == data then return 0 end
end
local added = redis.pcall('XADD', dead, time .. '-*', 'data', data, 'reason', reason)
-- Ids only rise, so behind a newer letter it takes the present time.
if type(added) == 'table' then
  redis.call('XADD', dead, '*', 'data', data, 'reason', reason)
end
redis.call('PEXPIRE', dead, kept_ms)
return 1
