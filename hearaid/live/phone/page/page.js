// Pairs, keeps the microphone and the screen going, and shows what the computer says.

import { Microphone } from "./microphone.js";
import { element, Remote, write } from "./remote.js";
import { ask, pause, Refused, Sender } from "./sender.js";

const ASK_EVERY_MS = 200;
// After a request has failed. One that is merely slow gets twice as long.
const LOST_AFTER_MS = 2000;
const MICROPHONE_OFF_AFTER_MS = 15 * 1000;
const PAIRING_PATIENCE_MS = 60 * 1000;
const STATES = {
  idle: ["Ready", "Press Listen on the computer.", "good"],
  apart: [
    "This phone cannot help now",
    "The computer is set to a file or a pretend room. Choose your own microphones as its Input.",
    "warning",
  ],
  calibrating: ["Learning the room's noise", "Keep still. No one near you should talk yet.", "warning"],
  searching: ["Getting ready", "Put the phone down uncovered, where it hears what you hear.", "warning"],
  aligned: ["This phone is listening", "Keep this page open, and leave the phone where it is.", "good"],
};
const MICROPHONE_TROUBLES = {
  NotAllowedError: "Allow the microphone for this page in the browser's settings. Then press the button below.",
  NotFoundError: "This device has no microphone. Use another phone.",
  NotReadableError: "Another app is using the microphone. Close that app, then press the button below.",
};

const remote = new Remote();
let answeredAt = performance.now();
let failing = false;
// Why this page can do no more, and on a second line what to do next.
let ending = "";
// A reload must not turn the microphone back on.
let wanted = !sessionStorage.getItem("stopped");
let whyStopped = "";
let opening = false;
let microphone = null;
let sender = null;
let wakeLock = null;
let peak = 0;
let soundAt = 0;

const unanswered = () => performance.now() - answeredAt;
const gone = () => unanswered() > MICROPHONE_OFF_AFTER_MS;

async function keepAsking() {
  while (!ending) {
    try {
      // The code works once, so its answer is worth a long wait.
      await remote.exchange((wishes) => (remote.desk ? ask("controls", wishes) : ask("pair", {}, PAIRING_PATIENCE_MS)));
      answeredAt = performance.now();
      failing = false;
      await announce();
    } catch (error) {
      failing = true;
      if (error instanceof Refused) refused(error);
    }
    if (gone()) release();
    else if (remote.desk && !document.hidden) keepMicrophone();
    show();
    await pause(gone() ? LOST_AFTER_MS : ASK_EVERY_MS);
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
    else stop(MICROPHONE_TROUBLES[error.name] ?? `It would not turn on (${error.message}). Press the button below.`);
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
  if (final) ending ||= message;
  stop(message);
}

function state(lost) {
  if (ending) {
    const [title, step] = ending.split("\n");
    return [title, `${step}\n\nThis phone's microphone is off.`, ""];
  }
  if (lost) {
    const step = "Check that hearaid is open on the computer, and that both are on the same Wi-Fi.";
    const off = "This phone's microphone is off until then. If hearaid was closed, scan a new code.";
    return gone() && !microphone ? ["No connection", `${step} ${off}`, "error"] : ["Looking for the computer…", step, "warning"];
  }
  if (!wanted) return ["Microphone off", whyStopped || "This phone is not listening.", whyStopped ? "error" : ""];
  if (!remote.desk) return ["Connecting…", "", ""];
  if (remote.desk.state === "apart") return STATES.apart;
  if (!microphone) return ["Turning the microphone on…", "If the phone asks, choose Allow.", ""];
  if (microphone.paused) return ["Paused", "Touch the screen to go on.", "warning"];
  if (performance.now() - soundAt > LOST_AFTER_MS) {
    return ["This phone hears nothing", "End any call, and uncover the phone.", "warning"];
  }
  return STATES[remote.desk.state];
}

function facts() {
  if (!microphone) return "";
  const remedy = navigator.wakeLock ? "Touch the screen to keep it on." : "Do not let the screen turn off.";
  const echo = remote.desk.added_delay_ms ? "You hear this phone too, so your own voice may echo. " : "";
  return echo + (awake() ? "The screen stays on." : remedy);
}

function show() {
  const lost = unanswered() > (failing ? 1 : 2) * LOST_AFTER_MS;
  const [title, hint, look] = state(lost);
  write("state", title);
  write("hint", hint);
  write("facts", facts());
  write("toggle", wanted ? "Turn microphone off" : "Turn microphone on");
  element("state").className = look;
  element("toggle").className = wanted ? "" : "primary";
  element("toggle").disabled = !remote.desk;
  element("level").value = 20 * Math.log10(Math.max(peak, 1e-5));
  element("remote").hidden = Boolean(ending) || !remote.desk;
  element("microphone").hidden = element("remote").hidden || (gone() && !microphone);
  document.querySelector("main").className = element("remote").hidden ? "ended" : "";
  remote.show(lost);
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
document.addEventListener("visibilitychange", wake);
document.addEventListener("click", wake);
// iOS sends no click for a touch on plain text or the background.
document.addEventListener("touchend", wake);
setInterval(show, 100);
keepAsking();
