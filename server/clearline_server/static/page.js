// The controls.

import { Player, microphone, recording } from "./audio.js";
import { Call, PACKET_SECONDS, Refused } from "./call.js";
import { chosenSample, offerKinds } from "./kinds.js";
import { get, keyProblem } from "./server.js";
import { draw } from "./timeline.js";

const STOP_MS = 4000;

const $ = (id) => document.getElementById(id);
const player = new Player();
let call = new Call();
let expectedSeconds = 0;
let running = false;

const key = () => $("key").value.trim();
const redraw = () => draw(call, expectedSeconds);

function query() {
  return {
    loss: $("loss").value / 100,
    burst: $("burst").value / 1000 / PACKET_SECONDS,
    noise: $("noise").value,
    noise_rate: $("noise-rate").value / 100,
    seed: Math.floor(Math.random() * 1e6),
    ...(key() && { api_key: key() }),
  };
}

async function start(openSource) {
  call.abandon();
  player.stop();
  const mine = call = new Call();
  const isCurrent = () => running && mine === call;
  running = true;
  expectedSeconds = 0;
  redraw();
  $("problem").hidden = $("replay").hidden = true;
  $("stop").hidden = false;
  $("status").textContent = "Starting…";
  reveal($("results"));
  try {
    const source = await openSource();
    if (!isCurrent()) return source.stop();
    expectedSeconds = source.seconds;
    $("status").textContent = source.audible ? "Playing what the line delivers…" : "Listening. Say an answer, then press Stop.";
    if (!source.audible) $("stop").focus();
    await mine.run(source, $("grammar").value, query(), (samples) => {
      if (source.audible) player.play(samples);
      redraw();
    });
    finish(`Done: ${mine.lost.filter(Boolean).length} of ${mine.lost.length} packets were lost.${source.note}`);
  } catch (error) {
    const problem = error instanceof Refused ? await whyRefused().catch(({ message }) => message) : error.message;
    if (!isCurrent()) return;
    complain(problem);
    abandon();
  }
}

function complain(problem) {
  $("problem").textContent = problem;
  $("problem").hidden = false;
}

// On a phone the results lie below the controls.
function reveal(element) {
  if (element.getBoundingClientRect().top > innerHeight / 2) element.scrollIntoView();
}

function stop() {
  player.stop();
  if (!call.end()) return abandon();
  const mine = call;
  $("status").textContent = "Stopping…";
  setTimeout(() => running && mine === call && abandon("Stopped before the server answered."), STOP_MS);
}

function abandon(status = "Stopped.") {
  call.abandon();
  player.stop();
  finish(status);
}

function finish(status) {
  const stopHadFocus = document.activeElement === $("stop");
  running = false;
  redraw();
  $("status").textContent = status;
  $("stop").hidden = true;
  $("replay").hidden = !call.samples.length;
  if (stopHadFocus) $("replay").focus();
}

// A browser hides the reason for a failed handshake, so ask over HTTP.
async function whyRefused() {
  const { status } = await get("metrics", key());
  if (status === 401) {
    $("key-row").hidden = false;
    $("key").focus();
    return keyProblem(key());
  }
  if (!(await get("readyz")).ok) return "The server is full, or is not running. Try again in a moment.";
  return `The server refused this page's address. Start it with --allow-origin ${location.origin}.`;
}

function showSettings() {
  for (const output of document.querySelectorAll("output")) {
    const slider = $(output.htmlFor.value);
    output.value = slider.value + slider.dataset.unit;
  }
  $("noise-rate").disabled = $("noise").value === "none";
}

const startFile = (file) => file && start(async () => recording(await file.arrayBuffer()));

$("sample").onclick = () => start(async () => recording(await chosenSample()));
$("speak").onclick = () => start(microphone);
$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  startFile($("file").files[0]);
  $("file").value = "";
};
$("stop").onclick = stop;
$("replay").onclick = () => {
  player.stop();
  player.play(call.samples);
};
$("controls").oninput = showSettings;
$("controls").onsubmit = (event) => event.preventDefault();

for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return; // text may be dragged into the grammar
    event.preventDefault();
    document.body.classList.toggle("dropping", name === "dragover");
    if (name === "drop") startFile(event.dataTransfer.files[0]);
  });
}
addEventListener("pagehide", () => running && abandon());
addEventListener("pageshow", showSettings);
addEventListener("resize", redraw);
matchMedia("(prefers-color-scheme: dark)").onchange = redraw;

showSettings();
redraw();
offerKinds().catch(({ message }) => complain(message));
