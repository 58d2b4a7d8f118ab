"""A pymodbus RTU server on a pseudo-terminal, given a relay board's flash command or a PLC's watchdog."""

import asyncio
import contextlib
import math
import os
import threading
import time

from host.terminals import PATIENCE, LockStep, Terminal, read_soon
from pymodbus.pdu.bit_message import WriteSingleCoilRequest
from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice

WATCHDOG_REGISTER = 3


class Board:
    """Eight coils, each with an input that follows it at once. Input 7 is the emergency button's contact."""

    def __init__(self, *, timeout=math.inf):
        self.timeout = timeout
        self.heard = b""
        self.history = [0]
        self.button_out, self.obeys, self.stuck, self.connected = True, True, 0, True
        self._off_at = [0.0] * 8
        self._fed = 0.0
        self.terminal = None  # The host's end, once it is served. It keeps the time.

    @property
    def coils(self):
        now = self.terminal.now()
        if now - self._fed > self.timeout:
            self._off_at = [0.0] * 8
        return sum(1 << n for n, until in enumerate(self._off_at) if until > now)

    def set(self, coil, seconds):
        self._off_at[coil] = self.terminal.now() + seconds * self.obeys

    def record(self):
        if (coils := self.coils) != self.history[-1]:
            self.history.append(coils)

    async def act(self, function, start, address, count, registers, values):
        self.record()
        if function in (5, 15) and values:
            for coil, on in enumerate(values, address):
                self.set(coil, math.inf if on else 0)
        elif function == 6 and values and address == WATCHDOG_REGISTER:
            self._fed = self.terminal.now()
        elif function == 1:
            registers[0] = self.coils
        elif function == 2:
            registers[0] = (self.coils | self.stuck) & 0x7F | self.button_out << 7
        self.record()


def flash_request(board):
    class Request(WriteSingleCoilRequest):
        def x_encode(self):
            return self.raw

        def x_decode(self, data):
            super().x_decode(data)
            self.raw = data

        async def datastore_update(self, context, device_id):
            if self.address < 0x200:
                return await super().datastore_update(context, device_id)
            board.record()
            board.set(self.address - 0x200, int.from_bytes(self.raw[2:4]) / 10)
            board.record()
            return self

    return Request


@contextlib.contextmanager
def serving(board, *, flashes=False, delay=None):
    """Yield the port on which the board answers: in lock-step, or on the wall clock after `delay` seconds."""
    bits = [[SimData(0, count=16, values=False, datatype=DataType.BITS)] for _ in range(2)]
    words = [[SimData(0, count=8, values=0, datatype=DataType.REGISTERS)] for _ in range(2)]
    device = SimDevice(1, simdata=(*bits, *words), action=board.act)
    ready, done = threading.Event(), threading.Event()

    async def serve(port):
        server = ModbusSerialServer(device, port=port, custom_pdu=[flash_request(board)] if flashes else None)
        await server.serve_forever(background=True)
        ready.set()
        await asyncio.to_thread(done.wait)
        await server.shutdown()

    def bridge(data, _):
        board.heard += data
        if not (data and board.connected):
            return b""
        time.sleep(delay or 0)
        os.write(far.master, data)
        return read_soon(far.master)

    with Terminal() as far, (LockStep if delay is None else Terminal)(bridge) as near:
        board.terminal = near
        thread = threading.Thread(target=asyncio.run, args=[serve(far.path)])
        thread.start()
        try:
            assert ready.wait(PATIENCE)
            yield near.path
        finally:
            done.set()
            thread.join()
