"""`trimpot` on a real pseudo-terminal, where Ctrl-C is a key and not a call to kill()."""

import contextlib
import fcntl
import os
import pty
import re
import signal
import struct
import termios

from harness import PATIENCE, wait_until


def _take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup


class Terminal:
    def __init__(self, sandbox, *arguments, env=None, rows=24, columns=100):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        modes = termios.tcgetattr(slave)
        modes[3] |= termios.NOFLSH  # Ctrl-C would otherwise drop whatever part of a frame is on its way to us
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        os.set_blocking(self._master, False)
        self._output = b""
        self.process = sandbox.spawn(
            *arguments,
            env={"TERM": "xterm", **(env or {})},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            preexec_fn=_take_terminal,
        )
        os.close(slave)

    @property
    def output(self):
        """All that was written so far, escape codes included."""
        with contextlib.suppress(OSError):  # nothing more yet, or the other end is closed
            while part := os.read(self._master, 1 << 16):
                self._output += part
        return self._output.decode(errors="replace")

    @property
    def screen(self):
        """What a person would see, with what has scrolled away."""
        lines, row, column = [""], 0, 0
        for code, text in re.findall(r"(\x1b\[[?\d]*[A-Za-z]|[\r\n])|([^\x1b\r\n]+)", self.output):
            if text:
                lines[row] = lines[row][:column].ljust(column) + text + lines[row][column + len(text) :]
                column += len(text)
            elif code == "\r":
                column = 0
            elif code == "\n":
                row += 1
                lines += [""] * (row + 1 - len(lines))
            elif code[-1] == "A":
                row -= int(code[2:-1])
            elif code[-1] in "JK":
                lines[row:] = [lines[row][:column], *(lines[row + 1 :] if code[-1] == "K" else [])]
        return "\n".join(lines)

    def expect(self, pattern):
        return wait_until(lambda: re.search(pattern, self.screen), lambda: f"{pattern!r} in:\n{self.screen}")

    def press_ctrl_c(self):
        os.write(self._master, b"\x03")

    def finish(self):
        """Returns the exit status."""
        wait_until(lambda: self.output is not None and self.process.poll() is not None, lambda: self.screen, PATIENCE)
        return self.process.returncode

    def hang_up(self):
        os.close(self._master)
        self._master = -1

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self._master >= 0:
            self.hang_up()
