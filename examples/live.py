"""Live recognition in this process, 20 ms at a time.  python examples/live.py"""

from clearline import Recognizer
from clearline.audio.files import read_audio
from clearline.sample import SAMPLE_PATH

recognizer = Recognizer(grammar="digits")
samples = read_audio(SAMPLE_PATH)
for start in range(0, len(samples), 160):
    for event in recognizer.push(samples[start : start + 160]):
        print(event.model_dump_json())
for event in recognizer.finish():
    print(event.model_dump_json())
