#!lua flags=no-writes
-- For each table that exists under one of the starts: its place among the tables, then its fields.
-- The keys share the starts' slot. Naming each, or replying to each, would take most of the time.
local rows = {}
for _, start in ipairs(starts) do
  for place, name in ipairs(tables) do
    if redis.call('EXISTS', start .. name) == 1 then
      local row = {place}
      for i, count in ipairs(redis.call('HMGET', start .. name, unpack(fields))) do
        row[i + 1] = tonumber(count) or 0
      end
      rows[#rows + 1] = row
    end
  end
end
return cmsgpack.pack(rows)
