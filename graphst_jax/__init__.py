from graphst_jax.city.config import Config
