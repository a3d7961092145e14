#!/bin/sh
# The bundled neural model: recipes/neural.sh CORPUS SYNTHESISED OUT
# CORPUS holds speech/train-*.jsonl and noise/train; SYNTHESISED is the folder that synthesise.py wrote.
set -eu
# Stops glibc from returning each step's buffers to the system, which costs a fifth of the time.
export MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=1000000000
exec clearline train --model neural --out "$3" --steps 14500 --seed 0 \
    --words "zero one two three four five six seven eight nine oh yes no" --noise "$1/noise/train" \
    "$1/speech/train-words.jsonl" --share 63 \
    "$1/speech/train-commands.jsonl" --share 5 \
    "$1/speech/train-an4.jsonl" --share 17 \
    "$1/speech/train-sentences.jsonl" --share 8 \
    "$2/synthesised.jsonl" --share 7
