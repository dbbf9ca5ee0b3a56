"""A person and a provider act at random between rounds, and the promises must hold."""

import random

import pytest


@pytest.mark.parametrize("box", ["full", "plain", "all mail"], indirect=True)
def test_no_mail_is_lost_and_the_persons_word_stands(box):
    choose = random.Random(1).choice
    box.run()
    folders = ["INBOX", "INBOX", box.junk, box.junk, "Archive", box.trash]
    place, may_move, said = {}, set(), {}
    for _ in range(12):
        moved = set()
        for _ in range(4):
            if len(place) < 3 or choose([True, False, False]):
                label, folder = choose(["spam", "spam", "ham"]), choose(folders[:3])
                raw = box.new(label, folder)
                place[raw] = folder
                moved.add(raw)
                if (label, folder) == ("spam", "INBOX"):
                    may_move.add(raw)
                continue
            raw, target = choose(list(place)), choose(folders)
            if raw in moved or target == place[raw]:
                continue
            box.move(raw, place[raw], target)
            if place[raw] == box.junk and target != box.trash:
                said[raw] = "ham!"
            elif target == box.junk and place[raw] != box.trash:
                said[raw] = "spam!"
            elif place[raw] == box.trash:
                said[raw] = "either"
            place[raw] = target
            moved.add(raw)
        box.run("--spam-cutoff", 0.5)
        for raw in moved:
            if raw in may_move and not box.has(raw):
                place[raw] = box.junk
                said[raw] = None
            assert box.has(raw, place[raw]) == 1
            if said.get(raw, "either") != "either":
                assert box.learned(raw) == said[raw]
        may_move.clear()
    assert {"ham!", "spam!"} <= set(said.values())
    assert all(box.has(raw, folder) == 1 for raw, folder in place.items())
