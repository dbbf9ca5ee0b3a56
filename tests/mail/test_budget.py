from bayesift.mail.budget import LEAST_OUTPUT, Budget


def test_refused_work_leaves_the_budget_for_cheaper_work():
    budget = Budget(work=100)
    assert [budget.spend(work) for work in (60, 60, 40, 1)] == [True, False, True, False]


def test_every_part_has_some_room_however_much_came_before():
    budget = Budget(output=10_000)
    sizes = (9000, 50_000, 50_000, 10)
    assert [budget.room_for(size) for size in sizes] == [9000, LEAST_OUTPUT, LEAST_OUTPUT, 10]
