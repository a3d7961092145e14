#!/bin/sh
# The bundled english model: recipes/english.sh CORPUS READ WHISPER OUT
# CORPUS holds speech/train-*.jsonl and noise/train. READ holds librispeech.jsonl, common-voice.jsonl and
# speechocean.jsonl, from english_corpora.py. WHISPER is model.safetensors of openai/whisper-tiny.en.
# Leave out --bfloat16 unless the processor has it (avx512_bf16 or amx_bf16 in /proc/cpuinfo).
set -eu
corpus=$1 read=$2 whisper=$3 out=$4
# Stops glibc from returning each step's buffers to the system, which slows training.
export MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=1000000000

train() {
    clearline train --model english --noise "$corpus/noise/train" --batch-seconds 160 --kept 0 --bfloat16 --compiled \
        "$read/librispeech.jsonl" --share 37 \
        "$read/common-voice.jsonl" --share 23 \
        "$read/speechocean.jsonl" --share 3 \
        "$corpus/speech/train-words.jsonl" --share 9 \
        "$corpus/speech/train-commands.jsonl" --share 1 \
        "$corpus/speech/train-an4.jsonl" --share 7 \
        "$corpus/speech/train-sentences.jsonl" --share 0.5 "$@"
}

# The first model finds the word boundaries at which phrases are cut for the second.
[ -f "$out.first" ] || train --out "$out.first" --whisper "$whisper" --steps 2300 --learning-rate 0.0006 --cooling 0.1
[ -f "$out.checkpoint" ] || python "$(dirname "$0")/english_phrases.py" "$out.first" "$read/phrases.jsonl" \
    "$read/librispeech.jsonl" "$read/common-voice.jsonl" "$read/speechocean.jsonl" "$corpus/speech/train-an4.jsonl"
train --out "$out" --start-from "$out.first" --steps 3500 --learning-rate 0.0005 --cooling 0.7 --seed 2 \
    "$read/phrases.jsonl" --share 17 "$read/numbers.jsonl" --share 2.5
