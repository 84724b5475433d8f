// The phone's microphones, as unprocessed as the browser will give them.

const PROCESSING = {
  echoCancellation: "echo cancellation",
  noiseSuppression: "noise suppression",
  autoGainControl: "automatic gain",
};

export class Microphone {
  static async open() {
    const off = Object.fromEntries(Object.keys(PROCESSING).map((name) => [name, false]));
    const stream = await navigator.mediaDevices.getUserMedia({ audio: { ...off, channelCount: 2 } });
    const microphone = new Microphone(stream);
    try {
      await microphone.connect(stream);
    } catch (error) {
      microphone.close();
      throw error;
    }
    return microphone;
  }

  constructor(stream) {
    [this.track] = stream.getAudioTracks();
    this.onpacket = () => {};
  }

  async connect(stream) {
    // Made after the microphone has opened, which can change the device's rate. It keeps that rate, since some
    // browsers cannot connect a microphone to a context with another.
    this.context = new AudioContext();
    // These were wishes. A browser leaves out of its answer those that it does not know.
    const granted = this.track.getSettings();
    const channels = granted.channelCount === 1 ? 1 : 2;
    const processing = Object.keys(PROCESSING).filter((name) => granted[name]);
    this.offer = {
      rate: Math.round(this.context.sampleRate),
      channels,
      processing: processing.map((name) => PROCESSING[name]),
    };
    await this.context.audioWorklet.addModule("worklet.js");
    this.source = this.context.createMediaStreamSource(stream);
    const options = { outputChannelCount: [1], processorOptions: { channels } };
    this.packer = new AudioWorkletNode(this.context, "packer", options);
    this.packer.port.onmessage = ({ data }) => this.onpacket(data.first, data.samples);
    // Its output is silence. Not every browser runs a node that leads nowhere.
    this.source.connect(this.packer).connect(this.context.destination);
    this.resume();
  }

  get ended() {
    return this.track.readyState === "ended";
  }

  // A call or a hidden page pauses it, and some browsers start it only on a touch.
  get paused() {
    return this.context.state !== "running" || this.track.muted;
  }

  resume() {
    this.context.resume().catch(() => {});
  }

  close() {
    this.onpacket = () => {};
    this.track.stop();
    this.context?.close();
  }
}
