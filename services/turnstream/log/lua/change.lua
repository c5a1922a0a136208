#!lua flags=allow-oom
-- Runs commands together, if every check gives the reply that is expected. Returns 1 if so.
-- A number in a command stands for that one of the keys.
local function run(command)
  for i, word in ipairs(command) do
    if type(word) == 'number' then command[i] = keys[word] end
  end
  local reply = redis.call(unpack(command))
  -- A counter at zero has no field.
  if command[1] == 'HINCRBY' and reply == 0 then redis.call('HDEL', command[2], command[3]) end
  return reply
end

for _, check in ipairs(checks) do
  if tostring(run(check[2]) or '') ~= check[1] then return 0 end
end
for _, command in ipairs(commands) do run(command) end
return 1
