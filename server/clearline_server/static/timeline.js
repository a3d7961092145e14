// Draws a call: the waveform, lost packets, and each recogniser's S(t) and words, on one time axis.

import { RATE } from "./audio.js";
import { PACKET_SECONDS, emptyLane } from "./call.js";

const LEAST_SECONDS = 4;
const LEAST_PIXELS_A_SECOND = 45;
const AXIS_HEIGHT = 18;
const WORD_HEIGHT = 24;
const FONT = "system-ui, sans-serif";
const NUMERALS = { zero: 0, oh: 0, one: 1, two: 2, three: 3, four: 4, five: 5, six: 6, seven: 7, eight: 8, nine: 9 };

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export function draw(call, expectedSeconds) {
  const timeline = document.getElementById("timeline");
  const seconds = Math.max(LEAST_SECONDS, expectedSeconds || Math.ceil(call.seconds / 2) * 2, call.seconds);
  const scale = Math.max(timeline.clientWidth / seconds, LEAST_PIXELS_A_SECOND);
  document.getElementById("tracks").style.width = `${Math.floor(seconds * scale)}px`;
  drawWaveform(surface("heard", call, seconds, scale), call, seconds);
  for (const row of document.querySelectorAll(".lane:not(#heard)")) {
    if (call.lanes.default) row.hidden = !call.lanes[row.id];
    const lane = call.lanes[row.id] ?? emptyLane();
    drawLane(surface(row.id, call, seconds, scale), lane);
    writeText(row.querySelector(".text"), lane, call.complete && !row.hidden);
  }
  const lastWord = call.lanes.default?.finals.flatMap(({ words }) => words).at(-1);
  const shownUntil = call.complete && lastWord ? lastWord.end + 0.3 : call.seconds;
  timeline.scrollLeft = shownUntil * scale - timeline.clientWidth;
}

// A cleared canvas with the grid and the lost packets, which every track shows.
function surface(id, call, seconds, scale) {
  const canvas = document.querySelector(`#${id} canvas`);
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.fillStyle = colour("rule");
  for (let second = 1; second < seconds; second++) pen.fillRect(Math.round(second * scale), 0, 1, height);
  const isWaveform = id === "heard";
  pen.fillStyle = colour("lost");
  pen.globalAlpha = isWaveform ? 0.4 : 0.1;
  pen.beginPath();
  call.lost.forEach((lost, i) => {
    if (lost) pen.rect(i * PACKET_SECONDS * scale, 0, PACKET_SECONDS * scale, height - isWaveform * AXIS_HEIGHT);
  });
  pen.fill();
  pen.globalAlpha = 1;
  return { pen, width, height, scale };
}

function drawWaveform({ pen, width, height, scale }, { samples }, seconds) {
  const middle = (height - AXIS_HEIGHT) / 2;
  const gain = (middle - 4) / samples.reduce((peak, value) => Math.max(peak, Math.abs(value)), 0.1);
  pen.fillStyle = colour("wave");
  for (let x = 0; x < width; x++) {
    const column = samples.slice(x * RATE / scale, (x + 1) * RATE / scale);
    if (!column.length) break;
    const top = Math.max(...column) * gain;
    pen.fillRect(x, middle - top, 1, Math.max(1, top - Math.min(...column) * gain));
  }
  pen.fillStyle = colour("muted");
  pen.font = `11px ${FONT}`;
  for (let second = 0; second < seconds - 0.5; second++) pen.fillText(`${second} s`, second * scale + 5, height - 5);
}

function drawLane({ pen, height, scale }, { step, damage, finals, partial }) {
  const room = height - WORD_HEIGHT - 12;
  pen.fillStyle = colour("damage");
  pen.beginPath();
  pen.moveTo(0, height);
  damage.forEach((value, i) => pen.lineTo((i + 0.5) * step * scale, height - value * room));
  pen.lineTo(damage.length * step * scale, height);
  pen.fill();
  for (const final of finals) {
    for (const word of final.words) drawWord(pen, word, scale, final.status === "match" ? "accent" : "warning");
  }
  for (const word of partial) drawWord(pen, word, scale, "muted");
}

function drawWord(pen, { word, start, end }, scale, ink) {
  const width = Math.max((end - start) * scale - 2, 13);
  const centre = (start + end) / 2 * scale;
  const accepted = ink === "accent";
  pen.beginPath();
  pen.roundRect(centre - width / 2, 6, width, WORD_HEIGHT, 6);
  pen.fillStyle = colour(accepted ? ink : "card");
  pen.strokeStyle = colour(ink);
  pen.fill();
  pen.stroke();
  pen.font = `700 15px ${FONT}`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillStyle = colour(accepted ? "on-accent" : ink);
  pen.fillText(Object.hasOwn(NUMERALS, word) ? NUMERALS[word] : word, centre, 7 + WORD_HEIGHT / 2, width);
}

function writeText(paragraph, { finals, partial }, complete) {
  const element = (tag, className, textContent) => Object.assign(document.createElement(tag), { className, textContent });
  if (complete && !finals.length) return paragraph.replaceChildren(element("span", "nothing", "Nothing was heard."));
  paragraph.replaceChildren(
    ...finals.flatMap(({ status, text, value, confidence }) => [
      element("span", status, text),
      status === "match" ? element("code", "value", JSON.stringify(value)) : "",
      element("small", "", status === "match" ? `${Math.floor(confidence * 100)} % sure` : "rejected: ask again"),
    ]),
    element("span", "partial", partial.map(({ word }) => word).join(" ")),
  );
}
