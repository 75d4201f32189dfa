"""Metro networks, their simulators, and the article's learners."""
