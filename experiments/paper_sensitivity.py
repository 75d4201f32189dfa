"""Figure 4: width, depth, ξ and τ, one at a time, on the first city's taxis and house prices."""

from helpers.paper_study import CONTROLS, ON_THE_PAPERS_GRAPH, Contender, Study, joined, study

from graphst_jax.cli import command

GRID = {
    "width": (32, 64, 128, 256, 512),
    "layers": (1, 3, 4, 5),
    "reward_floor": (0.1, 0.3, 0.5, 0.7),
    "temperature": (0.2, 0.6, 0.8),
}


def main(run: Study) -> None:
    rows = {}
    for name, whole in ON_THE_PAPERS_GRAPH.items():
        rows[name] = whole
        for setting, values in GRID.items():
            for value in values:
                rows[f"{name} {setting}={value}"] = Contender(
                    whole.config.replace(**{setting: value})
                )
    entries = run.embed(rows | CONTROLS, run.sites[:1])
    scores = joined(run.traffic(entries, only="taxi"), run.prices(entries))
    run.show("sensitivity", scores, lambda column: " 1 " in column or " price " in column)


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)
