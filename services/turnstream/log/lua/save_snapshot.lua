#!lua
-- The check keeps a late save from bringing back part of an erased session.
local id, token = string.match(head, '^(%S+) (%S+)')
local last = redis.call('XRANGE', records, id, id)[1]
if last and last[2][4] == token then
  redis.call('HSET', snapshots, name, head .. '\n' .. state)
end
