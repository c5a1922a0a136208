#!lua
-- Adds a dead letter under its own time, once. KEYS: dead. ARGV: time, data, reason, ms to keep.
for _, entry in ipairs(redis.call('XRANGE', KEYS[1], ARGV[1], ARGV[1])) do
  if entry[2][2] == ARGV[2] then return 0 end
end
local added = redis.pcall('XADD', KEYS[1], ARGV[1] .. '-*', 'data', ARGV[2], 'reason', ARGV[3])
-- Ids only rise, so behind a newer letter it takes the present time.
if type(added) == 'table' then
  redis.call('XADD', KEYS[1], '*', 'data', ARGV[2], 'reason', ARGV[3])
end
redis.call('PEXPIRE', KEYS[1], ARGV[4])
return 1
