#!/bin/sh
# Stands in for each program of a generated script: it adds its name and its step to the file $RUNS.
step=-
for word; do
    case $word in step*) step=$word ;; esac
done
echo "$step ${0##*/}" >>"$RUNS"
