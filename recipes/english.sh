#!/bin/sh
# The bundled english model: recipes/english.sh CORPUS READ WHISPER OUT
# CORPUS holds speech/train-*.jsonl and noise/train. READ holds librispeech.jsonl, common-voice.jsonl,
# speechocean.jsonl, harper-valley.jsonl and audiomnist.jsonl, from english_corpora.py.
# WHISPER is model.safetensors of openai/whisper-tiny.en.
set -eu
corpus=$1 read=$2 whisper=$3 out=$4
# Stops glibc from returning each step's buffers to the system, which slows training.
export MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=1000000000
# Other processors emulate it, many times more slowly.
bfloat16=$(grep -qsE 'avx512_bf16|amx_bf16' /proc/cpuinfo && echo --bfloat16 || true)

train() {
    clearline train --model english --noise "$corpus/noise/train" --batch-seconds 160 --kept 0 $bfloat16 --compiled \
        "$read/common-voice.jsonl" --share 39 \
        "$read/librispeech.jsonl" --share 24 \
        "$read/speechocean.jsonl" --share 2 \
        "$corpus/speech/train-words.jsonl" --share 5 \
        "$corpus/speech/train-commands.jsonl" --share 0.6 \
        "$corpus/speech/train-an4.jsonl" --share 6 \
        "$corpus/speech/train-sentences.jsonl" --share 0.4 "$@"
}

# The first model finds the word boundaries at which phrases are cut for the second.
[ -f "$out.first" ] || train --out "$out.first" --whisper "$whisper" --steps 2300 --learning-rate 0.0006 --cooling 0.1
[ -f "$out.checkpoint" ] || python "$(dirname "$0")/english_phrases.py" "$out.first" "$read/phrases.jsonl" \
    "$read/common-voice.jsonl" "$read/harper-valley.jsonl" "$corpus/speech/train-an4.jsonl"
train --out "$out" --start-from "$out.first" --steps 3800 --learning-rate 0.0005 --cooling 0.9 --seed 2 \
    "$read/harper-valley.jsonl" --share 7 "$read/audiomnist.jsonl" --share 1.5 \
    "$read/phrases.jsonl" --share 10 "$read/frequent.jsonl" --share 3.5
