#!/bin/sh
# The bundled neural model: recipes/neural.sh CORPUS SYNTHESISED OUT, run in a git clone.
# CORPUS holds speech/train-*.jsonl and noise/train; SYNTHESISED is the folder that synthesise.py wrote.
# Leave out --bfloat16 unless the processor has it (avx512_bf16 or amx_bf16 in /proc/cpuinfo).
set -eu
corpus=$1 synthesised=$2 out=$3
# Stops glibc from returning each step's buffers to the system, which slows training.
export MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=1000000000

# It trains on from the model of 0.2.0, which this script made from nothing as of the same commit.
git show e03474e292e800521cdf77577bb24321aeaf687e:clearline/models/neural.safetensors >"$out.start"

clearline train --model neural --out "$out" --start-from "$out.start" --noise "$corpus/noise/train" \
    --steps 42000 --batch 32 --string-seconds 4 --learning-rate 0.0025 --seed 1 --bfloat16 \
    "$corpus/speech/train-words.jsonl" --share 68 \
    "$corpus/speech/train-commands.jsonl" --share 5 \
    "$corpus/speech/train-an4.jsonl" --share 13 \
    "$corpus/speech/train-sentences.jsonl" --share 9 \
    "$synthesised/synthesised.jsonl" --share 5
