"""What reading one message may cost. All of its readers charge the same budget.

Costs are counted, never timed, so a verdict does not depend on the machine or on its load.
"""

MICROSECOND = 1000  # in units of work
MILLISECOND = 1000 * MICROSECOND
WORK = 600 * MILLISECOND
OUTPUT = 4 << 20
LEAST_OUTPUT = 4000  # for each part, so that padding cannot keep a later part from being read


class Budget:
    """`work` and `output` are what is left.

    A unit of work is about a nanosecond of one core in a compiled install, or a byte of memory,
    whichever the work needs more of. A step of a Python loop is about 200 units. A reader charges
    for its costliest input, not for its usual one. A unit of output is a character or byte of text.
    """

    __slots__ = ("output", "work")

    def __init__(self, work: int = WORK, output: int = OUTPUT) -> None:
        self.work = work
        self.output = output

    def spend(self, work: int) -> bool:
        """Pays for work before it is done, and tells whether it could.

        A refusal costs nothing, so cheaper work may follow. A reader that is refused falls back to
        whatever takes a single quick pass, and keeps the text that it has.
        """
        if work > self.work:
            return False
        self.work -= work
        return True

    def room_for(self, size: int) -> int:
        """Pays for a part's text, and tells how much of it may be read."""
        allowed = min(size, max(self.output, LEAST_OUTPUT))
        self.output = max(self.output - allowed, 0)
        return allowed
