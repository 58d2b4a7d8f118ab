import contextlib
import runpy

import pytest
from device.builds import HW, make, need_avr_tools
from host.programs import Launcher

from vtm_bullet._rig.mock.bench import Bench
from vtm_bullet._rig.mock.device import MockDevice


@pytest.fixture(scope="session")
def emulator(tmp_path_factory):
    need_avr_tools()
    folder = make(tmp_path_factory.mktemp("simavr"), "firmware", "emulator")
    return folder / "simavr", folder / "firmware.hex"


@pytest.fixture(scope="session")
def launcher():
    with contextlib.closing(Launcher()) as launcher:
        yield launcher


@pytest.fixture
def program(launcher, tmp_path):
    """Start Python code with arguments as a process, which is killed after the test."""
    with contextlib.ExitStack() as stack:
        yield lambda code, *words: stack.enter_context(launcher.started(code, words, tmp_path / "output.txt"))


@pytest.fixture(params=["mock", "simavr"])
def new_bench(request):
    """Start the mock, or the shipped firmware in lock-step. On both, the clock wraps after a second."""
    if request.param == "mock":
        yield lambda **options: MockDevice(channels=6, start=2**32 - 10**6, **options)
        return
    command = request.getfixturevalue("emulator")
    board = runpy.run_path(str(HW / "emulator" / "board.py"))["ProcessBoard"]
    with contextlib.ExitStack() as stack:
        yield lambda **options: Bench(stack.enter_context(contextlib.closing(board(*command, **options))))
