"""The paper's two forecasting tasks, and the backbones that take region vectors."""
