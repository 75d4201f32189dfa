"""Figure 3: crime errors where incidents are rare, by the share of training days that have one."""

from helpers.paper_study import CONTROLS, METHODS, OURS, Study, gathered, study

from graphst_jax.cli import command

_BINS = ((0, 0.25), (0.25, 0.5))


def main(run: Study) -> None:
    entries = run.embed(OURS | CONTROLS | METHODS)
    forecasts = [(entry.name, entry.site, found) for entry, found in run.crime_forecasts(entries)]
    forecasts += [(name, site, p) for site in run.sites for name, p in site.crime.naive().items()]
    scores = gathered(
        (name, f"{site.name} ({low}, {high}] {metric}", value)
        for name, site, predicted in forecasts
        for low, high in _BINS
        for metric, value in site.crime.errors(
            predicted, (site.crime.density > low) & (site.crime.density <= high)
        ).items()
    )
    run.show("density", scores)


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)
