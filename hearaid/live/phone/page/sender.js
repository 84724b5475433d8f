// Plain POST requests, since iOS refuses WebSockets on a certificate that it was only told to accept.

const PATIENCE_MS = 5000;
// The computer takes sound that is more than 2 s late for a restarted clock.
const SOUND_PATIENCE_MS = 1400;
const RETRY_MS = 250;
const BACKLOG_SECONDS = 0.4;
// A browser opens six connections to one server, and the controls need theirs.
const MOST_UNDER_WAY = 4;

// Asking again will not help. Unless it is final, another tab has the microphone, and this one can take it back.
export class Refused extends Error {
  constructor(text, final) {
    super(text);
    this.final = final;
  }
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function post(path, type, body, patience) {
  const giveUp = new AbortController();
  const timer = setTimeout(() => giveUp.abort(), patience);
  try {
    const headers = { "Content-Type": type };
    const response = await fetch(path, { method: "POST", headers, body, signal: giveUp.signal });
    const text = await response.text();
    if (response.ok) return text;
    throw [403, 409].includes(response.status) ? new Refused(text, response.status === 403) : new Error(text);
  } finally {
    clearTimeout(timer);
  }
}

export async function ask(path, values = {}, patience = PATIENCE_MS) {
  return JSON.parse(await post(path, "application/json", JSON.stringify(values), patience));
}

// On a slow network the packets grow. Old sound is of no use, so what fails is not sent again.
export class Sender {
  constructor(stream, offer, onrefused) {
    this.stream = stream;
    this.mostWaiting = BACKLOG_SECONDS * offer.rate * offer.channels;
    this.onrefused = onrefused;
    this.waiting = [];
    this.underWay = 0;
  }

  add(first, samples) {
    this.waiting.push({ first, samples });
    while (this.waiting.length * samples.length > this.mostWaiting) this.waiting.shift();
    if (this.underWay < MOST_UNDER_WAY) this.send(this.waiting.splice(0));
  }

  async send(packets) {
    const size = packets[0].samples.length;
    const body = new Float32Array(packets.length * size);
    packets.forEach(({ samples }, index) => body.set(samples, index * size));
    this.underWay++;
    try {
      const path = `sound?stream=${this.stream}&first=${packets[0].first}`;
      await post(path, "application/octet-stream", body, SOUND_PATIENCE_MS);
    } catch (error) {
      if (error instanceof Refused) this.onrefused(error);
      else await pause(RETRY_MS);
    } finally {
      this.underWay--;
    }
  }
}
