"""A cascade of content checks on simulated posts, learned while it runs and again after a shift."""

import argparse
import random
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import bayespao as bp
from bayespao.strategy.orders import written_order

# A post is held for review if the rule holds. The prices are made up.
HOLD = bp.Structure(
    "bad_link | abusive | known_spam | shouting & sales_talk",
    costs={
        "has_link": 0.1,
        "bad_link": 12,
        "abusive": 4,
        "known_spam": 3,
        "has_letters": 0.1,
        "shouting": 0.2,
        "sales_talk": 1,
    },
    requires={"bad_link": "has_link", "shouting": "has_letters"},
    setups={"embedding": {"cost": 8, "experiments": ["abusive", "known_spam"]}},
)

LINK = re.compile(r"https://(\S+)")
SPAM = "win a free cruise today just send us your details"
CHAT = "the a we it was garden train recipe match film late again really good new thanks"


# These stand in for a reputation service, a classifier and a search of known spam.
def bad_link(post: str) -> bool:
    """Look up the post's first link. Without a link this raises, so `has_link` guards it."""
    return LINK.findall(post)[0].endswith(".invalid")


def shouting(post: str) -> bool:
    """Compare capitals with letters. Without letters this raises, so `has_letters` guards it."""
    return sum(map(str.isupper, post)) / sum(map(str.isalpha, post)) > 0.5


CHECKS = {
    "has_link": lambda post: LINK.search(post) is not None,
    "bad_link": bad_link,
    "abusive": lambda post: not {"idiot", "moron"}.isdisjoint(post.lower().split()),
    "known_spam": lambda post: (
        SequenceMatcher(None, post.lower().split(), SPAM.split()).ratio() > 0.6
    ),
    "has_letters": lambda post: any(map(str.isalpha, post)),
    "shouting": shouting,
    "sales_talk": lambda post: not {"free", "buy", "offer"}.isdisjoint(post.lower().split()),
}

# The share of each kind of post, before and after spammers turn from pasted text to links.
KINDS = ("chat", "no words", "abuse", "pasted spam", "advert", "link spam")
BEFORE, AFTER = (0.33, 0.03, 0.1, 0.42, 0.1, 0.02), (0.3, 0.03, 0.05, 0.02, 0.05, 0.55)


def posts(shares: tuple[float, ...], n: int, rng: random.Random) -> Iterator[str]:
    """Yield simulated posts. Their kind makes the checks' outcomes depend on one another."""
    for kind in rng.choices(KINDS, shares, k=n):
        chat = " ".join(rng.choices(CHAT.split(), k=rng.randint(3, 12)))
        text, capitals, link = {
            "chat": (chat, 0.03, 0.1),
            "no words": ("+1 :)", 0, 0),
            "abuse": (f"{chat} you idiot", 0.4, 0.02),
            "pasted spam": (SPAM, 0.1, 0.9),
            "advert": (f"buy {chat}", 0.7, 0.3),
            "link spam": (chat, 0.05, 1),
        }[kind]
        host = "prizes.invalid" if kind == "link spam" else "example.org"
        text = text.upper() if rng.random() < capitals else text
        yield f"{text} https://{host}" if rng.random() < link else text


def draw(costs: pd.DataFrame, shift: int, withdrawals: list[int]) -> Figure:
    """Plot the running cost of a post under each way of ordering the checks."""
    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, cost in costs.rolling(300, min_periods=100).mean().items():
        axes.plot(cost, label=name, linewidth=1)
    axes.axvline(shift, color="grey", label="spammers change tactics")
    axes.plot(withdrawals, [0.04] * len(withdrawals), "k^", label="certificate withdrawn",
              transform=axes.get_xaxis_transform())  # fmt: skip
    axes.set(xlabel="posts", ylabel="mean cost of the last 300 posts", title="Content checks")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def main() -> None:
    """Print the plans, a PyMC model and the costs, and save the picture."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="a quick run, on fewer posts")
    parser.add_argument("--output", type=Path, default=Path(), help="where the picture goes")
    options = parser.parse_args()

    n, rng, as_written = 1000 if options.small else 5000, random.Random(0), written_order(HOLD)
    learner = bp.Learner(HOLD, CHECKS)
    deciders = {
        "written order": lambda post: as_written.run(post, CHECKS),
        "the default": learner,
        "certify=False": bp.Learner(HOLD, CHECKS, certify=False),
        "false_alarm=None": bp.Learner(HOLD, CHECKS, false_alarm=None),
    }
    rows = []
    print(HOLD)
    for label, shares in (("before", BEFORE), ("after", AFTER)):
        for post in posts(shares, n, rng):
            results = [decide(post) for decide in deciders.values()]
            assert len({result.verdict for result in results}) == 1
            rows.append([result.cost for result in results])
        print(f"\nOn {n:,} simulated posts {label} the shift:", learner.plan, sep="\n")
    print("\nIts PyMC model:", learner.plan.model.str_repr(), sep="\n")

    costs = pd.DataFrame(rows, columns=list(deciders))
    print("\nMean cost of a post, learning included:", costs.mean().round(2).to_string(), sep="\n")
    options.output.mkdir(parents=True, exist_ok=True)
    figure = draw(costs, n, [withdrawal.n_items for withdrawal in learner.withdrawals])
    figure.savefig(options.output / "content_checks.png", dpi=130)


if __name__ == "__main__":
    main()
