"""Table 3 and Figure 2: each of the four parts switched, in both presets that have them."""

from helpers.paper_study import CONTROLS, ON_THE_PAPERS_GRAPH, Contender, Study, joined, study

from graphst_jax.city.augmenter import drop_at_random
from graphst_jax.city.losses import TERMS, objective_of
from graphst_jax.cli import command


def variants(name: str, whole: Contender) -> dict[str, Contender]:
    config = whole.config
    attacked = "adversarial" in objective_of(config)
    attack = {"adversarial": None if attacked else TERMS["adversarial"]}
    dropout = {"losses": {"reconstruction": None}, "augmenter": drop_at_random}
    return {
        name: whole,
        f"{name} {'without' if attacked else 'with'} the attack": Contender(
            config, {"losses": attack}
        ),
        f"{name} without VGAE": Contender(config, dropout),
        f"{name} without IR": Contender(config, {"losses": {"information": None}}),
        f"{name} without InfoMin": Contender(config.replace(reward_floor=1)),
    }


def main(run: Study) -> None:
    rows = {
        name: each for pair in ON_THE_PAPERS_GRAPH.items() for name, each in variants(*pair).items()
    }
    entries = run.embed(rows | CONTROLS, run.sites[:1])
    scores = joined(run.crime(entries), run.traffic(entries))
    run.show("ablations", scores, lambda c: c.endswith(" mae") and not {"2", "3"} & set(c.split()))


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)
