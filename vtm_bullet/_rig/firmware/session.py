"""One connection to the firmware: numbered requests, the replies that match them, and their timing."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from .. import protocol
from ..fault import RigFault
from ..line import Line
from ..link import CAUSES
from ..protocol import Fault, Identity, Message, Outcome, RigFrame, Status
from ..settings import Settings, Wire, channel_names

BOOT_TIME = 5.0  # Opening the port may reset the board, which is then deaf for a while.
PATIENCE = 2.0
_REPEAT = 0.05

Answer = TypeVar("Answer", bound=Message)


class Reply(NamedTuple):
    """An answer. The device read the request within `slack` / 2 of the host time `read_at`."""

    number: int
    message: Message
    round_trip: float
    read_at: float
    slack: float


class Session:
    """Sends without waiting, and passes on each reply once, in order. `free_at` is when the wire is free."""

    def __init__(self, line: Line, settings: Settings) -> None:
        self.line, self._settings = line, settings
        self.on_reply: Callable[[Reply], None] = lambda _: None
        self.number = 0
        self.free_at = 0.0
        self._connection = secrets.randbits(32)
        self._parser = protocol.Parser()
        self._open: dict[int, tuple[int, float, int]] = {}  # By sequence: number, time sent, bytes.
        self._bytes_heard = 0
        self._identified = False

    @property
    def waiting_since(self) -> float | None:
        """When the oldest request since the last reply was sent."""
        return next((sent for _, sent, _ in self._open.values()), None)

    def send(self, message: Message) -> None:
        """Send a request under the next number."""
        self.number += 1
        data = protocol.encode(RigFrame(self._connection, self.number % 2**16, message))
        now = self.line.now()
        self._open[self.number % 2**16] = self.number, now, len(data)
        self.free_at = now + len(data) * self.line.byte_time
        self.line.write(data)

    def receive(self) -> list[Reply]:
        """Return the replies that have come. Those overtaken by a later one are dropped."""
        data = self.line.read()
        if not data:
            return []
        self._bytes_heard += len(data)
        now, replies = self.line.now(), []
        for frame in self._parser.feed(data):
            if frame.connection != self._connection or frame.sequence not in self._open:
                continue
            if isinstance(frame.message, protocol.REQUESTS):
                raise RigFault(f"{self.line.name} only echoes what it is sent. Remove the loop-back.")
            replies.append(self._matched(frame, now))
            self.on_reply(replies[-1])
        return replies

    def ask(self, request: Callable[[], Message], kind: type[Answer], patience: float = PATIENCE) -> Answer:
        """Send `request()` afresh until a reply comes, or raise `RigFault` after `patience` seconds."""
        first, line = self.number + 1, self.line
        self.send(request())
        again, give_up = line.now() + _REPEAT, line.now() + patience
        while True:
            now = line.now()
            if again <= now < give_up:
                self.send(request())
                again = now + _REPEAT
            for reply in self.receive():
                if reply.number >= first and isinstance(reply.message, kind):
                    return reply.message
            if now >= give_up:
                raise self.silence()
            line.wait(min(again, give_up), expecting=True)

    def identify(self) -> Identity:
        """Wait for the board to boot, and check that it is the one meant."""
        name, wanted = self.line.name, self._settings.rig_id
        identity = self.ask(protocol.Hello, Identity, BOOT_TIME)
        self._identified = True
        if identity.version != protocol.VERSION:
            raise RigFault(
                f"The firmware on {name} speaks protocol {identity.version}, and this vtm-bullet speaks "
                f"{protocol.VERSION}. Flash the firmware that came with it."
            )
        if wanted not in (None, identity.rig_id):
            raise RigFault(
                f"The board on {name} is rig {identity.rig_id}, but {self._settings.source} is for rig "
                f"{wanted}. Check the port; its name can change when it is plugged in again."
            )
        return identity

    def clear(self) -> None:
        """Clear a latched fault, which leaves the rig disarmed."""
        challenge = self.ask(protocol.Query, Status).challenge
        status = self.ask(lambda: protocol.Clear(challenge), Status)
        if status.outcome is Outcome.ESTOP_OPEN:
            raise RigFault(f"The fault stays: {CAUSES[Fault.ESTOP]}. Pull the button out, or mend the wire.")
        if status.fault is not Fault.NONE:
            raise RigFault(f"The fault stays: {describe(status, {})}. Remove the cause and try again.")

    def silence(self) -> RigFault:
        """Return the error for a device that does not answer."""
        name = self.line.name
        if self._identified:
            return RigFault(f"The rig on {name} stopped answering. Check its cable and its power.")
        if self._bytes_heard:
            return RigFault(
                f"{name} sent {self._bytes_heard} bytes, but no reply. Check that the board has the "
                f"vtm-bullet firmware and runs at {self._settings.baud} baud."
            )
        return RigFault(
            f"Nothing answered on {name} in {BOOT_TIME:g} s. Check the port, and that the board has the "
            "vtm-bullet firmware. Close any serial monitor, and keep ModemManager off the port."
        )

    def _matched(self, frame: RigFrame, now: float) -> Reply:
        number, sent, size = self._open[frame.sequence]
        self._open = {sequence: entry for sequence, entry in self._open.items() if entry[0] > number}
        round_trip = now - sent
        out, back = (length * self.line.byte_time for length in (size, len(protocol.encode(frame))))
        if round_trip < out + back:  # A pseudo-terminal is quicker than its baud rate says.
            out = back = 0.0
        slack = round_trip - out - back
        return Reply(number, frame.message, round_trip, sent + out + slack / 2, slack)


def describe(status: Status, wires: Mapping[str, Wire]) -> str:
    """Return the cause of a latched fault."""
    return CAUSES[status.fault].format(channel_names(1 << status.fault_channel, wires))
