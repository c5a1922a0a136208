#!lua
-- Redis refuses a script with no flags whenever it would refuse a new event.
return 1
