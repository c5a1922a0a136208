#!lua flags=no-writes
-- For each of the tables that exists: its place among them, and then its fields.
local rows = {}
for place, key in ipairs(tables) do
  if redis.call('EXISTS', key) == 1 then
    rows[#rows + 1] = {place, unpack(redis.call('HMGET', key, unpack(fields)))}
  end
end
return rows
