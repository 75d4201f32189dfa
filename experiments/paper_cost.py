"""Table 4: the seconds that each embedding took, compilation included, beside its crime errors."""

from helpers.paper_study import CONTROLS, METHODS, OURS, Study, gathered, joined, study

from graphst_jax.cli import command


def main(run: Study) -> None:
    entries = run.embed(OURS | CONTROLS | METHODS, run.sites[:1])
    seconds = gathered((entry.name, "seconds", entry.seconds) for entry in entries)
    run.show("cost", joined(seconds, run.crime(entries)), lambda c: c == "seconds" or " all " in c)


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)
