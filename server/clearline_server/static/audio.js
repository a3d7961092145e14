// Where audio comes from, and playing it. A source has a rate, start(onSamples, onEnd) and stop().

import { PATIENCE_MS, SILENT, UNREACHABLE } from "./server.js";

export const RATE = 8000;
export const LONGEST_SECONDS = 60;
const PIECE_MS = 100;
const LEAD_SECONDS = 0.2;

const MICROPHONE_PROBLEMS = {
  NotAllowedError: "The microphone was refused. Allow it for this site in the browser's address bar, then press Speak again.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone could not be opened; another program may be using it.",
};

let context;

function audioContext() {
  context ??= new AudioContext();
  context.resume();
  return context;
}

export async function recording(bytes) {
  let decoded;
  try {
    decoded = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(bytes);
  } catch {
    throw new Error("This browser cannot decode that file. Try WAV, FLAC, MP3, Ogg or M4A.");
  }
  if (decoded.duration > LONGEST_SECONDS) {
    throw new Error(`The page takes up to ${LONGEST_SECONDS} s of audio. For more, use clearline transcribe.`);
  }
  // A mix would join two parties' digits, or cancel a voice.
  const channels = Array.from({ length: decoded.numberOfChannels }, (_, i) => decoded.getChannelData(i));
  const energies = channels.map((channel) => channel.reduce((sum, value) => sum + value * value, 0));
  const samples = channels[energies.indexOf(Math.max(...energies))] ?? channels[0];
  let timer;
  return {
    rate: RATE,
    seconds: decoded.duration,
    audible: true,
    note: channels.length > 1 ? " Only the file's loudest channel was used." : "",
    start(onSamples, onEnd) {
      const started = performance.now();
      let sent = 0;
      timer = setInterval(() => {
        // A background tab's timer runs late, so several pieces may be due.
        const due = Math.min((performance.now() - started) / 1000 * RATE, samples.length);
        while (sent < due) onSamples(samples.subarray(sent, sent += RATE * PIECE_MS / 1000));
        if (sent >= samples.length) onEnd();
      }, PIECE_MS);
    },
    stop: () => clearInterval(timer),
  };
}

async function loadCapture(audio) {
  const loaded = audio.audioWorklet.addModule("static/capture.js").then(() => "", () => UNREACHABLE);
  const problem = await Promise.race([loaded, new Promise((resolve) => setTimeout(resolve, PATIENCE_MS, SILENT))]);
  if (!problem) return;
  // A context remembers that the module failed, and would never ask for it again.
  context = undefined;
  audio.close();
  throw new Error(problem);
}

export async function microphone() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow the microphone only on HTTPS or localhost. The sample and files still work.");
  }
  const audio = audioContext();
  await loadCapture(audio);
  let stream;
  try {
    stream = await navigator.mediaDevices.getUserMedia({ audio: { noiseSuppression: false, echoCancellation: false } });
  } catch (error) {
    const cause = MICROPHONE_PROBLEMS[error.name] ?? `The microphone failed (${error.name}).`;
    throw new Error(`${cause} The sample and files still work.`);
  }
  const input = audio.createMediaStreamSource(stream);
  const capture = new AudioWorkletNode(audio, "capture", { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" });
  // Connected at once: the port holds what is said while the server is being reached.
  input.connect(capture);
  return {
    rate: audio.sampleRate,
    seconds: 0,
    note: "",
    audible: false, // the loudspeaker would feed back
    start(onSamples, onEnd) {
      let count = 0;
      capture.port.onmessage = ({ data }) => {
        onSamples(data);
        count += data.length;
        if (count >= LONGEST_SECONDS * audio.sampleRate) onEnd();
      };
    },
    stop() {
      capture.port.onmessage = null;
      input.disconnect();
      stream.getTracks().forEach((track) => track.stop());
    },
  };
}

export class Player {
  #nodes = new Set();
  #next = 0;

  play(samples) {
    if (!samples.length) return;
    const audio = audioContext();
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: RATE });
    buffer.copyToChannel(Float32Array.from(samples), 0);
    const node = new AudioBufferSourceNode(audio, { buffer });
    node.onended = () => this.#nodes.delete(node);
    node.connect(audio.destination);
    if (this.#next < audio.currentTime) this.#next = audio.currentTime + LEAD_SECONDS;
    node.start(this.#next);
    this.#next += buffer.duration;
    this.#nodes.add(node);
  }

  stop() {
    this.#nodes.forEach((node) => node.stop());
    this.#next = 0;
  }
}
