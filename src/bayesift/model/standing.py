"""What is known of a message's sender, and what that adds to the log odds of its content."""

# No postponed annotations: `NamedTuple` would compile each, which slows every start.
from typing import NamedTuple

# In log odds. Honest mail shows each of these signs at times, so none junks a message alone.
SIGNS_OF_FORGERY = {"failed_authentication": 3.0, "lacks_usual_pass": 2.0, "borrows_name": 2.0}


class Term(NamedTuple):
    """`weight` is in log odds, toward spam if positive. The wording is the text `term_NAME`."""

    name: str
    weight: float


class Weighing(NamedTuple):
    """`log_odds` is the content's plus all terms. `rule` is empty if the content decided."""

    log_odds: float
    terms: list[Term]
    rule: str


class Standing(NamedTuple):
    """`senders` works it out. Where the sender may be forged, it has set nothing that protects."""

    is_allowed: bool = False
    is_blocked: bool = False
    is_verified: bool = False  # a trusted server saw the From domain pass
    is_doubted: bool = False  # authentication failed or a usual pass is missing, with no excuse
    relation: str = ""  # "reply", "correspondent" or "junked"
    forgery: str = ""  # one of SIGNS_OF_FORGERY

    def weigh(self, content: float, ham_cutoff: float, spam_cutoff: float) -> Weighing:
        """Adds the sender's terms to the content's log odds. The cut-offs are log odds too."""
        terms = [Term(self.forgery, SIGNS_OF_FORGERY[self.forgery])] if self.forgery else []
        before = total = content + sum(term.weight for term in terms)
        if not self.relation:
            return Weighing(total, terms, "forged" if terms and total > ham_cutoff else "")
        total = max(total, spam_cutoff + 1) if self.relation == "junked" else min(total, ham_cutoff)
        return Weighing(total, [*terms, Term(self.relation, total - before)], self.relation)

    def alone(self) -> tuple[str, str] | None:
        """The label and the rule for when the content cannot be judged, if the past gives any."""
        if not self.relation:
            return None
        return "spam" if self.relation == "junked" else "ham", self.relation


STRANGER = Standing()
