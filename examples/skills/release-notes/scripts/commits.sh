#!/bin/sh
last=$(git describe --tags --abbrev=0 2>/dev/null)
git log --reverse --no-merges --format='%h %s' ${last:+"$last..HEAD"}
