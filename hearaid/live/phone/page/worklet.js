// Cuts the microphone's sound into interleaved packets, numbered by the frame on the phone's own clock.

const PACKET_SECONDS = 0.02;

class Packer extends AudioWorkletProcessor {
  constructor(options) {
    super();
    this.channels = options.processorOptions.channels;
    this.samples = new Float32Array(Math.round(PACKET_SECONDS * sampleRate) * this.channels);
    this.filled = 0;
    this.first = 0;
  }

  process([input], [output]) {
    // Firefox gives a silent input no channels. That time must count too, or all later sound would seem to shift.
    for (let frame = 0; frame < output[0].length; frame++) {
      for (let channel = 0; channel < this.channels; channel++) {
        this.samples[this.filled++] = (input[channel] ?? input[0])?.[frame] ?? 0;
      }
      if (this.filled === this.samples.length) {
        this.port.postMessage({ first: this.first, samples: this.samples });
        this.first += this.filled / this.channels;
        this.filled = 0;
      }
    }
    return true;
  }
}

registerProcessor("packer", Packer);
