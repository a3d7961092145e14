// An audio worklet that hands the microphone's samples to the page, a tenth of a second at a time.
registerProcessor("capture", class extends AudioWorkletProcessor {
  held = [];

  process([channels]) {
    if (channels.length) this.held.push(...channels[0]);
    if (this.held.length >= sampleRate / 10) this.port.postMessage(Float32Array.from(this.held.splice(0)));
    return true;
  }
});
