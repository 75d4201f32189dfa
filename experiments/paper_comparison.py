"""Tables 2 and 5: every method and control on crime, traffic and house prices."""

from helpers.paper_study import CONTROLS, METHODS, OURS, Study, joined, study

from graphst_jax.cli import command


def main(run: Study) -> None:
    entries = run.embed(OURS | CONTROLS | METHODS)
    crime, traffic = run.crime(entries), run.traffic(entries)
    if "none" in traffic:
        bare = [entry for entry in entries if entry.name == "none"]
        traffic["none, learned graph"] = run.traffic(bare, learned=True)["none"]

    def is_headline(column: str) -> bool:
        return any(part in column for part in (" all ", " 1 ", " price "))

    run.show("comparison", joined(crime, traffic, run.prices(entries)), is_headline)
    run.show("crime_by_category", crime, lambda column: not is_headline(column))
    run.show("traffic_by_horizon", traffic)


COMMAND = study(__doc__, main)

if __name__ == "__main__":
    command.run(COMMAND)
