// Pairs, keeps the microphone and the screen going, and shows what the computer says.

import { Microphone } from "./microphone.js";
import { ask, pause, Refused, Sender } from "./sender.js";

const ASK_EVERY_MS = 200;
const LOST_AFTER_MS = 2000;
const GIVE_UP_MS = 10 * 60 * 1000;
const PAIRING_PATIENCE_MS = 60 * 1000;
// For this long after a touch, the computer's word on a control may still be the old one.
const SETTLE_MS = 1000;
const STATES = {
  idle: ["Connected", "Press Calibrate or Listen on the computer.", "good"],
  calibrating: ["Calibrating", "Hold still, and let no one near you talk.", "warning"],
  searching: ["Sending", "The computer is finding this phone's delay.", "good"],
  aligned: ["In step with the ears", "Keep this page open, and the phone still and uncovered.", "good"],
};
const MICROPHONE_TROUBLES = {
  NotAllowedError: "Allow the microphone for this page in the browser's settings, then press Start.",
  NotFoundError: "This device has no microphone.",
  NotReadableError: "Another app is using the microphone. Close it, then press Start.",
};

const element = (id) => document.getElementById(id);
const decibels = (value) => `${Math.round(value) || 0} dB`.replace("-", "−");

// What the computer last said, and what the controls show.
let desk = null;
let shown = null;
let answeredAt = performance.now();
let wishes = {};
let touchedAt = -Infinity;
// The reason why this page can do no more.
let ending = "";
// A reload must not undo Stop.
let wanted = !sessionStorage.getItem("stopped");
let whyStopped = "";
let opening = false;
let microphone = null;
let sender = null;
let wakeLock = null;
let peak = 0;
let soundAt = 0;

async function keepAsking() {
  while (!ending) {
    const sent = wishes;
    wishes = {};
    try {
      // The code works once, so its answer is worth a long wait.
      desk = await (desk ? ask("controls", sent) : ask("pair", {}, PAIRING_PATIENCE_MS));
      answeredAt = performance.now();
      await announce();
    } catch (error) {
      if (error instanceof Refused) refused(error);
      // Only a wish for silence is still safe to grant later.
      else if (sent.mute) wishes = { mute: true, ...wishes };
    }
    if (wanted && performance.now() - answeredAt > GIVE_UP_MS) stop("The computer has not answered for ten minutes.");
    if (desk && !document.hidden) keepMicrophone();
    show();
    await pause(ASK_EVERY_MS);
  }
}

async function keepMicrophone() {
  if (microphone?.ended) release();
  if (!wanted || microphone || opening) return;
  opening = true;
  try {
    microphone = await Microphone.open();
    microphone.onpacket = take;
    soundAt = performance.now();
    if (wanted) stayAwake();
    else release();
  } catch (error) {
    // The worklet's code comes over the network, and is worth another try.
    if (error.name === "AbortError") await pause(LOST_AFTER_MS);
    else stop(MICROPHONE_TROUBLES[error.name] ?? `The microphone did not open: ${error.message}`);
  }
  opening = false;
}

async function announce() {
  const announced = microphone;
  if (!announced || sender) return;
  const { stream } = await ask("start", announced.offer);
  if (announced === microphone) {
    sender = new Sender(stream, announced.offer, (error) => announced === microphone && refused(error));
  }
}

function take(first, samples) {
  const loudest = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
  peak = Math.max(loudest, 0.93 * peak);
  if (loudest) soundAt = performance.now();
  sender?.add(first, samples);
}

const awake = () => wakeLock?.released === false;

async function stayAwake() {
  if (!microphone || awake()) return;
  // It is refused on a low battery, and by Safari until the page is touched. It is lost whenever the page is hidden.
  const lock = await navigator.wakeLock?.request("screen").catch(() => null);
  if (microphone && !awake()) wakeLock = lock;
  else lock?.release();
}

function release() {
  microphone?.close();
  wakeLock?.release();
  microphone = sender = wakeLock = null;
  peak = 0;
}

function stop(why) {
  wanted = false;
  whyStopped = why;
  release();
}

function refused({ message, final }) {
  if (final) ending = message;
  stop(message);
}

function wish(values) {
  Object.assign(wishes, values);
  touchedAt = performance.now();
  showControls(Object.assign(shown, values));
}

function state(lost) {
  if (ending) return ["Not connected", `${ending} The microphone is off.`, "error"];
  if (!wanted) return ["Microphone off", whyStopped || "Nothing is being sent.", whyStopped ? "error" : ""];
  if (lost) return ["Reconnecting…", "Stay on the computer's network. No new code is needed.", "warning"];
  if (!desk) return ["Connecting…", "", ""];
  if (!microphone) return ["Opening the microphone…", "Allow it if the browser asks.", ""];
  if (microphone.paused) return ["Paused", "Touch the screen to go on.", "warning"];
  if (performance.now() - soundAt > LOST_AFTER_MS) return ["No sound", "The microphone gives only silence.", "warning"];
  return STATES[desk.state];
}

function facts() {
  if (!microphone) return "";
  const { rate, processing } = microphone.offer;
  const kept = processing.length ? `but the browser keeps ${processing.join(" and ")} on` : "no processing reported";
  const remedy = navigator.wakeLock ? "Touch the screen to keep it on, or turn off auto-lock." : "Turn off auto-lock.";
  return [
    `${rate / 1000} kHz, ${kept}.`,
    desk.added_delay_ms ? `The wearer hears this phone, with ${desk.added_delay_ms} ms of added delay.` : "",
    awake() ? "The screen stays on." : remedy,
  ].join(" ");
}

// A screen reader speaks the status whenever it is written.
function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

function show() {
  const lost = performance.now() - answeredAt > LOST_AFTER_MS;
  const [title, hint, look] = state(lost);
  write("state", title);
  write("hint", hint);
  write("facts", facts());
  write("toggle", wanted ? "Stop" : "Start");
  write("decibels", peak ? decibels(20 * Math.log10(Math.max(peak, 1e-5))) : "");
  element("state").className = look;
  element("toggle").className = wanted || ending ? "" : "primary";
  element("toggle").disabled = Boolean(ending);
  element("level").value = 20 * Math.log10(Math.max(peak, 1e-5));
  element("remote").disabled = Boolean(ending) || lost || !desk;
  if (desk && (!shown || answeredAt - touchedAt > SETTLE_MS)) showControls((shown = { ...desk }));
}

function showControls(values) {
  const volume = element("volume");
  volume.max = values.limit_db;
  volume.value = values.volume_db;
  element("strength").value = values.strength;
  write("volume-text", `${decibels(values.volume_db)} (limit ${decibels(values.limit_db)})`);
  write("strength-text", `${Math.round(100 * values.strength)} %`);
  write("mute", values.mute_locked ? "Muted on the computer" : values.mute ? "Muted: touch for sound" : "Mute");
  element("mute").setAttribute("aria-pressed", values.mute);
  element("mute").disabled = values.mute_locked;
}

function wake() {
  if (document.hidden) return;
  microphone?.resume();
  stayAwake();
}

element("toggle").onclick = () => {
  if (wanted) stop("");
  else wanted = true;
  sessionStorage.setItem("stopped", wanted ? "" : "yes");
  keepMicrophone();
  show();
};
element("volume").oninput = ({ target }) => wish({ volume_db: target.valueAsNumber });
element("strength").oninput = ({ target }) => wish({ strength: target.valueAsNumber });
element("mute").onclick = () => wish({ mute: element("mute").getAttribute("aria-pressed") !== "true" });
document.addEventListener("visibilitychange", wake);
document.addEventListener("click", wake);
// iOS sends no click for a touch on plain text or the background.
document.addEventListener("touchend", wake);
setInterval(show, 100);
keepAsking();
