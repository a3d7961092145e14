#!/bin/sh
# The bundled neural model: recipes/neural.sh CORPUS SYNTHESISED OUT
# CORPUS holds speech/train-*.jsonl and noise/train; SYNTHESISED is the folder that synthesise.py wrote.
set -eu
corpus=$1 synthesised=$2 out=$3
# Stops glibc from returning each step's buffers to the system, which slows training.
export MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=1000000000
# bfloat16 is slower than float32 on a processor that lacks it.
bfloat16=$(grep -qsE 'avx512_bf16|amx_bf16' /proc/cpuinfo && echo --bfloat16 || true)

train() {
    clearline train --model neural --noise "$corpus/noise/train" --batch 32 --string-seconds 4 $bfloat16 "$@" \
        "$corpus/speech/train-words.jsonl" --share 68 \
        "$corpus/speech/train-commands.jsonl" --share 5 \
        "$corpus/speech/train-an4.jsonl" --share 13 \
        "$corpus/speech/train-sentences.jsonl" --share 9 \
        "$synthesised/synthesised.jsonl" --share 5
}

[ -f "$out.first" ] || train --out "$out.first" --steps 41000 --width 160 --learning-rate 0.003 \
    --words "zero one two three four five six seven eight nine oh yes no"
train --out "$out" --start-from "$out.first" --steps 42000 --learning-rate 0.0025 --seed 1
