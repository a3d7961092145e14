// The controls.

import { Player, microphone, recording } from "./audio.js";
import { Call, PACKET_SECONDS, Refused } from "./call.js";
import { draw } from "./timeline.js";

const $ = (id) => document.getElementById(id);
const player = new Player();
let call = new Call();
let expectedSeconds = 0;

const redraw = () => draw(call, expectedSeconds);

function query() {
  return {
    loss: $("loss").value / 100,
    burst: $("burst").value / 1000 / PACKET_SECONDS,
    noise: $("noise").value,
    noise_rate: $("noise-rate").value / 100,
    seed: Math.floor(Math.random() * 1e6),
    ...($("key").value && { api_key: $("key").value }),
  };
}

async function start(openSource) {
  call.abandon();
  player.stop();
  const mine = call = new Call();
  $("problem").hidden = $("replay").hidden = $("stop").hidden = true;
  $("status").textContent = "Starting…";
  try {
    const source = await openSource();
    if (mine !== call) return source.stop();
    expectedSeconds = source.seconds;
    redraw();
    $("status").textContent = source.audible ? "Playing what the line delivers…" : "Listening. Say some digits, then press Stop.";
    $("stop").hidden = false;
    if (!source.audible) $("stop").focus();
    await mine.run(source, query(), (samples) => {
      if (mine !== call) return;
      if (source.audible) player.play(samples);
      redraw();
    });
    if (mine === call) finish(`Done: ${mine.lost.filter(Boolean).length} of ${mine.lost.length} packets were lost.`);
  } catch (error) {
    if (mine !== call) return;
    $("problem").textContent = error instanceof Refused ? await whyRefused() : error.message;
    $("problem").hidden = false;
    finish("Stopped.");
  }
}

function finish(status) {
  const stopHadFocus = document.activeElement === $("stop");
  $("status").textContent = status;
  $("stop").hidden = true;
  $("replay").hidden = !call.samples.length;
  if (stopHadFocus) $("replay").focus();
}

// A browser hides the reason for a failed handshake, so ask over HTTP.
async function whyRefused() {
  try {
    const headers = $("key").value ? { Authorization: `Bearer ${$("key").value}` } : {};
    if ((await fetch("metrics", { headers })).status === 401) {
      $("key-row").hidden = false;
      $("key").focus();
      return "This server needs an API key. Enter a valid one and try again.";
    }
    if (!(await fetch("readyz")).ok) return "The server is full. Try again in a moment.";
    return `The server refused this page's address. Start it with --allow-origin ${location.origin}.`;
  } catch {
    return "The server cannot be reached.";
  }
}

function showSettings() {
  for (const output of document.querySelectorAll("output")) {
    const slider = $(output.htmlFor.value);
    output.value = slider.value + slider.dataset.unit;
  }
  $("noise-rate").disabled = $("noise").value === "none";
}

const startFile = (file) => file && start(async () => recording(await file.arrayBuffer()));

$("sample").onclick = () => start(async () => recording(await (await fetch("static/sample.wav")).arrayBuffer()));
$("speak").onclick = () => start(microphone);
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  startFile($("file").files[0]);
  $("file").value = "";
};
$("stop").onclick = () => call.end();
$("replay").onclick = () => {
  player.stop();
  player.play(call.samples);
};
$("controls").oninput = showSettings;
$("controls").onsubmit = (event) => event.preventDefault();

for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") startFile(event.dataTransfer.files[0]);
  });
}
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;

showSettings();
redraw();
