"""The pipeline's small tools, each on its own: stored files, the ledger, locks and endings."""

import errno
import hashlib
import logging
import os
import signal
import sys
import threading
from types import SimpleNamespace

import pytest

from ckcca.pipeline import endings, format_1, handover, locks, store, supervision
from ckcca.pipeline.ledger import NAME, Ledger
from ckcca.pipeline.store import Batch, RunError


def sha(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def exits(monkeypatch):
    """Turns the abrupt end of the process into an exception."""
    monkeypatch.setattr(os, "_exit", sys.exit)


@pytest.fixture
def handlers(monkeypatch):
    """Collects signal handlers in place of installing them."""
    installed = {}
    monkeypatch.setattr(signal, "signal", installed.__setitem__)
    return installed


def test_a_failed_write_leaves_nothing_behind_and_an_equal_one_touches_nothing(tmp_path):
    path = tmp_path / "new" / "folder" / "file"
    store.write_if_different(path, b"one")
    inode = path.stat().st_ino
    store.write_if_different(path, b"one")
    assert path.stat().st_ino == inode
    with pytest.raises(RunError, match=f"^Cannot write {path.parent}: Is a directory$"):
        store.write_atomically(path.parent, b"two")
    assert list(path.parent.parent.iterdir()) == [path.parent]


def test_arrays_load_whole_or_by_name_and_only_where_they_were_saved(tmp_path):
    path = tmp_path / "here" / "a.npz"
    store.save_arrays(path, second=[2], first=[1])
    assert store.load_arrays(path) == {"first": [1], "second": [2]}
    assert store.load_arrays(path, only=["first"]) == {"first": [1]}
    with pytest.raises(RunError, match=r"b\.npz holds the data of here/a\.npz: first second; run"):
        store.load_arrays(path.rename(path.with_name("b.npz")))
    with pytest.raises(RunError, match=r"a\.npz is damaged; run again .*No such file"):
        store.load_arrays(path)


def test_batches_are_known_by_their_names_in_the_order_of_their_numbers(tmp_path):
    store.save_arrays(Batch(tmp_path, 2, 10).path)
    for name in ("replicates-10-12.npz", "replicates-1-2.npz.npz", "prediction.npz"):
        (tmp_path / name).touch()
    assert Batch.all_in(tmp_path) == [(tmp_path, 2, 10), (tmp_path, 10, 12)]
    assert store.numbers_in(Batch.whole_in(tmp_path)) == set(range(2, 10))


def test_the_ledger_lists_what_is_published_as_sha256sum_does_and_forgets_what_is_gone(tmp_path):
    ledger, files = Ledger(tmp_path), {"figures/a b.png": b"2", "a.csv": b"1", "z  z.csv": b"3"}
    ledger.publish(files)
    listed = "".join(f"{sha(files[name])}  {name}\n" for name in sorted(files))
    assert (tmp_path / NAME).read_text() == (tmp_path / "work" / NAME).read_text() == listed
    assert ledger.has_tables({"a.csv": b"1", "z  z.csv": b"3"})
    assert not ledger.has_tables({"a.csv": b"1", "z  z.csv": b"4"})
    (tmp_path / "z  z.csv").unlink()
    (tmp_path / "figures/a b.png").write_bytes(b"edited")
    aside = tmp_path / f"figures/a b.edited-{sha(b'edited')[:8]}.png"
    assert ledger.clear_changed(files) == [(tmp_path / "figures/a b.png", aside)]
    assert ledger.digests() == {"a.csv": sha(b"1")}


def test_a_garbled_ledger_gives_its_sound_lines_and_a_dangling_link_is_foreign(tmp_path):
    (tmp_path / NAME).write_bytes(b"\xff\xfe\n1  a.csv\n2  ..\n3  figures/..\n4  work/x\n5  \n")
    ledger = Ledger(tmp_path)
    assert ledger.digests() == {"a.csv": "1"}
    for name in ("a.csv", "b.csv", "c.csv"):
        (tmp_path / name).symlink_to("nowhere")
    paths = f"{tmp_path / 'b.csv'}, {tmp_path / 'c.csv'}"
    with pytest.raises(
        RunError, match=f"^This study would overwrite {paths}, .*another `output`.$"
    ):
        ledger.refuse_foreign(["a.csv", "b.csv", "c.csv", "d.csv"])


def test_a_lock_refuses_or_makes_wait_until_its_file_is_closed(tmp_path, exits):
    path, ended = tmp_path / "new" / "folder" / "lock", []

    def watch():
        with pytest.raises(SystemExit) as caught:
            supervision._end_with_the_run(str(path))
        ended.append(caught.value.code)

    def change():
        Ledger(tmp_path).publish({})
        ended.append("published")

    with locks.lock(path, wait=False), locks.lock(tmp_path / "work/ledger.lock", wait=True):
        with pytest.raises(BlockingIOError):
            locks.lock(path, wait=False)
        waiting = [threading.Thread(target=task) for task in (watch, change)]
        for thread in waiting:
            thread.start()
            thread.join(0.02)
        assert all(thread.is_alive() for thread in waiting)
    for thread in waiting:
        thread.join()
    assert set(ended) == {1, "published"}


@pytest.mark.parametrize("number", endings.NO_ROOM)
def test_an_error_that_tells_of_a_full_disk_ends_the_run(exits, capfd, number):
    def passes(level, text):
        return endings._watch_errors(logging.makeLogRecord({"levelno": level, "msg": text}))

    for text in (f"OSError: {os.strerror(number)}", f"returned non-zero exit status {number}."):
        assert passes(logging.WARNING, text)
        with pytest.raises(SystemExit, match=r"^1$"):
            passes(logging.ERROR, text)
        line = f"Cannot write the results: {os.strerror(number)}. Free some space. Finished work"
        assert capfd.readouterr().err.startswith(line)
    assert passes(logging.ERROR, f"exit status {number}0.")


def test_ctrl_c_ends_a_local_run_at_once_and_is_passed_on_for_a_cluster(
    exits, handlers, capfd, monkeypatch
):
    logger = logging.getLogger("snakemake.logging")
    monkeypatch.setattr(logger, "filters", [])
    monkeypatch.setattr(logging, "raiseExceptions", True)
    endings.end_quietly()
    assert (logger.filters, logging.raiseExceptions) == ([endings._watch_errors], False)
    with pytest.raises(SystemExit, match=r"^130$"):
        handlers[signal.SIGINT](signal.SIGINT, None)
    assert capfd.readouterr().err.startswith("Interrupted. Finished work is kept")
    endings.end_quietly(lambda: True)
    with pytest.raises(KeyboardInterrupt):
        handlers[signal.SIGINT](signal.SIGINT, None)


def caused_by(cause):
    error = RunError("Cannot write")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (RunError("Put it right"), 1, "Put it right"),
        (OSError(errno.EIO, "ε"), 1, "OSError: [Errno 5] ε"),
        (OSError(errno.ENOSPC, ""), errno.ENOSPC, None),
        (caused_by(OSError(errno.EDQUOT, "")), errno.EDQUOT, None),
    ],
)
@pytest.mark.parametrize("lock", ["", "the lock"])
def test_a_job_logs_each_line_at_once_and_fails_in_one_line(
    tmp_path, exits, handlers, monkeypatch, capsys, error, status, line, lock
):
    log, faults, watched = tmp_path / "log", [], []

    def thread(target, args, daemon):
        return SimpleNamespace(start=lambda: watched.append((target, args, daemon)))

    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", sys.stdout)
        patch.setattr(sys, "argv", ["jobs.py", "--lock=", "log", "draw", "errors"])
        patch.setattr(supervision.faulthandler, "enable", faults.append)
        patch.setattr(threading, "Thread", thread)
        with pytest.raises(SystemExit) as caught, supervision.supervised(log, lock):
            logged = log.read_text()
            raise error
        assert faults == [sys.stdout]
        sys.stdout.close()
    assert (logged, caught.value.code) == ("Running draw errors\n", status)
    assert handlers == {signal.SIGINT: signal.SIG_DFL}
    assert watched == [(supervision._end_with_the_run, (lock,), True)] * bool(lock)
    assert capsys.readouterr().err == (f"{line} (see {log})\n" if line else "")
    assert ("Traceback" in log.read_text(encoding="utf-8")) == bool(line)


def test_nothing_is_handed_over_but_what_the_command_was_given(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    assert handover.handed_over() == ([], {})
    handover.hand_over(["a.yaml"], {"m": "1e3"})
    assert handover.handed_over() == (["a.yaml"], {"m": "1e3"})


def test_files_of_format_1_are_known_by_their_openings_and_their_latest_receipt(tmp_path):
    contents = {
        "blocks.csv": b"span\r\n",
        "rates.csv": b"the user's own",
        "report.html": b" " * 500 + format_1._REPORT_TITLE,
        **dict.fromkeys(["figures/twins.pdf", "figures/twins-2.pdf", "figures/twins-4.pdf"], b""),
        "work/receipts/a.json": b'{"figures/twins.pdf": "newer", "gone.csv": "1"}',
        "work/receipts/b.json": b'{"figures/twins.pdf": "older"}',
        "work/receipts/c.json": b"{cut short",
    }
    for age, (name, content) in enumerate(contents.items()):
        store.write_atomically(tmp_path / name, content)
        os.utime(tmp_path / name, (0, 1000 - age))
    assert format_1.published_files(tmp_path) == {
        "blocks.csv": sha(b"span\r\n"),
        "report.html": sha(contents["report.html"]),
        "figures/twins.pdf": "newer",
        "figures/twins-2.pdf": "0" * 64,
    }
    for name in ("blocks.csv", "report.html"):
        (tmp_path / name).unlink()
    assert format_1.published_files(tmp_path) == {}
