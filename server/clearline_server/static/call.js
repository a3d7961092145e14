// One run of audio through the server's channel and recognisers, and all that came back.

import { RATE } from "./audio.js";

export const LANES = ["baseline", "paper", "default"];
export const PACKET_SECONDS = 0.02;
const FULL_SCALE = 32768;

export class Call {
  samples = [];
  lost = [];
  lanes = Object.fromEntries(LANES.map((name) => [name, { step: 0, damage: [], finals: [], partial: [] }]));
  #socket;
  #source;

  get seconds() {
    return this.samples.length / RATE;
  }

  // Resolves when the last result has come; onReport gets each new piece of damaged audio.
  run(source, query, onReport) {
    const url = new URL("v1/compare", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    url.search = new URLSearchParams({ ...query, sample_rate: source.rate });
    const socket = this.#socket = new WebSocket(url);
    this.#source = source;
    return new Promise((resolve, reject) => {
      let opened = false;
      socket.onopen = () => {
        opened = true;
        source.start((samples) => socket.send(toPcm(samples)), () => this.end());
      };
      socket.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        if (message.type === "error") reject(new Error(message.message));
        else onReport(this.#take(message));
      };
      socket.onclose = ({ code }) => {
        source.stop();
        if (code === 1000) resolve();
        else reject(opened ? new Error("The connection to the server broke.") : new Refused());
      };
    });
  }

  end() {
    this.#source.stop();
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send('{"type": "end"}');
  }

  abandon() {
    this.#source?.stop();
    this.#socket?.close();
  }

  #take(report) {
    const bytes = Uint8Array.from(atob(report.audio), (character) => character.charCodeAt(0));
    const samples = Array.from(new Int16Array(bytes.buffer), (value) => value / FULL_SCALE);
    this.samples.push(...samples);
    this.lost.push(...report.lost);
    for (const [name, { step, damage, events }] of Object.entries(report.lanes)) {
      const lane = this.lanes[name];
      lane.step = step;
      lane.damage.push(...damage);
      events.forEach((event) => this.#apply(lane, event));
    }
    return samples;
  }

  #apply(lane, event) {
    if (event.type === "final") {
      lane.partial = [];
      if (event.text) lane.finals.push(event);
    } else if (event.type === "partial") {
      // Partials carry no times, so a word sits where it first appeared until the final places it.
      const end = lane.damage.length * lane.step;
      const words = event.text.split(" ").filter(Boolean);
      lane.partial = words.map((word, i) => ({ start: end - 0.3, end, ...lane.partial[i], word }));
    }
  }
}

export class Refused extends Error {}

function toPcm(samples) {
  return Int16Array.from(samples, (value) => Math.max(-FULL_SCALE, Math.min(FULL_SCALE - 1, value * FULL_SCALE)));
}
