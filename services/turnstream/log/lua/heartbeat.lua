#!lua flags=allow-oom
-- Renews one replica and gives it its fair share of a service's partitions.
-- expiries: replica -> ms. reports: replica -> JSON. leases: partition -> replica.
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function forget(replica)
  redis.call('ZREM', expiries, replica)
  redis.call('HDEL', reports, replica)
end

for _, replica in ipairs(redis.call('ZRANGEBYSCORE', expiries, '-inf', now)) do forget(replica) end

-- Beats are frequent so that handovers are quick; most of them write nothing.
local entry = phase .. ' ' .. report
if phase == 'leaving' then
  forget(me)
else
  if redis.call('HGET', reports, me) ~= entry then redis.call('HSET', reports, me, entry) end
  if tonumber(redis.call('ZSCORE', expiries, me) or 0) < now + 0.8 * lease_ms then
    redis.call('ZADD', expiries, now + lease_ms, me)
  end
end

local serving, count, rank = {}, 0, 0
local all = redis.call('HGETALL', reports)
for i = 1, #all, 2 do
  if string.sub(all[i + 1], 1, 7) == 'serving' then
    serving[all[i]], count = true, count + 1
    if all[i] < me then rank = rank + 1 end
  end
end
local share = 0
if serving[me] then
  share = math.floor(partitions / count) + (rank < partitions % count and 1 or 0)
end

local owners, flat = {}, redis.call('HGETALL', leases)
for i = 1, #flat, 2 do owners[tonumber(flat[i])] = flat[i + 1] end

local held, inherited = {}, {}
for partition = 0, partitions - 1 do
  if owners[partition] == me then
    if #held < share then held[#held + 1] = partition else redis.call('HDEL', leases, partition) end
  end
end
for partition = 0, partitions - 1 do
  local owner = owners[partition]
  if #held < share and not serving[owner or ''] then
    redis.call('HSET', leases, partition, me)
    held[#held + 1] = partition
    if owner then inherited[#inherited + 1] = partition end
  end
end
return {now, held, inherited}
