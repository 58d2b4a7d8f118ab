"""A Modbus RTU client with one request in flight, which need not be waited for. pymodbus does the frames."""

from __future__ import annotations

import struct
from contextlib import suppress

from ..._common.errors import missing_extra
from ..fault import RigFault
from ..line import Line

try:
    from pymodbus.exceptions import ModbusException
    from pymodbus.framer import FramerRTU
    from pymodbus.pdu import DecodePDU, ModbusPDU, bit_message, register_message
except ImportError:
    raise missing_extra("modbus", "A Modbus rig needs pymodbus") from None

Request = ModbusPDU
ReadCoils = bit_message.ReadCoilsRequest
ReadInputs = bit_message.ReadDiscreteInputsRequest
WriteCoil = bit_message.WriteSingleCoilRequest
WriteRegister = register_message.WriteSingleRegisterRequest

FLASH_COILS = 0x200
FLASH_UNIT = 0.1
_ANSWER_TIME = 0.1  # After this much silence [s], a request counts as lost.


class _FlashOn(WriteCoil):
    """Function 05 with a time where on or off belongs. The plain request would send FF00, for on."""

    def x_encode(self) -> bytes:
        return struct.pack(">HH", self.address, self.count)


def flash_on(coil: int, seconds: float) -> Request:
    """Return the request that switches a relay on for a time."""
    return _FlashOn(address=FLASH_COILS + coil, count=round(seconds / FLASH_UNIT))


def write_coils(first: int, count: int, mask: int) -> Request:
    """Return the request that sets a run of coils."""
    bits = [bool(mask >> n & 1) for n in range(count)]
    return bit_message.WriteMultipleCoilsRequest(address=first, bits=bits)


class Bus:
    """`request` is the one in flight, if any; it was sent at `sent_at`. The bus is free from `free_at`."""

    def __init__(self, line: Line, address: int) -> None:
        self._line, self._address = line, address
        self._framer = FramerRTU(DecodePDU(is_server=False))
        self._gap = max(3.5 * line.byte_time, 0.00175)  # The silence that ends a frame.
        self._buffer = b""
        self.request: Request | None = None
        self.sent_at = self.free_at = 0.0

    @property
    def exchange_time(self) -> float:
        """How long a short request and its reply hold the bus [s]."""
        return 16 * self._line.byte_time + 2 * self._gap

    def send(self, request: Request) -> None:
        """Send a request. Call this only when the bus is free."""
        request.dev_id = self._address
        self._line.read()  # A reply that came too late must not pass as the next one.
        self.request, self._buffer, self.sent_at = request, b"", self._line.now()
        self.free_at = self.sent_at + self.exchange_time + _ANSWER_TIME
        self._line.write(self._framer.buildFrame(request))

    def receive(self) -> int | None:
        """Return the bits of the reply as a mask, or None if it has not come."""
        request = self.request
        if request is None or not (data := self._line.read()):
            return None
        self._buffer = (self._buffer + data)[-256:]
        used, address, _, frame = self._framer.decode(self._buffer)
        self._buffer = self._buffer[used:]
        if not frame or address != self._address or frame[0] & 0x7F != request.function_code:
            return None
        try:
            reply = self._framer.decoder.decode(frame)
        except ModbusException:
            return None
        if reply.isError():
            raise RigFault(
                f"The Modbus board refused function {request.function_code} at address {request.address} "
                f"(exception {reply.exception_code}). Check the watchdog and the addresses in the rig file."
            )
        reads = request.function_code in (1, 2)
        if len(reply.bits) < request.count if reads else reply.address != request.address:
            return None
        self.request, self.free_at = None, self._line.now() + self._gap
        return sum(bit << n for n, bit in enumerate(reply.bits[: request.count]))

    def ask(self, request: Request, *, tries: int) -> int:
        """Send a request as soon as the bus is free, and wait for its reply."""
        for _ in range(tries):
            with suppress(RigFault):  # An earlier request's refusal must not hold back "all off".
                self._wait_out()
            self._line.wait(self.free_at, expecting=False)
            self.send(request)
            if (bits := self._wait_out()) is not None:
                return bits
        raise self.silence()

    def silence(self) -> RigFault:
        """Return the error for a board that does not answer."""
        return RigFault(
            f"Modbus address {self._address} does not answer on {self._line.name}. Check the cable, the "
            "address, the baud rate and the parity."
        )

    def _wait_out(self) -> int | None:
        while self.request:
            late = self._line.now() >= self.free_at
            if (bits := self.receive()) is not None:
                return bits
            if late:
                self.request = None
            self._line.wait(self.free_at, expecting=True)
        return None
