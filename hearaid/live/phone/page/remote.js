// The controls for what the wearer hears. They show only what the computer has confirmed.
// They are buttons, since a scroll that starts on a slider moves it.

const STEP_DB = 3;
const QUIETEST_DB = -40;
const STRENGTH_STEP = 0.1;
// The computer has had this long to grant a wish that reached it.
const GRANT_SECONDS = 2;
// A second press of Mute must not turn the sound back on.
const STAY_MUTED_MS = 1000;

export const element = (id) => document.getElementById(id);

// A screen reader speaks a status whenever it is written.
export function write(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

export class Remote {
  constructor() {
    this.desk = null;
    // By the control's name: the value, and the computer's time when it arrived there.
    this.wishes = new Map();
    const volume = () => this.wishes.get("volume_db")?.value ?? this.desk.volume_db;
    const strength = (step) => Math.min(Math.max(Math.round(100 * (this.desk.strength + step)) / 100, 0), 1);
    const presses = {
      mute: () => ["mute", !this.offersSound],
      quieter: () => ["volume_db", Math.max(Math.min(volume(), this.desk.volume_db) - STEP_DB, QUIETEST_DB)],
      // From the confirmed value, so that presses cannot add up while the network is slow.
      louder: () => ["volume_db", Math.min(this.desk.volume_db + STEP_DB, this.desk.limit_db)],
      weaker: () => ["strength", strength(-STRENGTH_STEP)],
      stronger: () => ["strength", strength(STRENGTH_STEP)],
    };
    for (const [id, press] of Object.entries(presses)) {
      element(id).onkeydown = (event) => event.repeat && event.preventDefault();
      element(id).onclick = () => {
        const [name, value] = press();
        this.wishes.set(name, { value });
        this.show(this.lost);
      };
    }
  }

  // `ask` takes the wishes to the computer, and gives its state from before them.
  async exchange(ask) {
    // Only a wish for silence is safe to repeat, or to grant late.
    const insists = (name, { value }) => name === "mute" && value;
    const sent = [...this.wishes].filter(([name, wish]) => insists(name, wish) || wish.arrived === undefined);
    try {
      const values = Object.fromEntries(sent.map(([name, { value }]) => [name, value]));
      this.desk = await ask({ ...values, seen: this.desk?.now });
    } catch (error) {
      for (const [name, wish] of this.wishes) if (!insists(name, wish)) this.wishes.delete(name);
      throw error;
    }
    for (const [, wish] of sent) wish.arrived ??= this.desk.now;
    for (const [name, wish] of this.wishes) {
      const granted = wish.arrived < this.desk.now && Math.abs(this.desk[name] - wish.value) < 0.001;
      if (granted || (!insists(name, wish) && this.desk.now - wish.arrived > GRANT_SECONDS)) this.wishes.delete(name);
    }
  }

  sound(lost) {
    const wish = this.wishes.get("mute");
    if (wish?.value) return lost ? ["Not muted yet. Use the computer.", "error"] : ["Muting…", "warning"];
    if (lost) return ["Sound may be on", "warning"];
    if (wish) return ["Turning sound on…", "warning"];
    if (this.desk.mute) return [this.desk.mute_locked ? "Muted on the computer" : "Muted", "error"];
    return this.desk.playing ? ["Sound is on", "good"] : ["Nothing is playing", ""];
  }

  show(lost) {
    const { desk, wishes } = this;
    this.lost = lost;
    if (!desk) return;
    const [sound, look] = this.sound(lost);
    write("sound", sound);
    element("sound").className = look;
    this.offersSound = desk.mute && !lost && !wishes.get("mute")?.value;
    write("mute", this.offersSound ? "Turn sound on" : "Mute");
    element("mute").className = this.offersSound ? "" : "primary";
    if (!this.offersSound) this.offeredMuteAt = performance.now();
    const justMuted = performance.now() - this.offeredMuteAt < STAY_MUTED_MS;
    element("mute").disabled = this.offersSound && (desk.mute_locked || justMuted);

    const steps = Math.ceil((desk.limit_db - desk.volume_db) / STEP_DB - 0.001);
    const volume = steps > 0 ? `${steps} ${steps > 1 ? "steps" : "step"} quieter` : "As on the computer";
    const told = (name, text) => (lost ? "Not known" : wishes.has(name) ? "Changing…" : text);
    write("volume-text", told("volume_db", volume));
    write("strength-text", told("strength", `${Math.round(100 * desk.strength)} %`));
    element("quieter").disabled = lost || desk.volume_db <= QUIETEST_DB;
    element("louder").disabled = lost || steps <= 0;
    element("weaker").disabled = lost || desk.strength <= 0;
    element("stronger").disabled = lost || desk.strength >= 1;
  }
}
