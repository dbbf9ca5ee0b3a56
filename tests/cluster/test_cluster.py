"""Bulk work on a real Dask scheduler and worker processes, on loopback."""

import json
import os
import re
import subprocess
import time
from argparse import Namespace
from collections import Counter
from functools import partial

import distributed
import pytest
from store.postgres_server import free_port
from store.tools import PROBES, counts, eventually, pairs, scores, text
from support import BIN, ROOT, run

from bayesift import BayesiftError, Filter
from bayesift.frontends.cli.reading import Reader
from bayesift.inputs.mailboxes import files as mailboxes
from bayesift.inputs.mailboxes.files import Piece, find_pieces
from bayesift.inputs.parallel import cluster
from bayesift.inputs.parallel.workers import spread

as_it_is = "{0}".format  # work that any process can unpickle
MESSAGES = 400


class Dask:
    def __init__(self, folder):
        self.folder = folder
        self.address = f"tcp://127.0.0.1:{free_port()}"
        self.processes = []
        self._start("scheduler", "--host", self.address)

    def _start(self, *arguments):
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = subprocess.Popen(
            [BIN / "dask", *arguments, *quiet],
            cwd=self.folder,
            env={**os.environ, "PYTHONPATH": str(ROOT / "tests")},
            stderr=subprocess.DEVNULL,
        )
        self.processes.append(process)

    def add_workers(self, count):
        options = ["--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--local-directory=."]
        for _ in range(count):
            self._start("worker", self.address, *options)

    def await_workers(self, count):
        with cluster.distributed.Client(self.address, timeout=60, set_as_default=False) as client:
            eventually(lambda: len(client.nthreads()) == count, 60)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as started:
        started.add_workers(3)
        started.await_workers(3)
        yield started


@pytest.fixture(scope="module")
def mail(tmp_path_factory):
    """Two mboxes that are each split into pieces, and a table."""
    folder = tmp_path_factory.mktemp("mail")
    padding = "Content-Type: image/png\n\n" + ("x" * 70 + "\n") * 700
    for odd, name in enumerate(("ham", "spam")):
        with open(folder / name, "w") as mbox:
            for number in range(odd, MESSAGES, 2):
                mbox.write(
                    f"From a@example.org Mon Jan  4 10:00:00 2027\nSubject: note {number}\n"
                    "Content-Type: multipart/mixed; boundary=cut\n\n"
                    f"--cut\n\n{text(number)}\n--cut\n{padding}--cut--\n\n"
                )
        assert (folder / name).stat().st_size > 2 * mailboxes.PIECE_BYTES
    (folder / "texts.tsv").write_text("".join(f"{name}\t{item}\n" for item, name in pairs(200)))
    (folder / "binary").write_bytes(bytes(100))
    return folder


def test_commands_give_the_same_results_everywhere(dask, mail, tmp_path):
    def results(number, *where):
        options = [*where, "--db", tmp_path / str(number)]
        done = [
            run("learn", "--ham", "ham", "--spam", "spam", *options, cwd=mail),
            run("check", "--json", "spam", "binary", mail / "ham", *options, cwd=mail, status=1),
        ]
        measured = run("evaluate", "--json", "texts.tsv", *where, cwd=mail)
        store = bytes(options[-1])
        return [(each.stdout, each.stderr.replace(store, b"")) for each in (*done, measured)]

    alone = results(0, "--jobs", 1)
    assert json.loads(alone[1][0].splitlines()[0])["source"] == "spam@0"
    assert len(alone[1][0].splitlines()) == MESSAGES
    assert alone[1][1].startswith(b"bayesift: binary is not mail")
    assert results(1, "--jobs", 2) == alone
    assert results(2, "--cluster", dask.address) == alone


def test_the_commands_in_the_docs(dask, mail, tmp_path):
    (block,) = re.findall(
        r"```sh\n([^`]*--cluster[^`]*)```", (ROOT / "docs/scaling.md").read_text()
    )
    (tmp_path / "junk.mbox").symlink_to(mail / "spam")
    (tmp_path / "archive.mbox").symlink_to(mail / "ham")
    for line in block.replace("tcp://scheduler:8786", dask.address).splitlines():
        printed = run(*line.split()[1:], cwd=tmp_path).stdout
    assert [json.loads(line)["label"] for line in printed.splitlines()] == ["ham"] * 200


def test_verdicts_are_the_same_wherever_they_are_made(dask, mail):
    pieces = [*find_pieces(str(mail / "ham")), *find_pieces(str(mail / "spam"))]
    with Filter() as trained:
        trained.learn_many(pairs(100))
        trained.learn(text(1), "ham", user="li")
        items = [pair for piece in pieces for pair in mailboxes.read_piece(piece)]
        expected = [(source, trained.check(raw, user="li")) for source, raw in items]
        for jobs, address in ((1, None), (2, None), (None, dask.address)):
            batches = Reader(Namespace(jobs=jobs, cluster=address)).verdicts(trained, pieces, "li")
            assert [pair for batch in batches for pair in batch] == expected


def test_a_saved_model_judges_on_the_workers(dask, tmp_path):
    with Filter(":memory:") as trained, distributed.Client(dask.address) as client:
        trained.learn_many(pairs(100))
        trained.save_model(tmp_path / "model")
        saved = Filter.from_model(tmp_path / "model")
        assert client.submit(saved.check_many, PROBES).result() == scores(trained)


def test_one_mbox_is_split_among_workers(dask, mail):
    def work(*_):
        time.sleep(0.005)
        return os.getpid()

    batches = spread(work, find_pieces(str(mail / "ham")), None, dask.address)
    readers = Counter(pid for results, _ in batches for _, pid in results)
    assert readers.total() == MESSAGES // 2
    assert len(readers.keys() & {process.pid for process in dask.processes}) > 1


def test_mail_is_sent_to_workers_that_see_other_files(dask, mail):
    with open(mail / "spam") as file:
        # This path names another file, or none, in each process.
        pieces = list(find_pieces(f"/proc/self/fd/{file.fileno()}"))
        here, there = (
            [pair for found, _ in batches for pair in found]
            for address in (None, dask.address)
            for batches in [spread(as_it_is, pieces, 1, address)]
        )
    assert len(here) == MESSAGES // 2
    assert there == here


def test_a_worker_of_another_version_is_refused(dask, monkeypatch):
    monkeypatch.setattr(cluster, "_edition", lambda: "0.0")
    with pytest.raises(BayesiftError, match="a worker has bayesift"):
        list(spread(as_it_is, [Piece("text", "", "a")], None, dask.address))


def test_a_killed_worker_loses_nothing_and_counts_nothing_twice(dask, mail, tmp_path):
    def die_once(mark, preparer, item, piece):
        if b"note 201\n" in item and not mark.exists():
            mark.write_text(str(os.getpid()))
            os.kill(os.getpid(), 9)
        return preparer.from_piece(item, piece)

    def learn(into, work, address):
        pieces = [
            piece for name in ("ham", "spam") for piece in find_pieces(f"{mail}/{name}", name)
        ]
        batches = spread(work, pieces, 1, address)
        return into.internal.learn_lessons(x for found, _ in batches for _, x in found)

    with Filter(":memory:") as shared, Filter(":memory:") as alone:
        done = learn(
            shared, partial(die_once, tmp_path / "mark", shared.internal.preparer()), dask.address
        )
        assert int((tmp_path / "mark").read_text()) in [each.pid for each in dask.processes]
        assert done == learn(alone, alone.internal.preparer().from_piece, None)
        assert counts(shared) == (MESSAGES // 2, MESSAGES // 2)
        assert scores(shared) == scores(alone)


def test_a_cluster_that_is_empty_or_gone_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 0.5)

    def attempt():
        list(spread(as_it_is, [Piece("text", "", "a")], None, empty.address))

    with Dask(tmp_path) as empty:
        empty.await_workers(0)
        with pytest.raises(BayesiftError, match="no workers"):
            attempt()
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with pytest.raises(BayesiftError, match="cannot reach a Dask scheduler"):
        attempt()


def exit_at_once(*_):
    os._exit(1)


def test_a_killed_process_of_the_pool_is_an_error():
    pieces = [Piece("text", "", "a", 4 << 20)] * 8
    with pytest.raises(BayesiftError, match="a worker process was killed"):
        list(spread(exit_at_once, pieces, 2))
