// One run of audio through the server's channel and recognisers, and all that came back.

import { RATE } from "./audio.js";
import { PATIENCE_MS, SILENT } from "./server.js";

export const PACKET_SECONDS = 0.02;
const FULL_SCALE = 32768;
const TOO_BIG = 1009;

export const emptyLane = () => ({ step: 0, damage: [], finals: [], partial: [] });

export class Call {
  samples = [];
  lost = [];
  lanes = {}; // the server chooses them, by which models know the grammar's words
  complete = false;
  #socket;
  #source;
  #watchdog;
  #ending = false;

  get seconds() {
    return this.samples.length / RATE;
  }

  // Resolves when the last result has come; onReport gets each new piece of damaged audio.
  run(source, grammar, query, onReport) {
    const url = new URL("v1/compare", location.href);
    url.protocol = url.protocol.replace("http", "ws");
    url.search = new URLSearchParams({ ...query, sample_rate: source.rate });
    const socket = this.#socket = new WebSocket(url);
    this.#source = source;
    return new Promise((resolve, reject) => {
      let opened = false;
      // The server reports on every piece of audio, so a quiet one has hung.
      const expectReply = () => {
        clearTimeout(this.#watchdog);
        this.#watchdog = setTimeout(() => {
          reject(new Error(SILENT));
          this.abandon();
        }, PATIENCE_MS);
      };
      expectReply();
      socket.onopen = () => {
        opened = true;
        socket.send(JSON.stringify({ type: "listen", grammar }));
        source.start((samples) => socket.send(toPcm(samples)), () => this.end());
      };
      socket.onmessage = ({ data }) => {
        expectReply();
        const message = JSON.parse(data);
        if (message.type === "error") reject(new Error(message.message));
        else onReport(this.#take(message));
      };
      socket.onclose = ({ code }) => {
        this.abandon();
        this.complete = code === 1000;
        if (this.complete) resolve();
        else if (code === TOO_BIG) reject(new Error("The grammar is larger than this server's --max-message-kb."));
        else reject(opened ? new Error("The connection to the server broke. Try again.") : new Refused());
      };
    });
  }

  // Asks for the last results. False if there are none to wait for, or they were asked for already.
  end() {
    if (this.#ending || this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#source.stop();
    this.#socket.send('{"type": "end"}');
    return this.#ending = true;
  }

  abandon() {
    clearTimeout(this.#watchdog);
    this.#source?.stop();
    Object.values(this.lanes).forEach((lane) => { lane.partial = []; });
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  #take(report) {
    const bytes = Uint8Array.from(atob(report.audio), (character) => character.charCodeAt(0));
    const samples = Array.from(new Int16Array(bytes.buffer), (value) => value / FULL_SCALE);
    this.samples.push(...samples);
    this.lost.push(...report.lost);
    for (const [name, { step, damage, events }] of Object.entries(report.lanes)) {
      const lane = this.lanes[name] ??= emptyLane();
      lane.step = step;
      lane.damage.push(...damage);
      events.forEach((event) => this.#apply(lane, event));
    }
    return samples;
  }

  #apply(lane, event) {
    if (event.type === "final") {
      lane.partial = [];
      if (event.status !== "no-input") lane.finals.push(event);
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
