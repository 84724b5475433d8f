"""A real JACK server with no hardware, and a program in it that stands in for a hearing aid."""

import contextlib
import itertools
import multiprocessing
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from hearaid.children import follow_parent
from hearaid.live.runtime.shared import Ring, Slot

SUFFIX = ", JACK Audio Connection Kit"


def missing():
    """What the rig lacks on this machine, if anything."""
    from ctypes.util import find_library

    return "" if shutil.which("jackd") and find_library("portaudio") else "needs jackd and PortAudio"


def wait_until(condition, seconds=300, step=lambda: time.sleep(0.01)):
    """The limit is generous, since the first run compiles and the machine may be loaded."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        step()
    return value


class Server:
    """It waits for late clients, so samples arrive exactly however loaded the machine is."""

    def __init__(self, rate=48000, block=256, real_time=False):
        """With `real_time` it asks for that priority, for itself and its clients, and goes on without if refused."""
        self.rate, self.block, self._priority = rate, block, "-R" if real_time else "-r"
        self.name, self._claim = _free_name()
        self.environment = {
            "JACK_DEFAULT_SERVER": self.name,
            "JACK_NO_START_SERVER": "1",
            "JACK_NO_AUDIO_RESERVATION": "1",
        }
        self._devices = []

    def start(self):
        command = f"jackd -n {self.name} {self._priority} -S -d dummy -r {self.rate} -p {self.block} -C 2 -P 2".split()
        if shutil.which("setpriv"):
            # The server then ends with a test run that is killed.
            command = ["setpriv", "--pdeathsig", "TERM", *command]
        self.process = subprocess.Popen(
            command, env=os.environ | self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )

    def device(self, name, microphones, speakers=2, sound=None):
        device = Device(self, name, microphones, speakers, sound)
        self._devices.append(device)
        return device

    def kill(self):
        """As in a crash. `start` brings it back, with no devices."""
        self.process.kill()
        self.process.wait()

    def stop(self):
        for device in self._devices:
            device.unplug()
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(20)
        self.kill()
        # Clients that were killed leave their semaphores behind.
        for path in Path("/dev/shm").glob(f"jack_sem.*_{self.name}_*"):
            path.unlink(missing_ok=True)
        self._claim.close()


def _free_name():
    """JACK has room for eight servers, and frees the place of one that crashed only for another of the same name."""
    import fcntl

    for number in itertools.count():
        claim = (Path(tempfile.gettempdir()) / f"hearaid-jack-{os.getuid()}-{number}.lock").open("w")
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return f"hearaid-test{number}", claim
        except BlockingIOError:
            claim.close()
    raise AssertionError


class Device:
    """Its microphones loop the sound last given to `play`. `sent` and `heard` count the same frames."""

    def __init__(self, server, name, microphones, speakers, sound):
        self.key, self.rate, self._server = name + SUFFIX, server.rate, server.process
        self.sent, self.heard = Ring(40 * server.rate, max(microphones, 1)), Ring(40 * server.rate, max(speakers, 1))
        self._sound, self._began = Slot(4 * 30 * server.rate * microphones + 4096), Slot()
        self._sound.put(np.zeros((server.block, microphones), np.float32) if sound is None else sound)
        arguments = (server.name, name, microphones, speakers, self._sound, self._began, self.sent, self.heard)
        self._process = multiprocessing.get_context("spawn").Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        wait_until(lambda: self._began.take() is not None, 60)

    def next_heard(self, seconds, wait=wait_until):
        """The frame that is due now, and what the speakers get from then on."""
        start = self.heard.count
        stop = start + round(seconds * self.rate)
        wait(lambda: self.heard.count >= stop)
        return start, self.heard.read(start, stop)

    def play(self, sound):
        """Return the frame at which it begins."""
        self._sound.put(np.asarray(sound, np.float32))
        return wait_until(self._began.take, 60)

    def unplug(self):
        self._sound.put("leave")
        self._process.join(10 if self._server.poll() is None else 0)
        self._process.kill()
        self._process.join()


def _serve(server, name, microphones, speakers, sounds, began, sent, heard):
    import jack

    follow_parent()
    jack.set_error_function(lambda message: None)
    while True:
        with contextlib.suppress(jack.JackError):
            client = jack.Client(name, use_exact_name=True, no_start_server=True, servername=server)
            break
        time.sleep(0.05)
    outs = [client.outports.register(f"microphone_{number}") for number in range(microphones)]
    ins = [client.inports.register(f"speaker_{number}") for number in range(speakers)]
    state = {"next": sounds.wait()}

    @client.set_process_callback
    def process(frames):
        if "next" in state:
            state["sound"], state["start"] = state.pop("next"), sent.count
            began.put(sent.count)
        block = state["sound"].take(np.arange(frames) + (sent.count - state["start"]), axis=0, mode="wrap")
        for port, column in zip(outs, block.T, strict=True):
            port.get_array()[:] = column
        sent.write(block if outs else np.zeros((frames, 1), np.float32))
        heard.write(np.array([port.get_array() for port in ins] or [np.zeros(frames)]).T)

    with client:
        while not isinstance(sound := sounds.wait(), str):
            state["next"] = sound


def descendants(pid):
    return psutil.Process(pid).children(recursive=True)


def ended(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True
