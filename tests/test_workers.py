import io
import threading

import pytest

from gainwood import workers
from gainwood.workers import Workers


def test_results_keep_their_order():
    with Workers(3) as pool:
        assert pool.map(str, range(100), cells=1e9) == list(map(str, range(100)))


def test_an_interrupt_abandons_the_queue():
    done, interrupted = [], threading.Event()

    def work(item, thread):
        if thread == 0:
            interrupted.set()
            raise KeyboardInterrupt
        interrupted.wait()
        threading.Event().wait(0.001)
        done.append(item)

    with pytest.raises(KeyboardInterrupt), Workers(2) as pool:
        pool.each(work, range(10_000), cells=1e9)
    assert len(done) < 1000


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_shows_a_bar_on_a_terminal_only(terminal, monkeypatch):
    monkeypatch.setattr("sys.stderr", screen := io.StringIO())
    monkeypatch.setattr(screen, "isatty", lambda: terminal)
    monkeypatch.setattr(workers, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with Workers(1) as pool:
        pool.report("Growing", 0.5)
    assert ("Growing" in screen.getvalue()) == terminal
