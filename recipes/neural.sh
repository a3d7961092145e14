#!/bin/sh
# The bundled neural model: recipes/neural.sh CORPUS SYNTHESISED OUT
# CORPUS holds speech/train-*.jsonl and noise/train; SYNTHESISED is the folder that synthesise.py wrote.
set -eu
corpus=$1 synthesised=$2 out=$3
# Stops glibc from returning each step's buffers to the system, which slows training.
export MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=1000000000

train() {
    clearline train --model neural --noise "$corpus/noise/train" \
        --words "zero one two three four five six seven eight nine oh yes no" \
        "$corpus/speech/train-words.jsonl" "$corpus/speech/train-commands.jsonl" \
        "$corpus/speech/train-an4.jsonl" "$corpus/speech/train-sentences.jsonl" \
        "$synthesised/synthesised.jsonl" "$@"
}

[ -f "$out.first" ] ||
    train --out "$out.first" --steps 14500 --share 63 --share 5 --share 17 --share 8 --share 7

# Short strings start more often, and a call's first word, with nothing before it, is the hardest.
go_on() {
    [ -f "$out.$1" ] ||
        train --out "$out.$1" --seed "$1" --steps "$2" --start-from "$out.first" --learning-rate 0.0008 \
            --string-seconds 3.6 --batch 28 --share 59 --share 5 --share 17 --share 12 --share 7
}
go_on 1 2800 &
go_on 2 2400
wait $!
python "$(dirname "$0")/average.py" "$corpus" "$out" "$out.1" "$out.2"
