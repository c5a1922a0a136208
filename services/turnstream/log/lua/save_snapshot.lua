#!lua
-- KEYS: records, snapshots. ARGV: snapshot name, head, state.
-- The check keeps a late save from bringing back part of an erased session.
local id, token = string.match(ARGV[2], '^(%S+) (%S+)')
local last = redis.call('XRANGE', KEYS[1], id, id)[1]
if last and last[2][4] == token then
  redis.call('HSET', KEYS[2], ARGV[1], ARGV[2] .. '\n' .. ARGV[3])
end
