import os
import signal
import sys

from hearaid.children import leave_a_core, spawn
from hearaid.live.runtime.shared import Slot


def cores():
    return os.sched_getaffinity(0) if sys.platform == "linux" else set()


def report_cores(slot):
    slot.put(cores())


def test_a_core_is_left_free_for_a_while_and_children_still_get_it():
    whole, slot = cores(), Slot()
    leave_a_core()
    try:
        assert cores() == (whole - {min(whole)} if len(whole) > 1 else whole)
        spawn("tests.test_children:report_cores", slot).join()
    finally:
        leave_a_core(False)
    assert slot.take() == cores() == whole


def test_ctrl_c_is_left_to_the_parent_from_the_start():
    child = spawn("signal:raise_signal", signal.SIGINT)
    child.join()
    assert child.exitcode == 0
